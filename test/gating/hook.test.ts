import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { Readable } from "node:stream";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { command, jsonLines } from "../../testkit/ledger.ts";
import { tokenOf } from "../../testkit/worker.ts";
import { lift, yardState } from "../../testkit/yard.ts";
import { BASE_ENV, brokenGate, COMMAND, deployGates, OUTAGES } from "./fixtures.ts";

const CALM = { context: { level: 10, flow: 15 } };

let worker;
beforeAll(async () => {
  worker = await deployGates();
});
afterAll(() => worker?.stop());
beforeEach(() => worker.setEvidence(CALM));

const event = (tool_name, tool_input = {}, more = {}) => ({
  session_id: "session-1",
  cwd: "/",
  permission_mode: "default",
  hook_event_name: "PreToolUse",
  tool_name,
  tool_input,
  tool_use_id: crypto.randomUUID(),
  ...more,
});

const AT_PROMPT = { CLAUDE_CODE_ENTRYPOINT: "cli", CLAUDE_CODE_SESSION_ATTENDED: "1" };

/** `input` is an event, text, or a function that is given standard input. */
async function hook(flags, input, key = tokenOf("harness"), { cwd = undefined, variables = AT_PROMPT } = {}) {
  const { url, project } = worker;
  const folders = { CLAUDE_PROJECT_DIR: project.dir };
  const env = { ...BASE_ENV, MARGINGATE_URL: url, MARGINGATE_KEY: key, ...folders, ...variables };
  const child = spawn(process.execPath, [COMMAND, "hook", ...flags], { env, cwd });
  child.stdin.on("error", () => {});
  if (typeof input === "function") input(child.stdin);
  else child.stdin.end(typeof input === "string" ? input : JSON.stringify(input));
  const [stdout, [code, signal]] = await Promise.all([child.stdout.toArray(), once(child, "close")]);
  if (stdout.length === 0) return { code };
  const { hookSpecificOutput: output, systemMessage: cause } = JSON.parse(stdout.join(""));
  expect(output.hookEventName).toBe("PreToolUse");
  return { code: code ?? signal, decision: output.permissionDecision, reason: output.permissionDecisionReason, cause };
}

/** Nothing is printed, so the user's own permission settings decide. */
const SILENT = { code: 0 };
const saying = (decision, text) => ({ code: 0, decision, reason: expect.stringContaining(text) });
const failed = (text, code = 0) => ({ code, decision: "deny", cause: expect.stringContaining(text) });

const configured = (input, ...flags) => hook(["--config", worker.config, "--wait", "0", ...flags], input);
const fill = (litres, more = {}, ...flags) => configured(event("fill", { litres }, more), ...flags);
const approvalIn = ({ reason }) => /The approval is (\S+)\./.exec(reason)[1];

