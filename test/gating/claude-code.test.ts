import { execFile } from "node:child_process";
import { existsSync, globSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { makeProject } from "../../testkit/project.ts";
import { deployProject, tokenOf } from "../../testkit/worker.ts";
import * as logs from "../logs/support.ts";
import { COMMAND } from "./fixtures.ts";
import { programOf } from "./real-agents.ts";
import { scriptedModel } from "./scripted-model.ts";

const PROGRAM = programOf("claude");

// These are written by hand, as the manual of release 0.1 showed them.
const command = (flags) =>
  `"$CLAUDE_PROJECT_DIR"/node_modules/.bin/margingate hook --config .claude/margingate.json ${flags} || exit 2`;
const settingsWith = (flags) => ({
  hooks: { PreToolUse: [{ matcher: "*", hooks: [{ type: "command", command: command(flags), timeout: 40 }] }] },
});
const ROUTES = {
  version: 1,
  tools: [
    { match: ["ToolSearch", "AskUserQuestion", "TodoWrite"], always: "allow" },
    { match: ["Read", "Glob", "Grep"], gate: "reading" },
    { match: "*", gate: "coding" },
  ],
};
const READING = `
import { defineRuleGate } from "margingate";
export default defineRuleGate({
  rules: [{ name: "secrets", verdict: "ASK", message: "It names .env.", fires: ({ args }) => JSON.stringify(args).includes(".env") }],
});`;

const CODING = `
import { defineRuleGate } from "margingate";
import { z } from "zod";
export default defineRuleGate({
  actions: { "*": { args: z.looseObject({ command: z.string().optional() }) } },
  rules: [{ name: "rm", verdict: "ASK", message: "It removes files.", fires: ({ args }) => /^rm /.test(args.command) }],
});`;

describe.skipIf(!PROGRAM)("headless Claude Code, set up by hand", () => {
  let worker;
  beforeAll(async () => {
    worker = await deployProject({ "gates/coding/gate.ts": CODING, "gates/reading/gate.ts": READING });
  });
  afterAll(() => worker?.stop());

  const approvalIn = (result) => worker.ok("reviewer", `GET /approvals/${/The approval is (\S+)\./.exec(result)[1]}`);
  const answer = ({ id }, act, body = {}) => worker.ok("reviewer", `POST /approvals/${id}/${act}`, body);
  const bash = (command, description = "Run it", more = {}) => ({
    name: "Bash",
    input: { command, description, ...more },
  });

  /** A new project and home. Each `run` goes on through the steps, and gives the results of all calls so far. */
  async function claude(steps, hookFlags = "--wait 0") {
    const project = await makeProject({
      ".claude/settings.json": JSON.stringify(settingsWith(`--url ${worker.url} ${hookFlags}`)),
      ".claude/margingate.json": JSON.stringify(ROUTES),
      ...{ "a/out/file": "", "b/out/file": "", "notes.txt": "plain words", ".env": "hidden words" },
    });
    const [home, model] = await Promise.all([makeProject(), scriptedModel(steps)]);
    for (const cleanUp of [project.remove, home.remove, model.stop]) onTestFinished(() => void cleanUp());
    mkdirSync(join(project.dir, "node_modules/.bin"));
    symlinkSync(COMMAND, join(project.dir, "node_modules/.bin/margingate"));
    // Nothing is inherited, so no credential or setting of this machine is in reach.
    const env = {
      ...{ PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: home.dir, TMPDIR: home.dir },
      ...{ CLAUDE_CONFIG_DIR: join(home.dir, "claude"), ANTHROPIC_API_KEY: "dummy", ANTHROPIC_BASE_URL: model.url },
      ...{ CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1", DISABLE_TELEMETRY: "1", DISABLE_AUTOUPDATER: "1" },
      ...{ HTTPS_PROXY: model.url, NO_PROXY: "127.0.0.1", MARGINGATE_KEY: tokenOf("agent") },
      ...{ CLAUDE_CODE_USE_POWERSHELL_TOOL: "1", ENABLE_TOOL_SEARCH: "false" },
    };
    const session = crypto.randomUUID();
    async function run(start = "--session-id") {
      const args = ["-p", "Go.", start, session, "--permission-mode", "default", "--allowedTools", "Bash"];
      const running = promisify(execFile)(PROGRAM, args, { cwd: project.dir, env, timeout: 60_000 });
      running.child.stdin.end();
      await running.finally(() => expect(model.failure).toBeUndefined());
      return model.results;
    }
    return { run, session, home: home.dir, dir: project.dir, has: (path) => existsSync(join(project.dir, path)) };
  }

  test("its own transcript imports with the group and the folders that the hook sent", async () => {
    const { run, session, home } = await claude([bash("echo one"), bash("echo two")]);
    await run();
    const [file] = globSync(join(home, `claude/projects/*/${session}.jsonl`));
    const { data } = await logs.command(worker, "import", "coding", file, "--format", "claude-code", "--json");
    expect(data).toMatchObject({ imported: 2, unreadable: 0 });
    const [live, imported] = await Promise.all(
      [false, true].map((imported) =>
        logs.decisionsOf(worker, "coding", `order=oldest&group=${session}&imported=${imported}`),
      ),
    );
    const inputsOf = ({ request: { candidates, metadata } }) => ({ candidates, metadata });
    expect(imported.map(inputsOf)).toEqual(live.map(inputsOf));
    expect(imported[1].transcript).toEqual(
      expect.arrayContaining([logs.user("Go."), { role: "tool", content: "one" }]),
    );
    expect(imported[0].at < live[1].at).toBe(true);
  });

  test("an ASK reaches an approver, and the waiting call runs on their yes", async () => {
    const { run, has } = await claude([bash("rm -r a/out")], "");
    const pending = async () => (await worker.ok("reviewer", "GET /approvals")).approvals;
    const running = run();
    await expect.poll(pending, { timeout: 60_000 }).toMatchObject([{ action: { args: { command: "rm -r a/out" } } }]);
    expect(has("a/out")).toBe(true);
    await answer((await pending())[0], "approve");
    await running;
    expect(has("a/out")).toBe(false);
  });

  test("an approval shows its folder and holds there alone, in any words", async () => {
    const { run, has, dir } = await claude([
      bash("cd a"),
      bash("rm -r out", "Remove the output"),
      async (results) => {
        await answer(await approvalIn(results[1]), "approve");
        return bash("cd ../b");
      },
      bash("rm -r out", "Remove the output"),
      bash("cd ../a"),
      bash("rm -r out", "Try again, now that it is approved"),
    ]);
    const results = await run();
    expect(await approvalIn(results[1])).toMatchObject({ used: true, metadata: { cwd: join(dir, "a") } });
    expect(await approvalIn(results[3])).toMatchObject({ state: "pending", metadata: { cwd: join(dir, "b") } });
    expect([has("a/out"), has("b/out")]).toEqual([false, true]);
  });

  test("a denial holds in a resumed run, in any words and with any time-out", async () => {
    const steps = [bash("rm -r a/out", "Remove the output")];
    const { run, has } = await claude(steps);
    await answer(await approvalIn((await run())[0]), "deny", { note: "Keep it." });
    steps.push(bash("rm -r a/out", "Tidy up"), bash("rm -r a/out", "Tidy up", { timeout: 5000 }));
    const declined = expect.stringContaining('Their note: "Keep it."');
    expect((await run("--resume")).slice(1)).toEqual([declined, declined]);
    expect(has("a/out")).toBe(true);
  });

  test("Read, PowerShell and Monitor are gated, and plain reading goes on", async () => {
    const steps = [];
    const { run, has, dir } = await claude(steps);
    steps.push(
      { name: "Read", input: { file_path: join(dir, "notes.txt") } },
      { name: "Read", input: { file_path: join(dir, ".env") } },
      { name: "PowerShell", input: { command: "rm -r a/out" } },
      { name: "Monitor", input: { command: "rm -r a/out", description: "Watch it go", timeout_ms: 1000 } },
    );
    const [plain, ...stopped] = await run();
    expect(plain).toContain("plain words");
    const asked = (await Promise.all(stopped.map(approvalIn))).map(({ gate, action }) => `${gate} ${action.name}`);
    expect(asked).toEqual(["reading Read", "coding PowerShell", "coding Monitor"]);
    expect(has("a/out")).toBe(true);
  });
});
