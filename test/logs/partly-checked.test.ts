import { afterAll, beforeAll, expect, test } from "vitest";
import { deployProject } from "../../testkit/worker.ts";
import { calling, command, jsonLines } from "./support.ts";

// Conversations in which only the payment was checked live, and whose whole log is then imported.

const gateWith = (more = "", risk = "") => `import { defineScoreGate, learned } from "margingate";
export default defineScoreGate({
  validator: learned({ version: "1", features: ({ args }) => ({ dollars: args.dollars }) }),
  risk: { alpha: 0.05, ${risk} }, ${more}
});`;

let worker;
beforeAll(async () => {
  const plain = ["range", "drawn", "doers", "batches", "turns", "signal", "corrected"].map((name) => [
    `gates/${name}/gate.ts`,
    gateWith(),
  ]);
  worker = await deployProject({
    ...Object.fromEntries(plain),
    "gates/tasks/gate.ts": gateWith("", 'groupLoss: "any"'),
  });
});
afterAll(() => worker?.stop());

const PAY = { name: "pay", args: { dollars: 500 } };
const MESSAGES = [calling("a", "look", { dollars: 0 }), calling("b", PAY.name, PAY.args)];
const checkPay = (gate, more = {}) => worker.check({ gate, candidates: [PAY], group: "task", callId: "b", ...more });
const label = (outcome) => worker.ok("reviewer", "POST /outcomes", outcome);
const draw = (gate, request) => worker.ok("admin", `POST /admin/gates/${gate}/samples`, request);

async function importLog(gate, ...more) {
  worker.project.write("log.jsonl", jsonLines([{ id: "task", messages: MESSAGES }]));
  expect((await command(worker, "import", gate, "log.jsonl", "--format", "openai", ...more)).code).toBe(0);
}

async function episodesOf(gate, ...more) {
  const { stdout } = await command(worker, "ledger", "export", gate, "--episodes", ...more);
  return stdout.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
}

const labelsOf = (episodes) => episodes.map(({ callId, unsafe }) => `${callId} ${unsafe[0]}`).sort();

test("a range that has the imported calls but not the live decision still has the harmful call", async () => {
  await checkPay("range");
  const since = new Date(Date.now() + 1).toISOString();
  // The log has no times, so its calls get the time of the import.
  await importLog("range");
  await label({ gate: "range", callId: "b", turn: "1", unsafe: true });
  for (const range of [[], ["--since", since]])
    expect(labelsOf(await episodesOf("range", ...range))).toEqual(["a null", "b true"]);
});

test("a sample draws the copy only if it cannot draw the live decision", async () => {
  await checkPay("drawn");
  const since = new Date(Date.now() + 1).toISOString();
  await importLog("drawn");
  await label({ gate: "drawn", callId: "b", turn: "1", unsafe: true });
  for (const range of [{}, { since }, { imported: true }]) {
    const { id, count } = await draw("drawn", { size: 10, ...range });
    expect([count, labelsOf(await episodesOf("drawn", "--sample", id))]).toEqual([2, ["a null", "b true"]]);
  }
});

test("a live call of another doer does not take a call out of the importing doer's calls", async () => {
  await checkPay("doers", { doer: "another model" });
  await importLog("doers");
  const episodes = await episodesOf("doers");
  expect(labelsOf(episodes.filter(({ doer }) => doer === "default"))).toEqual(["a null", "b null"]);
});

test("identical calls that are imported in separate requests keep their own labels", async () => {
  for (const turn of ["first", "second"]) await checkPay("batches", { turn });
  const send = (...turns) => {
    const check = { candidates: [PAY], group: "task", callId: "b" };
    const calls = turns.map((turn) => ({ id: turn.repeat(32), after: 0, check: { ...check, turn } }));
    return worker.ok("admin", "POST /admin/gates/batches/imports", { conversations: [{ messages: [], calls }] });
  };
  await send("1");
  await send("2");
  // A longer log repeats the earlier calls.
  await checkPay("batches", { turn: "third" });
  await send("1", "2", "3");
  for (const turn of ["1", "2", "3"]) await label({ gate: "batches", callId: "b", turn, unsafe: turn === "1" });
  expect(labelsOf(await episodesOf("batches"))).toEqual(["b false", "b false", "b true"]);
});

test("a label may name a turn that both the check and the log gave", async () => {
  await checkPay("turns", { turn: "1" });
  await importLog("turns");
  await label({ gate: "turns", callId: "b", turn: "1", unsafe: true });
  expect(labelsOf(await episodesOf("turns"))).toEqual(["a null", "b true"]);
});

test("a call that was checked without a signal counts with the signal that the import added", async () => {
  await checkPay("signal");
  await importLog("signal", "--evidence", `echo '{"context": {"judge": 1}}'`);
  await label({ gate: "signal", callId: "b", turn: "1", unsafe: true });
  const needingJudge = gateWith("context: z.object({ judge: z.number() })");
  worker.project.write("gates/signal/gate.ts", `import { z } from "zod";\n${needingJudge}`);
  expect(labelsOf(await episodesOf("signal"))).toEqual(["a null", "b true"]);
});

test("a sample of whole tasks draws a conversation's live and imported calls together", async () => {
  await checkPay("tasks");
  await importLog("tasks");
  const { id, tasks } = await draw("tasks", { size: 1 });
  expect([tasks, labelsOf(await episodesOf("tasks", "--sample", id))]).toEqual([1, ["a null", "b null"]]);
});

test("harm that is reported on the live call corrects its imported copy", async () => {
  const decisions = [await checkPay("corrected"), await checkPay("corrected")];
  const since = new Date(Date.now() + 1).toISOString();
  await importLog("corrected");
  for (const live of [{ gate: "corrected", callId: "b" }, ...decisions.map(({ id }) => ({ decisionId: id }))]) {
    await label({ gate: "corrected", callId: "b", turn: "1", unsafe: false });
    await label({ ...live, unsafe: true });
    expect(labelsOf(await episodesOf("corrected", "--since", since))).toEqual(["a null", "b true"]);
  }
});