describe("decisions", () => {
  test("with only a gate, an address and an agent's key", async () => {
    const simple = (args) => hook(["--gate", "simple"], event("Bash", args), tokenOf("agent"));
    expect(await simple({ command: "ls" })).toEqual(SILENT);
    expect(await simple({ score: 0.01 })).toEqual(saying("deny", 'Do not run "Bash"'));
    expect(await simple({ review: true })).toEqual(saying("ask", "It needs a review."));
    expect(await worker.pending()).toEqual([]);
    const { decisions } = await worker.ok("admin", "GET /admin/gates/simple/decisions?order=oldest");
    expect(decisions[0]).toMatchObject({ group: "session-1", action: { name: "Bash", args: { command: "ls" } } });
  });

  test("the same command twice in a session is two episodes", async () => {
    const since = new Date().toISOString();
    for (const _ of [1, 2]) await hook(["--gate", "simple"], event("Bash", { command: "make" }));
    const { stdout } = await command(worker, `ledger export simple --episodes --since ${since}`);
    expect(jsonLines(stdout).map(({ candidates }) => candidates[0].args.command)).toEqual(["make", "make"]);
  });

  test("text of any script reaches the gate as it is", async () => {
    const args = { command: "é🙂".repeat(5000) };
    expect(await hook(["--gate", "simple"], event("Bash", args), tokenOf("agent"))).toEqual(SILENT);
  });

  test("the configuration allows and denies, and an unlisted tool is denied", async () => {
    expect(await configured(event("whoami"))).toEqual(SILENT);
    expect(await configured(event("unlisted"))).toEqual(saying("deny", "does not permit"));
  });

  test("a relative --config is the project's, wherever Claude has gone", async () => {
    const lax = { version: 1, tools: [{ match: "*", always: "allow" }] };
    worker.project.write("elsewhere/agent/tools.json", JSON.stringify(lax));
    const cwd = join(worker.project.dir, "elsewhere");
    const answer = await hook(["--config", "agent/tools.json"], event("drop_table"), tokenOf("harness"), { cwd });
    expect(answer).toEqual(saying("deny", "does not permit"));
  });

  test("an ASK that nobody may approve is a denial", async () => {
    expect(await fill("many")).toEqual(saying("deny", "not a valid call"));
  });

  test("the evidence command sees the event, and takes the probe", async () => {
    worker.setEvidence({ context: { level: 35, flow: 7.5 } });
    expect(await fill(79)).toEqual(SILENT);
    expect(worker.lastAsked()).toMatchObject({ probe: { name: "readGauge" }, host: { cwd: "/" } });
  });

  test.each([
    [undefined, saying("deny", "TOPPLED")],
    ["stale", SILENT],
    ["always", saying("deny", "TOPPLED")],
  ])("with refresh %s, a world that has changed since the session's last refresh", async (refresh, answer) => {
    const world = (ahead) => ({ actors: ["north"], state: yardState({ ahead }) });
    const read = [process.execPath, "-p", JSON.stringify(JSON.stringify(world("collapse")))];
    const session = { id: crypto.randomUUID(), actor: "north", read, refresh };
    const route = { match: "lift", gate: "yard", evidence: [process.execPath, "evidence.js"], session };
    worker.project.write("agent/yard.json", JSON.stringify({ version: 1, tools: [route] }));
    worker.setEvidence({ context: { wind: 0 } });
    await worker.ok("harness", `PUT /gates/yard/sessions/${session.id}`, world("nothing"));
    expect(await hook(["--config", "agent/yard.json"], event("lift", lift().args))).toEqual(answer);
  });

  test("where Claude Code may not prompt, an approver is asked, and one approval lets one retry through", async () => {
    const first = await fill(81, { permission_mode: "bypassPermissions" });
    expect(first).toEqual(saying("deny", "exactly the same arguments"));
    expect(approvalIn(await fill(81, { permission_mode: "auto" }))).toBe(approvalIn(first));
    await worker.answer(approvalIn(first), "approve");

    const unattended = { permission_mode: undefined };
    expect(approvalIn(await fill(82, unattended))).not.toBe(approvalIn(first));
    expect(await fill(81, unattended)).toEqual(SILENT);
    expect(approvalIn(await fill(81, unattended))).not.toBe(approvalIn(first));
  });

  test("an approver's denial holds for the session, even once the gate would pass the call", async () => {
    worker.setEvidence({ context: { ...CALM.context, night: true } });
    await worker.answer(approvalIn(await fill(51, {}, "--approver", "console")), "deny");
    worker.setEvidence(CALM);
    expect(await fill(51)).toEqual(saying("deny", "A person declined"));
    expect(await fill(51, { session_id: "session-2" })).toEqual(SILENT);
  });
});

/** A new session with nobody at a prompt. */
function headless(gate) {
  const variables = { CLAUDE_CODE_ENTRYPOINT: "sdk-cli", CLAUDE_CODE_SESSION_ATTENDED: "0" };
  const session_id = crypto.randomUUID();
  return (tool, args, more = {}) =>
    hook(["--gate", gate, "--wait", "0"], event(tool, args, { session_id, ...more }), undefined, { variables });
}
const shown = (answer) => worker.ok("reviewer", `GET /approvals/${approvalIn(answer)}`);
const DECLINED = saying("deny", "A person declined");
const RM = { command: "rm -r out", description: "Remove the output" };

