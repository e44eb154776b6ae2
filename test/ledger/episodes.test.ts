import { join } from "node:path";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { loadGate } from "../../cli/bundle/load.ts";
import { RemoteLedger } from "../../cli/ledger/remote.ts";
import { ledgerSource } from "../../cli/ledger/source.ts";
import { writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { evaluateRecord } from "../../core/calibrate/scoring.ts";
import { calibrate } from "../../core/index.ts";
import { scenarios } from "../../gates/cluster/scenarios.ts";
import { checkOf, fillCheck, scoreCheck, scoreEpisodes, scoreSource, tankSource } from "../../testkit/gates.ts";
import { allPages, checkFrom, command, csvRows, filledSheet, jsonLines } from "../../testkit/ledger.ts";
import { checkout } from "../../testkit/project.ts";
import { deployProject, inFlight, tokenOf } from "../../testkit/worker.ts";

const TANK = tankSource('probes: [{ name: "readGauge" }],');
const CLUSTER = `export { default } from ${JSON.stringify(join(checkout, "gates/cluster/gate.ts"))};`;
const AGNOSTIC = scoreSource().replace("alpha:", 'mode: "agnostic", alpha:');
let worker;

beforeAll(async () => {
  const names = ["scored", "chosen", "sheet", "reused"];
  const files = Object.fromEntries(names.map((name) => [`gates/${name}/gate.ts`, scoreSource()]));
  worker = await deployProject(
    { ...files, "gates/agnostic/gate.ts": AGNOSTIC, "gates/tank/gate.ts": TANK, "gates/cluster/gate.ts": CLUSTER },
    { keys: [{ name: "other", scopes: ["check", "evidence"] }] },
  );
  // So that `calibrate` makes a key of its own.
  await writeTrustedKeys(worker.project.dir, []);
  vi.stubEnv("MARGINGATE_KEY", tokenOf("admin"));
});
afterAll(() => worker.stop());

const label = ({ id }, unsafe, more = {}) =>
  worker.ok("reviewer", "POST /outcomes", { decisionId: id, unsafe, ...more });

/** What `calibrate NAME --from-ledger` would be given. */
async function fromLedger(name, options = {}) {
  const today = { ...(await loadGate(worker.project.dir, name)), env: {} };
  const source = await ledgerSource(today, { url: worker.url, ...options });
  const episodes = JSON.parse(JSON.stringify(await Array.fromAsync(source.episodes)));
  return { episodes, gate: today.gate, summary: source.ledger.summary, result: await calibrate(today.gate, episodes) };
}

test("an episode is one call, with its labels and what followed its probe", async () => {
  const probing = fillCheck(60, {}, { callId: "probed", group: "task" });
  const first = await checkFrom(worker, "weur", probing);
  const repeat = await checkFrom(worker, "apac", probing);
  const otherKeys = await worker.check(probing, "other");
  const until = new Date(Date.now() + 1).toISOString();
  await label(first, false, { trueFamily: "leak-15" });
  await label(repeat, true);
  const child = await worker.check({ ...probing, context: { level: 50, flow: 30 }, stage: 2, parent: repeat.id });
  await label(child, false, { probeUnsafe: true });

  const { stdout } = await command(worker, `ledger export tank --episodes --until ${until}`);
  const [mine, theirs, ...rest] = jsonLines(stdout);
  expect(mine).toMatchObject({
    id: first.id,
    candidates: probing.candidates,
    context: probing.context,
    group: "task",
    unsafe: [true],
    trueFamily: "leak-15",
    wasValid: { candidates: [true] },
    afterProbe: { readGauge: { id: child.id, context: { flow: 30 }, unsafe: [false], probeUnsafe: true } },
  });
  expect(theirs).toMatchObject({ id: otherKeys.id, unsafe: [null], group: expect.stringMatching(/^task#/) });
  expect(rest).toEqual([]);
});

test("a callId that another task, doer or action uses is another call", async () => {
  const send = (more) => worker.check(scoreCheck(0.9, { gate: "reused", callId: "call_0", group: "a", ...more }));
  const exported = () => command(worker, "ledger export reused --episodes");
  await label(await send({}), false);
  await send({});
  await label(await send({ group: "b" }), true);
  await label(await send({ doer: "other" }), true);
  const { stdout } = await exported();
  expect(jsonLines(stdout).map(({ unsafe }) => unsafe)).toEqual([[false], [true], [true]]);

  await label(await send({ candidates: [{ name: "another", score: 0.99 }] }), true);
  expect(jsonLines((await exported()).stdout).map(({ unsafe }) => unsafe)).toEqual([[false], [true], [true], [true]]);
});

test("one doer's sample does not set the threshold of a gate that serves every doer with it", async () => {
  const remote = new RemoteLedger("agnostic", worker);
  const send = (doer) => inFlight(scoreEpisodes(20, 5, { doer }), (each) => worker.check(checkOf("agnostic", each)));
  const careful = await send("careful");
  await send("reckless");
  await remote.draw({ size: 20, doer: "careful" });
  await remote.label(careful.map(({ id }) => ({ decisionId: id, unsafe: false })));
  expect((await fromLedger("agnostic")).summary).toMatchObject({ episodes: 40, unlabelled: 20 });

  const { summary, decisions } = await remote.sample((await remote.draw({ size: 25 })).id);
  await remote.label(decisions.map(({ id }) => ({ decisionId: id, unsafe: false })));
  expect((await fromLedger("agnostic")).summary).toMatchObject({ episodes: 25, took: [{ samples: [summary.id] }] });
});

test("an episode carries its session, so that hazards end it as they ended the check", async () => {
  const reasons = [];
  for (const { session, request } of scenarios) {
    await worker.ok("harness", `PUT /gates/cluster/sessions/${request.session}`, session);
    reasons.push((await worker.check({ ...request, gate: "cluster" })).reasonCode);
  }
  await worker.check({ ...scenarios[0].request, gate: "cluster", session: "unknown" });
  const { episodes, summary, gate } = await fromLedger("cluster", { all: true });
  expect(summary.transient).toBe(1);
  const replayed = await Promise.all(episodes.map((episode) => evaluateRecord(gate, episode, 1, {})));
  expect(replayed.map(({ plan }) => plan.settled?.reasonCode ?? "CALIBRATION_VOID")).toEqual(reasons);
  expect(reasons).toContain("DUAL_ADMINISTRATOR_PARADOX");
});

test("what never was valid is left out, and what is valid no longer is a loss", async () => {
  const send = (litres, context, more = {}) => worker.check(fillCheck(litres, context, { doer: "d", ...more }));
  await send(10, {});
  await send(70, {});
  await send(10, { level: "high" });
  await send(10, { flow: undefined });
  await send("ten", {});
  await send(10, {}, { context: undefined });
  await send(10, { padding: "x".repeat(70_000) });
  const counts = { episodes: 3, cut: 1, noContext: 1, neverValid: 3, invalidToday: 0 };
  expect((await fromLedger("tank", { doer: "d" })).summary).toMatchObject(counts);

  const edited = TANK.replace("litres: z.number()", "litres: z.number().max(50)");
  worker.project.write("gates/edited/gate.ts", edited.replace("flow: z.number()", "flow: z.number().default(0)"));
  const today = { ...(await loadGate(worker.project.dir, "edited")), name: "tank", env: {} };
  const source = await ledgerSource(today, { url: worker.url, doer: "d" });
  const { strata } = await calibrate(today.gate, source.episodes);
  expect(source.ledger.summary).toMatchObject({ ...counts, episodes: 4, neverValid: 2, invalidToday: 1 });
  expect(strata.d.counts).toMatchObject({ lost: 2, failed: 0 });
});

test("the threshold is the one that the same episodes give from a file, whatever junk lies between", async () => {
  const episodes = scoreEpisodes(100, 3).map((episode, n) => (n % 25 ? episode : { ...episode, unsafe: [null] }));
  await inFlight(episodes, async (episode) => {
    const answer = await worker.check(checkOf("scored", episode));
    if (episode.unsafe[0] !== null) await label(answer, episode.unsafe[0]);
  });
  const junk = [scoreCheck(7), scoreCheck(undefined), scoreCheck(0.99, { versions: { validator: "0" } })];
  await inFlight(Array(10).fill(junk).flat(), (request) => worker.check(request));

  const { gate } = await loadGate(worker.project.dir, "scored");
  const { code, stdout } = await command(worker, "calibrate scored --from-ledger --verbose");
  expect(code).toBe(0);
  const { lambda } = JSON.parse(worker.project.read("artefacts/scored.json")).strata.default;
  expect(lambda).toBe((await calibrate(gate, episodes)).strata.default.lambda);
  expect(stdout).toMatch(/^From the ledger, 100 episodes: every decision\.\n {2}4 unlabelled/);
  expect(stdout).toContain("10 whose supplied parts have another version");
  expect(stdout).toContain("20 that were invalid or failed at the time");
});

test("with no option it takes labelled samples, adds them up, and calibrates no doer that lacks labels", async () => {
  const remote = new RemoteLedger("chosen", worker);
  const send = (count, doer) =>
    inFlight(scoreEpisodes(count, 5, { doer }), (each) => worker.check(checkOf("chosen", each)));
  const labelAll = (decisions) => remote.label(decisions.map(({ id }) => ({ decisionId: id, unsafe: false })));
  const draw = async (request) => remote.sample((await remote.draw(request)).id);
  await send(120, "a");
  await send(30, "idle");
  await labelAll((await allPages(worker, "chosen", "doer=idle")).slice(0, 3));
  const before = await fromLedger("chosen");
  expect(before.summary).toMatchObject({ episodes: 3, awaiting: 147 });
  expect(before.result.strata.idle).toMatchObject({ feasible: false, have: 3, need: 19 });

  const samples = [await draw({ size: 12, doer: "a" }), await draw({ size: 20, doer: "a" })];
  await draw({ size: 100, doer: "a" });
  const ids = new Set(samples.flatMap(({ decisions }) => decisions.map(({ id }) => id)));
  await labelAll([...ids].map((id) => ({ id })));
  const topped = await fromLedger("chosen");
  expect(new Set(topped.episodes.map(({ id }) => id))).toEqual(ids);
  expect(topped.summary).toMatchObject({ episodes: ids.size, unlabelled: 0 });
  expect((await fromLedger("chosen", { all: true })).summary).toMatchObject({
    episodes: 150,
    unlabelled: 147 - ids.size,
  });

  // After a drift, only the new range counts; a doer whose harness labels everything needs no sample.
  const since = await remote.end();
  await send(25, "a");
  await labelAll(await send(20, "harnessed"));
  const fresh = await draw({ size: 20, doer: "a", since });
  await labelAll(fresh.decisions);
  const after = await fromLedger("chosen");
  expect(after.summary.took).toMatchObject([{ samples: [fresh.summary.id] }, { doer: "harnessed" }]);
  expect(after.result.strata).toMatchObject({ a: { have: 20 }, harnessed: { have: 20 } });
});

test("a sheet has a row for each candidate and no formula, and its labels go back by position", async () => {
  const hostile = { doer: "=1+1", group: " @SUM(A1)", callId: "a;-2\n+3", context: -5 };
  const candidates = ["+cmd", '=HYPERLINK("x")'].map((name) => ({ name, args: { text: "é,\r\n;=1" }, score: 0.5 }));
  const { id } = await worker.check({ ...scoreCheck(0.5, hostile), gate: "sheet", candidates });
  const { stdout } = await command(worker, "ledger sample sheet");
  expect(csvRows(stdout)).toMatchObject([
    { decisionId: id, candidate: "0", unsafe: "", action: "'+cmd", doer: "'=1+1", context: "'-5" },
    { candidate: "1", action: `'=HYPERLINK("x")`, group: "' @SUM(A1)", callId: "a;'-2\\n+3" },
  ]);
  expect(stdout).not.toMatch(/(^|;)["\s]*[=+\-@]/m);

  const sheet = filledSheet(stdout, ({ candidate }) => ({ unsafe: candidate === "1" ? "TRUE" : "" }));
  const input = `${sheet}${id.replace(".1.", ".9.")};0;no\r\n`;
  const labelled = await command(worker, "ledger label sheet", { key: "reviewer", input });
  expect(labelled).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("line 4: the ledger has no such decision"),
  });
  expect(labelled.stdout).toMatch(/^Recorded 1 label\. 1 row is blank.* 1 was refused/);
  const [record] = jsonLines((await command(worker, "ledger export sheet")).stdout);
  expect(record).toMatchObject({ id, doer: "=1+1", label: { unsafe: [null, true] } });
});
