import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";

/** Runs a compiler's script, given by its path in node_modules. */
export async function runTool(script: string, ...args: string[]): Promise<void> {
  const child = spawn(process.execPath, [join("node_modules", script), ...args], { stdio: "inherit" });
  const [code] = await once(child, "close");
  if (code !== 0) throw new Error(`${script} failed`);
}