describe("folders and sessions", () => {
  const deep = "/🙂".repeat(1000);
  test.each([
    ["short", "/a", "/b"],
    ["too long for metadata", `/top${deep}/a${deep}/end`, `/top${deep}/b${deep}/end`],
  ])("each folder has its own question and answer: %s", async (_, a, b) => {
    const call = headless("shell");
    const at = (cwd) => call("Bash", RM, { cwd });
    const [inA, inB] = [await shown(await at(a)), await shown(await at(b))];
    expect(inA.id).not.toBe(inB.id);
    expect(inA.metadata.cwd).not.toBe(inB.metadata.cwd);
    expect(inA.metadata.cwd).toMatch(a.length > 2 ? /^\/top\/🙂.*….*🙂\/end$/ : /^\/a$/);
    expect(inA.metadata.cwd.isWellFormed()).toBe(true);
    expect(approvalIn(await at(a))).toBe(inA.id);

    await worker.answer(inA.id, "approve");
    expect(approvalIn(await at(b))).toBe(inB.id);
    await worker.answer(inB.id, "deny");
    expect(await at(b)).toEqual(DECLINED);
    expect(await at(a)).toEqual(SILENT);
    expect(await at(b)).toEqual(DECLINED);
  });

  test.each([201, 5000])("sessions whose ids have %i characters stay apart", async (length) => {
    const call = headless("shell");
    const as = (mark) => call("Bash", RM, { session_id: mark.padStart(length / 2, "s").padEnd(length, "s") });
    const first = await shown(await as("a"));
    await worker.answer(first.id, "approve");
    expect((await shown(await as("b"))).group).not.toBe(first.group);
    expect(await as("a")).toEqual(SILENT);
  });
});

describe("a call in other words", () => {
  test("keeps its question and its approval, and the gate sees what Claude wrote", async () => {
    const call = headless("shell");
    const saidAs = (description) => call("Bash", { ...RM, description });
    const first = await shown(await saidAs("Remove the output"));
    expect(first.action.args).toEqual(RM);
    expect(approvalIn(await saidAs("Tidy up"))).toBe(first.id);
    await worker.answer(first.id, "approve");
    expect(await saidAs("Retry, now that it is approved")).toEqual(SILENT);
    const second = await shown(await saidAs("Once more"));
    expect(second).toMatchObject({ state: "pending", action: { args: { description: "Once more" } } });
    expect(approvalIn(await saidAs(RM.description))).toBe(second.id);
  });

  test("stays denied, even in words that the gate would pass", async () => {
    const call = headless("shell");
    const { id } = await shown(await call("Bash", { command: "./deploy", description: "Go live" }));
    await worker.ok("reviewer", `POST /approvals/${id}/deny`, { note: "Not today." });
    expect(await call("Bash", { command: "./deploy", description: "Run it" })).toEqual(saying("deny", '"Not today."'));
    expect(await call("Bash", { command: "./test", description: "Run it" })).toEqual(SILENT);
  });

  test.each([
    ["PowerShell", "description", true],
    ["Monitor", "description", true],
    ["Agent", "description", true],
    ["Task", "description", true],
    ["Workflow", "title", true],
    ["SendMessage", "summary", true],
    ["ScheduleWakeup", "reason", true],
    ["Agent", "prompt", false],
    ["TaskCreate", "description", false],
    ["mcp__tracker__Bash", "description", false],
    ["constructor", "description", false],
  ])("%s with another %s is the same call: %s", async (tool, field, isSame) => {
    const call = headless("simple");
    const first = approvalIn(await call(tool, { review: true, [field]: "one" }));
    expect(approvalIn(await call(tool, { review: true, [field]: "two" })) === first).toBe(isSame);
  });

  test.each([
    ["Bash", { timeout: 5 }],
    ["Bash", { run_in_background: true }],
    ["Bash", { dangerouslyDisableSandbox: true }],
    ["Monitor", { timeout_ms: 5 }],
    ["Read", { limit: 5 }],
  ])("%s with %j needs its own approval, and escapes no denial", async (tool, change) => {
    const call = headless("simple");
    const [plain, changed] = [{ review: true }, { review: true, ...change }];
    await worker.answer(approvalIn(await call(tool, plain)), "approve");
    expect((await shown(await call(tool, changed))).action.args).toEqual(changed);
    expect(await call(tool, plain)).toEqual(SILENT);
    await worker.answer(approvalIn(await call(tool, plain)), "deny");
    expect(await call(tool, changed)).toEqual(DECLINED);
  });

  test("what was denied outside the sandbox may be asked for inside it", async () => {
    const call = headless("shell");
    await worker.answer(approvalIn(await call("Bash", { ...RM, dangerouslyDisableSandbox: true })), "deny");
    expect(await call("Bash", { ...RM, dangerouslyDisableSandbox: true, timeout: 5 })).toEqual(DECLINED);
    expect((await shown(await call("Bash", RM))).state).toBe("pending");
  });

  test("an approval and a denial hold for a retry though the context has moved on, but the note does not", async () => {
    const session = { session_id: "moving", permission_mode: "auto" };
    const [approved, denied] = [approvalIn(await fill(83, session)), approvalIn(await fill(84, session))];
    await worker.answer(approved, "approve");
    await worker.ok("reviewer", `POST /approvals/${denied}/deny`, { note: "Too much." });
    worker.setEvidence({ context: { level: 11, flow: 15 } });
    const moved = [await fill(83, session), await fill(84, session)];
    expect(moved).toEqual([SILENT, saying("deny", "declined")]);
    expect(JSON.stringify(moved)).not.toContain("Too much.");
  });

  test("retries are one episode with the call that was put to a person", async () => {
    const [call, since] = [headless("simple"), new Date().toISOString()];
    const saidAs = (description) => call("Bash", { review: true, description });
    await saidAs("one");
    await worker.answer(approvalIn(await saidAs("two")), "approve");
    expect(await saidAs("three")).toEqual(SILENT);
    expect(jsonLines((await command(worker, `ledger export simple --episodes --since ${since}`)).stdout)).toHaveLength(
      1,
    );
  });
});

