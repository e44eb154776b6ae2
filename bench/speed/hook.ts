import { execFile } from "node:child_process";
import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { buildWorker } from "../../cli/bundle/worker.ts";
import { startLocalWorker } from "../../cli/local-worker.ts";
import { packageRoot } from "../../cli/package.ts";
import { replaceFile } from "../../cli/project/files.ts";
import { keyringOf } from "../../cli/project/keyring.ts";
import { createClient } from "../../client/index.ts";
import { interleave, type Row } from "./compare.ts";
import { expectSame } from "./pairs.ts";
import { token } from "./project.ts";

const GATE = `
import { defineRuleGate } from "margingate";
import { z } from "zod";
export default defineRuleGate({
  actions: { Bash: { args: z.looseObject({ command: z.string() }) } },
  rules: [{ name: "no rm", verdict: "REJECT", message: "It removes files.", fires: ({ args }) => /^rm /.test(args.command) }],
});`;
const WARM_UP = 15;
const ROUNDS = 81;

const eventOf = (command: string) =>
  JSON.stringify({
    hook_event_name: "PreToolUse",
    session_id: "session-1",
    cwd: "/",
    permission_mode: "default",
    tool_name: "Bash",
    tool_input: { command },
  });

/** From spawning the built command to its exit, with both of its requests answered by the real worker. */
export async function* hookStart(scratch: string): AsyncGenerator<Row> {
  const dir = join(scratch, "hook");
  await replaceFile(join(dir, "gates/coding/gate.ts"), GATE);
  const config = join(dir, "tools.json");
  await writeFile(config, JSON.stringify({ version: 1, tools: [{ match: "Bash", gate: "coding" }] }));
  const empty = join(dir, "empty.cjs");
  await writeFile(empty, "");
  const worker = await startLocalWorker({
    bundle: await buildWorker(dir),
    keyring: await keyringOf([{ name: "bench", token, scopes: ["admin"] }]),
    stateDir: join(dir, "state"),
  });

  async function run(args: string[], input: string): Promise<string> {
    // Nothing is inherited: NODE_EXTRA_CA_CERTS, for one, can double the start of a bare Node.
    const running = promisify(execFile)(process.execPath, args, { env: { MARGINGATE_KEY: token, HOME: dir } });
    running.child.stdin?.on("error", () => {}).end(input);
    return (await running).stdout;
  }
  let calls = 0;
  const timed = (args: string[]) => async () => {
    const began = performance.now();
    expectSame("what a pass prints", await run(args, eventOf(`ls ${calls++}`)), "");
    return performance.now() - began;
  };

  try {
    const hook = [join(packageRoot, "dist/cli/main.js"), "hook", "--url", worker.url];
    const [withGate, withConfig] = [
      [...hook, "--gate", "coding"],
      [...hook, "--config", config],
    ];
    expectSame("the rule's denial", (await run(withGate, eventOf("rm a"))).includes("It removes files."), true);
    const withNoWorker = [join(packageRoot, "dist/cli/main.js"), "hook", "--local"];
    expectSame("the local denial", (await run(withNoWorker, eventOf("rm -rf /"))).includes('"deny"'), true);
    const sides = [withGate, withConfig, withNoWorker, [empty]].map(timed);
    await interleave(WARM_UP, sides);
    const [ours = [], configured = [], local = [], baseline = []] = await interleave(ROUNDS, sides);
    const client = createClient({ url: worker.url, key: token });
    const { decisions } = await client.request<{ decisions: unknown[] }>(
      "GET",
      "/admin/gates/coding/decisions?limit=200",
    );
    expectSame("checks recorded", decisions.length, 1 + 2 * (WARM_UP + ROUNDS));
    const row = { unit: "ms", target: { atMost: 2 }, baseline };
    yield { ...row, work: "`margingate hook --gate`, against starting a bare Node", ours };
    yield { ...row, work: "The same, with `--config`", ours: configured };
    yield { ...row, work: "The same, with `--local`", ours: local };
  } finally {
    await worker.stop();
  }
}
