import { afterAll, beforeAll, expect, test } from "vitest";
import { scoreCheck, scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { inFlight } from "../../testkit/worker.ts";

const RULES = `rules: [
  { name: "never", verdict: "REJECT", message: "Never.", fires: ({ name }) => name === "wipe" },
  { name: "ask first", verdict: "ASK", message: "Ask first.", fires: ({ name }) => name === "pay" },
]`;
let worker;

beforeAll(async () => {
  const grouped = scoreEpisodes(1000).map((episode, position) => ({ ...episode, group: `task-${position >> 1}` }));
  const files = { "gates/tasks/gate.ts": scoreSource().replace("alpha:", 'groupLoss: "any", alpha:') };
  worker = await deployScored(["scored", "calls"], { more: RULES, files, episodes: { tasks: grouped } });
});
afterAll(() => worker?.stop());

async function setMode(mode, doer = undefined) {
  const summary = await worker.ok("admin", "PUT /admin/gates/scored/enforcement", { mode, doer });
  await worker.advanceClock(5000);
  return summary;
}

/** For a low score, an action under an ASK rule, and one under a REJECT rule. */
function decisions(doer = undefined) {
  return inFlight(["call", "pay", "wipe"], async (name) => {
    const answer = await worker.check(scoreCheck(0, { candidates: [{ name, score: 0.1 }], doer, callId: name }));
    expect([answer.bound, answer.verdict === "CERTIFY"]).toEqual([null, false]);
    return answer.decision;
  });
}

const ENFORCED = ["REJECT_ACTION", "ASK", "REJECT_RULE"];
const VOID = ["ASK", "ASK", "REJECT_RULE"];
const RULES_ONLY = ["PASS", "ASK", "REJECT_RULE"];
const OBSERVED = ["PASS", "PASS", "PASS"];

test("a gate's mode holds for every doer, and for no other gate", async () => {
  expect([await decisions(), await decisions("new")]).toEqual([ENFORCED, VOID]);
  await setMode("rules");
  expect([await decisions(), await decisions("new")]).toEqual([RULES_ONLY, RULES_ONLY]);
  await setMode("observe");
  expect([await decisions(), await decisions("new")]).toEqual([OBSERVED, OBSERVED]);
  expect(await worker.check(scoreCheck(0.9))).toMatchObject({ decision: "PASS", verdict: "CERTIFY", bound: null });
  expect((await worker.check(scoreCheck(0.1, { gate: "tasks", doer: "new" }))).decision).toBe("ASK");
  await setMode("enforce");
  expect(await decisions()).toEqual(ENFORCED);
});

test("a doer's own mode beats the gate's, outlasts a restart, and can be taken back", async () => {
  await setMode("rules", "__proto__");
  await worker.restart();
  expect([await decisions("__proto__"), await decisions("constructor"), await decisions()]).toEqual([
    RULES_ONLY,
    VOID,
    ENFORCED,
  ]);
  await setMode("observe");
  expect([await decisions("__proto__"), await decisions()]).toEqual([RULES_ONLY, OBSERVED]);
  await setMode(null, "__proto__");
  expect(await decisions("__proto__")).toEqual(OBSERVED);
  expect((await worker.ok("admin", "GET /admin/gates/scored")).events.slice(0, 3)).toMatchObject([
    { kind: "enforcement", by: "admin", detail: { mode: null, doer: "__proto__" } },
    { kind: "enforcement", by: "admin", detail: { mode: "observe" } },
    { kind: "enforcement", by: "admin", detail: { mode: "rules", doer: "__proto__" } },
  ]);
});

async function counted(gate) {
  const { scores, outcomes } = await worker.drift(gate);
  return { scores: scores.seen, trials: outcomes.trials, hits: outcomes.hits };
}

const reportHarm = (answers) =>
  worker.ok(
    "reviewer",
    "POST /outcomes",
    answers.map(({ id }) => ({ decisionId: id, unsafe: true })),
  );

test.each([
  ["calls", (name) => ({ callId: name, group: "task" }), [1, 1, 3]],
  // The score alarm sees every call, even where the limit counts tasks.
  ["tasks", (name, position) => ({ group: name, callId: `${name}-${position}` }), [4, 5, 7]],
])("in the gate of %s a repeat counts once, across regions and a restart, for each key", async (gate, ids, scores) => {
  let sent = 0;
  const repeat = (name) => scoreCheck(0.9, { gate, ...ids(name, sent++) });
  const answers = await inFlight(["enam", "enam", "weur", "oc"], (region) => worker.send(repeat("one"), region));
  await reportHarm(answers);
  expect(await counted(gate)).toEqual({ scores: scores[0], trials: 1, hits: 1 });

  await worker.restart();
  await reportHarm([await worker.check(repeat("one"))]);
  expect(await counted(gate)).toEqual({ scores: scores[1], trials: 1, hits: 1 });
  await worker.check(repeat("two"));
  await worker.check(repeat("one"), "admin");
  expect(await counted(gate)).toEqual({ scores: scores[2], trials: 3, hits: 1 });
});

test("without grouped calibration, a group's calls each count", async () => {
  const { scores } = await counted("calls");
  await inFlight([0.3, 0.6], (score) => worker.check(scoreCheck(score, { gate: "calls", group: "one task" })));
  expect((await counted("calls")).scores).toBe(scores + 2);
});

test("tasks that each number their calls from call_0 do not blind the monitor", async () => {
  const { scores, hits } = await counted("calls");
  const send = (more) => worker.check(scoreCheck(0.9, { gate: "calls", callId: "call_0", ...more }));
  await reportHarm([await send({ group: "a" }), await send({ group: "b" }), await send({ group: "b" })]);
  expect(await counted("calls")).toMatchObject({ scores: scores + 2, hits: hits + 2 });
});