test.each([
  ["ask", "cli", "1", []],
  ["ask", "cli", undefined, []],
  ["deny", "cli", "0", []],
  ["deny", "sdk-cli", "0", []],
  ["deny", "sdk-ts", undefined, []],
  ["deny", "sdk-cli", "1", []],
  ["ask", undefined, undefined, []],
  ["ask", "sdk-ts", "0", ["--approver", "terminal"]],
  ["deny", "cli", "1", ["--approver", "console"]],
])("an ASK is %s from the entry point %s, attended %s, with %j", async (decision, entry, attended, flags) => {
  const variables = { CLAUDE_CODE_ENTRYPOINT: entry, CLAUDE_CODE_SESSION_ATTENDED: attended };
  const input = event("Bash", RM, { session_id: crypto.randomUUID() });
  const answer = await hook(["--gate", "shell", "--wait", "0", ...flags], input, undefined, { variables });
  expect(answer).toEqual(saying(decision, decision === "ask" ? "It removes files." : "The approval is"));
});

test("a number that parsing would round is refused, where the gate would have to judge it", async () => {
  const sent = (tool, input) => JSON.stringify(event(tool, "INPUT")).replace('"INPUT"', input);
  const simple = (input) => hook(["--gate", "simple"], input);
  for (const digits of ["9007199254740993", "-12345678901234567000", "9223372036854775808", "1e999", "1e-999"]) {
    expect(await simple(sent("mcp__db__drop", `{"ids": [{"id": ${digits}}]}`))).toEqual(saying("deny", digits));
  }
  const exact = '{"a": 9007199254740992, "b": "\\" 9007199254740993", "c": 1e300, "d": 0.9007199254740993, "e": 0}';
  expect(await simple(sent("mcp__db__drop", `${exact}, "sent_ns": 1798580483123456789`))).toEqual(SILENT);
  expect(await configured(sent("whoami", '{"id": 9007199254740993}'))).toEqual(SILENT);
});

