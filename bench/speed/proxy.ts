import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { packageRoot } from "../../cli/package.ts";
import { replaceFile } from "../../cli/project/files.ts";
import { createClient } from "../../client/index.ts";
import { interleave, type Row } from "./compare.ts";
import { expectSame } from "./pairs.ts";
import { tankProject, token } from "./project.ts";
import { serve } from "./served.ts";

const GATE = `
import { defineRuleGate } from "margingate";
import { z } from "zod";
export default defineRuleGate({
  actions: { query: { args: z.looseObject({ rows: z.int() }) } },
  rules: [{ name: "large", verdict: "ASK", message: "A person decides.", fires: ({ args }) => args.rows > 10_000 }],
});`;
const SERVER = join(import.meta.dirname, "echo-server.ts");

async function connect(args: string[]): Promise<Client> {
  const client = new Client({ name: "bench", version: "1" });
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env: { MARGINGATE_KEY: token } }));
  return client;
}

/** A tool call through the proxy, against what it cannot do without: the same call made directly, and one check. */
export async function* throughProxy(scratch: string): AsyncGenerator<Row> {
  const dir = await tankProject(join(scratch, "proxy"), 0);
  await replaceFile(join(dir, "gates/tools/gate.ts"), GATE);
  const worker = await serve(dir);
  const proxy = [join(packageRoot, "dist/cli/main.js"), "mcp", "--gate", "tools", "--url", worker.url];
  const [gated, direct] = [await connect([...proxy, "--", process.execPath, SERVER]), await connect([SERVER])];
  const gate = createClient({ url: worker.url, key: token }).gate("tools");
  try {
    for (const scale of [1, 10]) {
      const filters = Array.from({ length: 20 * scale }, (_, at) => ({
        column: `column ${at}`,
        equals: `value ${at}`,
      }));
      const args = { rows: 100 * scale, filters };
      const timed = (client: Client, checks: boolean) => async () => {
        const began = performance.now();
        if (checks)
          expectSame("the check", (await gate.check({ candidates: [{ name: "query", args }] })).decision, "PASS");
        expectSame("rows", (await client.callTool({ name: "query", arguments: args })).content.length, args.rows);
        return performance.now() - began;
      };
      const sides = [timed(gated, false), timed(direct, true)];
      await interleave(200, sides);
      const [ours = [], baseline = []] = await interleave(301, sides);
      const sizes = `${scale} KB of arguments and ${10 * scale} KB of result`;
      yield { work: `The MCP proxy with ${sizes}, against a direct call and a check`, unit: "ms", ours, baseline };
    }
  } finally {
    await Promise.all([gated.close(), direct.close()]);
    await worker.stop();
  }
}
