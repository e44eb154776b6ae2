import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, test } from "vitest";
import { command } from "../../testkit/ledger.ts";
import { checkout } from "../../testkit/project.ts";
import { deployProject, tokenOf } from "../../testkit/worker.ts";
import { lift, yardEpisodes, yardState } from "../../testkit/yard.ts";
import { brokenGate, OUTAGES } from "./fixtures.ts";
import { AGENTS, sessionOf } from "./protocols.ts";

const DESK = `
import { defineRuleGate } from "margingate";
const says = (word) => ({ args }) => args.command === word;
export default defineRuleGate({
  actions: { look: { readOnly: true }, "*": {} },
  rules: [
    { name: "ask", verdict: "ASK", message: "It needs a look.", fires: says("ask") },
    { name: "reject", verdict: "REJECT", message: "Never.", fires: says("reject") },
  ],
});`;
const [PLAIN, ASKS, REJECTED] = ["plain", "ask", "reject"].map((command) => ({ command }));

const printing = (value) => [process.execPath, "-p", JSON.stringify(JSON.stringify(value))];
const ROUTES = [
  { match: "free", always: "allow" },
  {
    ...{ match: "lift", gate: "yard", evidence: printing({ context: { wind: 0 } }) },
    session: { id: "yard", actor: "north", read: printing({ actors: ["north"], state: yardState() }) },
  },
  { match: "*", gate: "desk" },
];

let worker;
beforeAll(async () => {
  const files = {
    ...{ "gates/desk/gate.ts": DESK, "gates/observed/gate.ts": DESK, ".git/HEAD": "" },
    "gates/yard/gate.ts": readFileSync(join(checkout, "testkit/yard.ts")),
    "tools.json": JSON.stringify({ version: 1, tools: ROUTES }),
  };
  worker = await deployProject(files, { episodes: { yard: yardEpisodes(400) } });
  await worker.ok("admin", "PUT /admin/gates/observed/enforcement", { mode: "observe" });
});
afterAll(() => worker?.stop());

function session(agent, flags = ["--gate", "desk"], url = worker.url) {
  const { dir } = worker.project;
  const env = { MARGINGATE_URL: url, MARGINGATE_KEY: tokenOf("harness"), XDG_CACHE_HOME: join(dir, "cache") };
  return sessionOf(agent, dir, ["--agent", agent, "--wait", "0", ...flags], env);
}
const approvalIn = ({ reason }) => worker.ok("reviewer", `GET /approvals/${/The approval is (\S+)\./.exec(reason)[1]}`);
const recordsOf = async ({ session }) =>
  (await worker.ok("admin", `GET /admin/gates/desk/decisions?order=oldest&group=${session}`)).decisions;

test.concurrent.for(AGENTS.slice(1))(
  "%s: an ASK goes to an approver, whose yes holds once",
  async (agent, { expect }) => {
    const { before } = session(agent, ["--gate", "desk", "--allow"]);
    const { dir } = worker.project;
    // A repository that the model makes, or goes to, does not become the project.
    worker.project.write(`${agent}/.git/HEAD`, "");
    const cwd = join(dir, agent);
    const asked = await before({ ...ASKS, description: "One" }, { cwd });
    expect(asked).toMatchObject({ code: 0, decision: "deny" });
    const { id, metadata } = await approvalIn(asked);
    expect(metadata).toEqual({ cwd, project: dir });
    await worker.ok("reviewer", `POST /approvals/${id}/approve`);
    const retry = async () => (await before({ ...ASKS, description: "Two" }, { cwd })).decision;
    expect([await retry(), await retry()]).toEqual([agent === "codex" ? "none" : "allow", "deny"]);
  },
);

test.concurrent.for(AGENTS.slice(1))(
  "%s is refused while the gate is down",
  async (agent, { expect, onTestFinished }) => {
    const gate = await brokenGate(OUTAGES["hangs up"]);
    onTestFinished(gate.stop);
    expect(await session(agent, undefined, gate.url).before(PLAIN)).toMatchObject({ code: 0, decision: "deny" });
  },
);

