import { readFile } from "node:fs/promises";
import type { AnyGate } from "../../core/gate/types.ts";
import type { LoadedGate } from "../bundle/load.ts";
import { lintRedaction } from "./redact.ts";
import { lintRules } from "./rules.ts";

const isOwnCode = (path: string) => /\.([cm]?[jt]s|json)$/.test(path) && !path.includes("node_modules");

/** Mistakes in a gate that would silently let actions through. */
export async function gateErrors({ name, gate, sources }: LoadedGate<AnyGate>): Promise<string[]> {
  // Sorted, since the bundler finds them in no fixed order.
  const code = await Promise.all(
    sources
      .filter(isOwnCode)
      .sort()
      .map((path) => readFile(path, "utf8")),
  );
  return lintRules(gate, code.join("\n")).map((error) => `${name}: ${error}`);
}

export async function requireNoLintErrors(gates: LoadedGate<AnyGate>[]): Promise<void> {
  const errors = (await Promise.all(gates.map(gateErrors))).flat();
  if (errors.length > 0) throw new Error(errors.join("\n"));
}

/** Possible mistakes, which do not stop a command. */
export function gateWarnings(gate: AnyGate): string[] {
  return lintRedaction(gate);
}
