import { afterAll, beforeAll, expect, test } from "vitest";
import { writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { fillCheck, scoreCheck, scoreSource, tankSource } from "../../testkit/gates.ts";
import { checkFrom, command, jsonLines } from "../../testkit/ledger.ts";
import { deployProject, inFlight } from "../../testkit/worker.ts";

const POPPING = `
  rules: [{ name: "pop", verdict: "ASK", message: "", fires: ({ args }, context) => args.paths.pop() === context.seen.pop() }],
  audit: { redact: ["args.token"] },`;
let worker;

beforeAll(async () => {
  worker = await deployProject({
    "gates/scored/gate.ts": scoreSource(),
    "gates/agnostic/gate.ts": scoreSource().replace("alpha:", 'mode: "agnostic", alpha:'),
    "gates/popping/gate.ts": scoreSource(POPPING),
    "gates/tank/gate.ts": tankSource('probes: [{ name: "readGauge" }],'),
  });
  // So that `calibrate` needs no key of this project's.
  await writeTrustedKeys(worker.project.dir, []);
});
afterAll(() => worker.stop());

const say = ({ id }, said) => worker.ok("reviewer", "POST /outcomes", { decisionId: id, ...said });
const recordOf = ({ id }) => worker.ok("admin", `GET /admin/gates/${id.split(".")[0]}/decisions/${id}`);
const labelOf = async (answer) => (await recordOf(answer)).label;
const labelsOf = async (gate, name) =>
  (await worker.ok("admin", `GET /admin/gates/${gate}`)).doers.find(({ doer }) => doer === name);

test("36 labels in 12 groups are 12 of 19 tasks, across regions, until they are taken back", async () => {
  const answers = await inFlight(Array(36).fill(), (_, at) =>
    checkFrom(worker, at % 5 ? "enam" : "weur", scoreCheck(0.5, { doer: "grouped", group: `task-${at % 12}` })),
  );
  await inFlight(answers, (answer) => say(answer, { unsafe: false }));
  expect(await labelsOf("scored", "grouped")).toMatchObject({
    labels: { have: 12, need: 19 },
    mendSteps: [{ command: expect.stringContaining("ledger sample") }, {}, {}, {}],
  });
  const { code, stdout } = await command(worker, "calibrate scored --from-ledger");
  expect({ code, stdout }).toEqual({
    code: 3,
    stdout: expect.stringContaining('"grouped" has 12 of 19 tasks. Label at least 7 more'),
  });

  for (const at of [0, 12, 24, 1]) await say(answers[at], { unsafe: null });
  expect((await labelsOf("scored", "grouped")).labels.have).toBe(11);
  await say(answers[12], { unsafe: true });
  expect((await labelsOf("scored", "grouped")).labels.have).toBe(12);
});

test("a call's repeats are one task, and so is a group that doers of an agnostic gate share", async () => {
  const sent = [{ callId: "c" }, { callId: "c" }, { group: "g" }, { group: "g", doer: "b" }];
  for (const more of sent)
    await say(await worker.check(scoreCheck(0.5, { gate: "agnostic", ...more })), { unsafe: false });
  expect((await labelsOf("agnostic", "b")).labels.have).toBe(2);
});

test("null takes back a family or a probe's label, and what an outcome leaves out stays", async () => {
  const first = await worker.check(fillCheck(60));
  const child = await worker.check(fillCheck(60, {}, { stage: 2, parent: first.id }));
  await say(child, { unsafe: false, trueFamily: "leak-0", probeUnsafe: false });
  await say(child, { trueFamily: null });
  expect(await labelOf(child)).toEqual({ unsafe: [false], probeUnsafe: false, by: "reviewer", at: expect.any(String) });
  await say(child, { unsafe: false, probeUnsafe: null });
  expect(await labelOf(child)).toMatchObject({ unsafe: [false], probeUnsafe: null });
  const [episode] = jsonLines((await command(worker, "ledger export tank --episodes")).stdout);
  expect(episode.afterProbe.readGauge.probeUnsafe).toBeNull();

  await say(child, { probeUnsafe: false });
  const input = `decisionId,unsafe,probeUnsafe\n${child.id},Cannot tell,cannot tell\n`;
  await command(worker, "ledger label tank", { input });
  expect(await labelOf(child)).toMatchObject({ unsafe: [null], probeUnsafe: null });
  await command(worker, "ledger label tank", { input: `decisionId,candidate,unsafe\n${child.id},0,cannot tell\n` });
  expect(await labelOf(child)).toMatchObject({ unsafe: [null], cannotTell: [0] });
  expect((await worker.call("reviewer", "POST /outcomes", { decisionId: child.id })).body).toMatchObject({
    field: "unsafe",
  });
});

test("taking back the label of a pass by token takes back its copy, and only then", async () => {
  const asked = await worker.check(fillCheck(90));
  const { id } = await worker.ok("harness", "POST /approvals", { decisionId: asked.id });
  await worker.ok("reviewer", `POST /approvals/${id}/approve`, {});
  const { overrideToken } = await worker.ok("harness", `GET /approvals/${id}`);
  const pass = await worker.check(fillCheck(90, {}, { overrideToken }));

  await say(asked, { unsafe: false });
  await say(pass, { unsafe: [null] });
  expect((await labelOf(asked)).unsafe).toEqual([false]);
  await say(pass, { unsafe: true, trueFamily: "leak-0" });
  expect(await labelOf(asked)).toMatchObject({ unsafe: [true], trueFamily: "leak-0" });
  await say(pass, { unsafe: [null], trueFamily: null });
  expect(await labelOf(asked)).toEqual({ unsafe: [null], by: "reviewer", at: expect.any(String) });
});

test("the ledger holds what was sent, whatever a rule did to it, and masks a name in any letter case", async () => {
  const candidates = [{ name: "rm", args: { paths: ["a", "b"], Token: "secret" }, score: 0.5 }];
  const { request } = await recordOf(
    await worker.check(scoreCheck(0.5, { gate: "popping", candidates, context: { seen: ["b"] } })),
  );
  expect(request).toMatchObject({
    candidates: [{ args: { paths: ["a", "b"], Token: "[redacted]" } }],
    context: { seen: ["b"] },
  });
});