test.concurrent.for([
  ["allow", "a read-only tool", ["--gate", "desk"], "look", {}],
  ["none", "a tool that no rule objects to", ["--gate", "desk"], "Bash", PLAIN],
  ["none", "a tool that is always allowed", ["--config", "tools.json"], "free", {}],
  ["none", "a pass in observe mode", ["--gate", "observed"], "Bash", REJECTED],
])("--allow answers %s for %s", async ([decision, , flags, tool_name, args], { expect }) => {
  expect(await session("claude", [...flags, "--allow"]).before(args, { tool_name })).toMatchObject({
    code: 0,
    decision,
  });
});

test.concurrent("a certified move is allowed, and is in flight until its tool has ended", async ({ expect }) => {
  const { before, after } = session("claude", ["--config", "tools.json", "--allow"]);
  const inFlight = async () => (await worker.ok("harness", "GET /gates/yard/sessions/yard")).inFlight;
  const call = { id: "one", tool_name: "lift" };
  expect((await before(lift().args, call)).decision).toBe("allow");
  await after(lift().args, { ...call, id: "another" });
  expect(await inFlight()).toHaveLength(1);
  await after(lift().args, { ...call, hook_event_name: "PostToolUseFailure" });
  expect(await inFlight()).toEqual([]);
});

describe.concurrent("an answer at the prompt", () => {
  const AT_PROMPT = ["--gate", "desk", "--approver", "terminal"];

  test.for(["claude", "gemini", "copilot"])(
    "of %s is recorded, and lets nothing through",
    async (agent, { expect }) => {
      const calls = session(agent, AT_PROMPT);
      expect((await calls.before(ASKS, { id: "one" })).decision).toBe("ask");
      // The command may have changed the folder.
      expect(await calls.after(ASKS, { id: "one", cwd: "/" })).toMatchObject({ code: 0, stdout: "", stderr: "" });
      expect((await calls.before(ASKS, { id: "two" })).decision).toBe("ask");
      const [answered, unanswered] = await recordsOf(calls);
      expect(answered.promptAnswer).toEqual({ state: "approved", reportedBy: "harness", at: expect.any(String) });
      expect([answered.answer, answered.label, unanswered.promptAnswer]).toEqual([undefined, null, undefined]);
    },
  );

  test("blocks nothing if it cannot be recorded", async ({ expect, onTestFinished }) => {
    const gate = await brokenGate(OUTAGES["answers 503"]);
    onTestFinished(gate.stop);
    const calls = session("claude", AT_PROMPT);
    await calls.before(ASKS, { id: "one" });
    const ended = await session("claude", AT_PROMPT, gate.url).after(ASKS, { id: "one", session_id: calls.session });
    expect(ended).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("was not recorded") });
  });

  test("is taken once, from the key that was asked, and does not answer an approval", async ({ expect }) => {
    const check = (args, more = {}) =>
      worker.check({ gate: "desk", group: "by hand", candidates: [{ name: "Bash", args }], ...more }, "agent");
    const report = (key, { id }, state = "approved") =>
      worker.call(key, "POST /prompt-answers", { decisionId: id, state });
    const asked = await check(ASKS, { callId: "one", askOn: ["ASK"] });
    expect((await report("harness", asked)).body.code).toBe("UnknownDecision");
    expect((await report("agent", await check(PLAIN))).body.code).toBe("DecisionNotOverrideable");
    expect((await report("agent", asked)).body.state).toBe("approved");
    expect((await report("agent", asked, "denied")).body.state).toBe("approved");
    const again = await check(ASKS, { callId: "one", resumed: true });
    expect(again).toMatchObject({ decision: "ASK", approval: { id: asked.approval.id, state: "pending" } });
    expect((await command(worker, "ledger verify desk")).code).toBe(0);
  });
});
