import { join } from "node:path";
import { afterAll, beforeAll, describe, test } from "vitest";
import { makeProject } from "../../testkit/project.ts";
import { AGENTS, sessionOf } from "./protocols.ts";

// These commands are only ever judged.
const READS = { command: "ls" };
const UNKNOWN = { command: "./build.sh" };
const LOSES_WORK = { command: "git reset --hard" };
const NEVER_MEANT = { command: "rm -rf /" };

let project;
beforeAll(async () => {
  project = await makeProject({
    ".git/HEAD": "",
    "policy.json": JSON.stringify({ version: 1, allow: ["./build.sh"], protect: ["data"] }),
    "sub/policy.json": JSON.stringify({ version: 1, allow: ["*"] }),
  });
});
afterAll(() => project.remove());

const local = (agent, ...flags) => sessionOf(agent, project.dir, ["--agent", agent, "--local", ...flags]);
async function decisions({ before }, ...calls) {
  const answers = await Promise.all(calls.map((args) => before(args)));
  return answers.map(({ code, decision }) => (code === 0 ? decision : code));
}

test.concurrent.for([
  ["claude", [], ["none", "none", "ask", "deny"]],
  ["claude", ["--allow"], ["allow", "none", "ask", "deny"]],
  ["codex", ["--allow", "--approver", "terminal"], ["none", "none", "deny", "deny"]],
  ["gemini", ["--allow"], ["allow", "none", "deny", "deny"]],
  ["copilot", ["--allow"], ["allow", "none", "deny", "deny"]],
  ["cursor", ["--allow", "--approver", "terminal"], ["allow", "none", "deny", "deny"]],
])("%s with %j", async ([agent, flags, expected], { expect }) => {
  expect(await decisions(local(agent, ...flags), READS, UNKNOWN, LOSES_WORK, NEVER_MEANT)).toEqual(expected);
});

test.concurrent.for(["gemini", "copilot"])("%s prompts when told that a person is there", async (agent, { expect }) => {
  expect(await decisions(local(agent, "--approver", "terminal"), LOSES_WORK)).toEqual(["ask"]);
});

test.concurrent("an interactive Copilot prompts by itself", async ({ expect }) => {
  const session = sessionOf("copilot", project.dir, ["--agent", "copilot", "--local"], { COPILOT_LOADER_PID: "1" });
  expect(await decisions(session, LOSES_WORK)).toEqual(["ask"]);
});

test.concurrent("with nobody at a prompt, the model is told to turn to the user", async ({ expect }) => {
  const answer = await local("claude").before(LOSES_WORK, { permission_mode: "bypassPermissions" });
  expect(answer).toMatchObject({ decision: "deny", reason: expect.stringContaining("Tell the user") });
});

test.concurrent("Cursor is never left without an answer", async ({ expect }) => {
  expect((await local("cursor").before(READS)).stdout).toBe("{}\n");
});

test.concurrent.for([
  ["plan mode", READS, { permission_mode: "plan" }],
  ["leaving the sandbox", { ...READS, dangerouslyDisableSandbox: true }, {}],
  ["a question to the user", {}, { tool_name: "AskUserQuestion" }],
  ["the approval of a plan", {}, { tool_name: "ExitPlanMode" }],
])("--allow does not skip the prompt for %s", async ([, args, changes], { expect }) => {
  expect((await local("claude", "--allow").before(args, changes)).decision).toBe("none");
});

test.concurrent.for([
  ["JSON text", JSON.stringify(LOSES_WORK), "bash"],
  ["a bare patch", "*** Begin Patch\n*** Delete File: policy.json\n*** End Patch\n", "apply_patch"],
])("Copilot's arguments may be %s", async ([, args, toolName], { expect }) => {
  const answer = await local("copilot", "--policy", "policy.json", "--approver", "terminal").before(args, { toolName });
  expect(answer.decision).toBe("ask");
});