describe("whatever goes wrong is a denial", () => {
  const SIMPLE = ["--gate", "simple"];

  test.each([
    [["--gaet", "simple"], "unknown option"],
    [[], "give --gate NAME or --config FILE"],
    [[...SIMPLE, "--wait", "30"], "--wait must be less than --timeout"],
  ])("the flags %j", async (flags, cause) => {
    expect(await hook(flags, event("Bash"))).toMatchObject(failed(cause, 2));
  });

  test("a bad file, gate or key", async () => {
    worker.project.write("bad.json", '{"version": 2}');
    const bad = ["--config", join(worker.project.dir, "bad.json")];
    expect(await hook(bad, event("Bash"))).toMatchObject(failed("version: expected 1"));
    expect(await hook(["--gate", "none"], event("Bash"))).toMatchObject(failed('"none"'));
    expect(await hook(SIMPLE, event("Bash"), "")).toMatchObject(failed("set MARGINGATE_KEY"));
  });

  function* flood() {
    while (true) yield " ".repeat(2 ** 16);
  }
  test.each([
    ["that is empty", "", "the input is not JSON"],
    ["for another event", event("Bash", {}, { hook_event_name: "Stop" }), "hook_event_name"],
    ["with no arguments", event("Bash", null), "tool_input"],
    ["that is a list", "[]", "expected an object"],
    ["with a list of arguments", event("Bash", []), "tool_input"],
    ["with no tool", event(""), "tool_name"],
    ["with a session that is no text", event("Bash", {}, { session_id: 7 }), "session_id"],
    ["with a folder that is no text", event("Bash", {}, { cwd: null }), "cwd"],
    ["with a mode that is no text", event("Bash", {}, { permission_mode: ["default"] }), "permission_mode"],
    ["that never stops", (stdin) => Readable.from(flood()).pipe(stdin), "over 8 MiB"],
  ])("input %s", async (_, input, cause) => {
    expect(await hook(SIMPLE, input)).toMatchObject(failed(cause, 2));
  });

  test("an https address is not spoken to in the clear", async () => {
    const url = worker.url.replace("http:", "https:");
    expect(await hook([...SIMPLE, "--url", url], event("Bash"))).toMatchObject(failed("SSL"));
  });

  test("input that never ends", async () => {
    expect(await hook([...SIMPLE, "--timeout", "1"], (stdin) => stdin.write("{"))).toMatchObject(
      failed("--timeout", 2),
    );
  });

  test("an evidence command that fails or stalls, whose output the model does not see", async () => {
    worker.setEvidence({ ...CALM, fail: true });
    const answer = await fill(50);
    expect(answer).toMatchObject({ ...failed("the score was 0.123"), reason: expect.not.stringContaining("0.123") });
    worker.setEvidence({ ...CALM, stall: true });
    expect(await fill(50, {}, "--timeout", "2")).toMatchObject(failed("--timeout"));
  });

  test.skipIf(process.platform === "win32")("a read that blocks, which even process.exit would wait for", async () => {
    const pipe = join(worker.project.dir, "pipe.json");
    execFileSync("mkfifo", [pipe]);
    // How it ends depends on whether the read has begun by then. What matters is that it does end.
    const answer = await hook(["--config", pipe, "--timeout", "2"], event("Bash"));
    expect(answer).toMatchObject(failed("--timeout", expect.toBeOneOf(["SIGKILL", 0])));
  });

  test.each([
    ["hangs up", "could not be reached", []],
    ["never answers", "--timeout", ["--timeout", "2"]],
    ["answers 503", "status 503", []],
    ["redirects", "redirects are not followed", []],
    ["stops half-way", "could not be reached", []],
    ["answers a bare PASS", 'has no string "id"', []],
  ])("a gate that %s", async (outage, cause, flags) => {
    const gate = await brokenGate(OUTAGES[outage]);
    onTestFinished(gate.stop);
    expect(await hook([...SIMPLE, "--url", gate.url, ...flags], event("Bash"))).toMatchObject(failed(cause));
  });
});
