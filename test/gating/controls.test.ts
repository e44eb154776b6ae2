import { join } from "node:path";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { Task } from "../../hosts/mcp/task.ts";
import { checkout } from "../../testkit/project.ts";
import { deployProject, tokenOf } from "../../testkit/worker.ts";
import { DEPOT, NOTE, TOLD } from "../support/depot.ts";
import { BASE_ENV, COMMAND } from "./fixtures.ts";

let worker;
beforeAll(async () => {
  worker = await deployProject({
    "gates/depot/gate.ts": DEPOT,
    "gates/soft/gate.ts": DEPOT.replace('verdict: "REJECT", ', ""),
  });
  await worker.ok("admin", "POST /admin/halt", { reason: "a drill", doer: "stopped" });
});
afterAll(() => worker?.stop());

const MARGINGATE_KEY = tokenOf("agent");
const flags = (...more) => ["--gate", "depot", "--url", worker.url, "--wait", "0", ...more];
const approvalIn = (text) => worker.ok("reviewer", `GET /approvals/${/The approval is (\S+)\./.exec(text)[1]}`);
const answer = ({ id }, act, body = {}) => worker.ok("reviewer", `POST /approvals/${id}/${act}`, body);

async function hook(litres, event, ...more) {
  const input = JSON.stringify({ hook_event_name: "PreToolUse", tool_name: "fill", tool_input: { litres }, ...event });
  const env = { MARGINGATE_KEY, CLAUDE_CODE_ENTRYPOINT: "cli", CLAUDE_CODE_SESSION_ATTENDED: "1" };
  const { stdout } = await worker.project.run(["hook", ...flags(...more)], { env, input });
  const output = stdout && JSON.parse(stdout).hookSpecificOutput;
  return output ? [output.permissionDecision, output.permissionDecisionReason] : [];
}

test("the hook denies under a halt or a hard budget, and asks an approver for a soft one", async () => {
  const event = { session_id: "prompted", permission_mode: "default" };
  expect(await hook(1, event, "--doer", "stopped")).toEqual(["deny", expect.stringMatching(TOLD.halted)]);
  expect(await hook(5001, event)).toEqual(["deny", expect.stringMatching(TOLD.overBudget)]);
  expect(await hook(60, event, "--gate", "soft")).toEqual([]);
  expect(await hook(60, event, "--gate", "soft")).toEqual(["deny", expect.stringContaining("The approval is")]);
});

test("the hook does not prompt for what a hard budget must count: it takes an approval, and is counted", async () => {
  const event = { session_id: "counted", permission_mode: "default" };
  const used = async () => (await worker.ok("admin", "GET /admin/gates/depot")).budgets[1].used;
  const before = await used();
  const [decision, reason] = await hook(50, event);
  expect(decision).toBe("deny");
  await answer(await approvalIn(reason), "approve");
  expect(await hook(50, event)).toEqual([]);
  expect(await used()).toBe(before + 50);
});

test("the hook states its folder, an approval holds for that one, and a denial's note reaches the model", async () => {
  const at = (cwd) => hook(50, { session_id: "unattended", cwd });
  const first = await approvalIn((await at("/tmp"))[1]);
  expect(first).toMatchObject({ group: "unattended", metadata: { cwd: "/tmp" } });
  await answer(first, "approve");
  const elsewhere = await approvalIn((await at("/prod"))[1]);
  expect(elsewhere.objections.map(({ name }) => name)).toContain("production");
  await answer(elsewhere, "deny", NOTE);
  expect(await at("/prod")).toEqual(["deny", expect.stringMatching(TOLD.declined)]);
});

async function connect(...more) {
  const client = new Client({ name: "test", version: "1" });
  const args = [COMMAND, "mcp", ...flags(...more), "--", process.execPath, join(checkout, "test/gating/server.js")];
  const env = { ...BASE_ENV, MARGINGATE_KEY, RUN_LOG: join(worker.project.dir, "runs.jsonl") };
  await client.connect(new StdioClientTransport({ command: process.execPath, args, env, stderr: "ignore" }));
  onTestFinished(() => client.close());
  return async (litres) => {
    const { isError, content } = await client.callTool({ name: "fill", arguments: { litres } });
    return isError ? content[0].text : "ran";
  };
}

test("the proxy words each control, and counts a connection as a task", async () => {
  const [fill, another, stopped] = await Promise.all([connect(), connect(), connect("--doer", "stopped")]);
  expect(await stopped(1)).toMatch(TOLD.halted);
  expect([await fill(60), await fill(5001)]).toEqual(["ran", expect.stringMatching(TOLD.overBudget)]);
  const over = await approvalIn(await fill(70));
  expect(over.reasonCode).toBe("BUDGET_EXHAUSTED");
  await answer(over, "approve");
  expect(await fill(70)).toBe("ran");

  await answer(await approvalIn(await another(50)), "deny", NOTE);
  expect([await another(50), await another(60)]).toEqual([expect.stringMatching(TOLD.declined), "ran"]);
  expect(await another("lots")).toContain("not a valid call");
  expect((await approvalIn(await another(1))).reasonCode).toBe("ATTEMPTS_EXHAUSTED");
  expect(worker.project.read("runs.jsonl").match(/\d+/g)).toEqual(["60", "70", "60"]);
});

test("an hour's silence ends the proxy's task, but not while a call waits for a person", () => {
  const [task, HOUR] = [new Task(), 3_600_000];
  using now = vi.spyOn(Date, "now");
  const groupAt = (hours) => now.mockReturnValue(hours * HOUR) && task.group();
  const [first, second] = [groupAt(0), groupAt(1)];
  task.lastUntil(25 * HOUR);
  expect([first === second, groupAt(25) === second, groupAt(25.9) === second, groupAt(27) === second]).toEqual([
    false,
    true,
    true,
    false,
  ]);
});