describe.concurrent("a policy", () => {
  test("allows and protects, and protects itself", async ({ expect }) => {
    const session = local("claude", "--allow", "--policy", "policy.json");
    const [data, itself, other] = ["data", "policy.json", "other"].map((file) => ({ command: `touch ${file}` }));
    expect(await decisions(session, UNKNOWN, data, itself, other)).toEqual(["allow", "ask", "ask", "allow"]);
  });

  test.for(["claude", "codex"])("is the project's, wherever %s has gone", async (agent, { expect }) => {
    const cwd = join(project.dir, "sub");
    const { decision } = await local(agent, "--policy", "policy.json").before({ command: "touch ../data" }, { cwd });
    expect(decision).toBe(agent === "claude" ? "ask" : "deny");
  });

  test("may have stray spaces, and accents in either form", async ({ expect }) => {
    const policy = { version: 1, allow: [" make\u00a0all "], protect: ["data ", "caf\u00e9", "the\u0301"] };
    project.write("pasted.json", JSON.stringify(policy));
    const calls = ["make all", "touch data", "touch cafe\u0301", "touch th\u00e9"].map((command) => ({ command }));
    const session = local("claude", "--allow", "--policy", "pasted.json");
    expect(await decisions(session, ...calls)).toEqual(["allow", "ask", "ask", "ask"]);
  });

  test("that is slow to apply cannot make the hook late", async ({ expect }) => {
    project.write("long.json", JSON.stringify({ version: 1, allow: Array(200_000).fill("*x*y") }));
    const session = local("gemini", "--policy", "long.json", "--timeout", "1");
    const answer = await session.before({ command: "./build.sh; ".repeat(1000) });
    expect(answer).toMatchObject({ decision: "deny", stderr: expect.stringContaining("--timeout") });
  });

  test.for([
    ["missing", undefined, "there is no file"],
    ["cut", '{"version": 1', "is not JSON"],
    ["newer", '{"version": 2}', "version: expected 1"],
    ["mistyped", '{"version": 1, "protects": []}', "protects: expected only"],
    ["no-list", '{"version": 1, "protect": "data"}', "protect: expected a list"],
    ["repetitive", '{"version": 1, "protect": ["data"], "protect": []}', "twice"],
    ["in Latin-1", Buffer.from('{"version": 1, "protect": ["caf\u00e9"]}', "latin1"), "UTF-8"],
  ])("that is %s blocks", async ([name, text, cause], { expect }) => {
    if (text) project.write(name, text);
    const answer = await local("gemini", "--policy", name).before(READS);
    expect(answer).toMatchObject({ decision: "deny", stderr: expect.stringContaining(cause) });
  });
});

describe.concurrent("a hook that cannot be sure of its caller blocks with exit 2, in the caller's shape too", () => {
  const blocked = (expect, cause) => ({ code: 2, decision: "deny", stderr: expect.stringContaining(cause) });

  test.for(AGENTS)("an event from %s, at a hook for another", async (sender, { expect }) => {
    const flags = sender === "claude" ? ["--agent", "codex"] : [];
    const answer = await sessionOf(sender, project.dir, ["--local", ...flags]).before(READS);
    expect(answer).toMatchObject(blocked(expect, `--agent ${sender}`));
  });

  test.for([
    ["gemini", ["--agnet", "gemini", "--local"], "unknown option"],
    ["copilot", ["--agent", "copliot", "--local"], "Allowed choices"],
    ["cursor", ["--agent", "cursor", "--local", "--gate", "coding"], "--gate is for a worker"],
    ["codex", ["--agent", "codex", "--gate", "coding", "--policy", "policy.json"], "--policy needs --local"],
    ["claude", ["--gate", "coding"], "--url"],
    ["claude", ["--url", "http://127.0.0.1:19300", "--gate", "--local"], "read as the value"],
  ])("%s, with the flags %j", async ([agent, flags, cause], { expect }) => {
    expect(await sessionOf(agent, project.dir, flags).before(READS)).toMatchObject(blocked(expect, cause));
  });
});

test.concurrent.for(AGENTS)("what %s sends after a tool is never blocked", async (agent, { expect }) => {
  const { after } = sessionOf(agent, project.dir, ["--local", "--policy", "missing"]);
  expect(await after(NEVER_MEANT)).toMatchObject({ code: 0, stdout: "" });
});
