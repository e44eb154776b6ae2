import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { fillCheck, scoreCheck, scoreSource, tankSource } from "../../testkit/gates.ts";
import { allPages, checkFrom } from "../../testkit/ledger.ts";
import { deployProject, inFlight } from "../../testkit/worker.ts";

const REGIONS = ["wnam", "weur", "apac"];
const idsOf = (decisions) => decisions.map(({ id }) => id);

let worker;

beforeAll(async () => {
  worker = await deployProject(
    {
      "gates/tank/gate.ts": tankSource('probes: [{ name: "readGauge" }],'),
      "gates/scored/gate.ts": scoreSource(),
      "gates/drawn/gate.ts": scoreSource(),
    },
    {
      keys: [
        { name: "other", scopes: ["check", "evidence"] },
        { name: "only-b", scopes: ["admin"], doers: ["b"] },
      ],
    },
  );
});
afterAll(() => worker.stop());

const stored = (id) => worker.ok("admin", `GET /admin/gates/tank/decisions/${id}`);
const report = (outcomes, key = "reviewer") => worker.call(key, "POST /outcomes", outcomes);
const labelsHad = async (name) =>
  (await worker.ok("admin", "GET /admin/gates/tank")).doers.find(({ doer }) => doer === name).labels.have;
const fills = (...litres) => ({ candidates: litres.map((amount) => ({ name: "fill", args: { litres: amount } })) });

describe("outcomes", () => {
  test("a repeat counts once, and a correction replaces", async () => {
    const { id: decisionId } = await worker.check(fillCheck(0, {}, { doer: "once", ...fills(-1, 10, 20) }));
    const outcome = { decisionId, unsafe: true, trueFamily: "leak-15" };
    expect((await report(outcome)).body).toEqual({ recorded: 1, repeated: 0, refused: [] });
    expect((await report([outcome, outcome])).body).toEqual({ recorded: 0, repeated: 2, refused: [] });
    expect((await stored(decisionId)).label).toMatchObject({ unsafe: [null, true, null], by: "reviewer" });

    await report([
      { decisionId, unsafe: false },
      { decisionId, unsafe: true, candidate: 2 },
    ]);
    expect((await stored(decisionId)).label).toMatchObject({ unsafe: [null, false, true], trueFamily: "leak-15" });
    await report({ decisionId, unsafe: [true, null, false] });
    expect((await stored(decisionId)).label.unsafe).toEqual([true, null, false]);
    expect(await labelsHad("once")).toBe(1);
  });

  test("“cannot tell” is remembered until the candidate is answered or taken back", async () => {
    const { id: decisionId } = await worker.check(fillCheck(0, {}, { doer: "unsure", ...fills(10, 20, 30) }));
    await report({ decisionId, cannotTell: [2, 0] });
    expect((await stored(decisionId)).label).toMatchObject({ unsafe: [null, null, null], cannotTell: [0, 2] });
    expect(await labelsHad("unsure")).toBe(0);
    await report({ decisionId, candidate: 2, unsafe: true });
    expect((await stored(decisionId)).label).toMatchObject({ unsafe: [null, null, true], cannotTell: [0] });
    await report({ decisionId, candidate: 0, unsafe: null });
    expect((await stored(decisionId)).label).not.toHaveProperty("cannotTell");
    expect(await report({ decisionId, cannotTell: [3] })).toMatchObject({ status: 400, body: { field: "cannotTell" } });
    const both = { decisionId, unsafe: [true, null, null], cannotTell: [0] };
    expect(await report(both)).toMatchObject({ status: 400, body: { field: "cannotTell" } });
  });

  test("with ifLabel, an outcome does not overwrite what its sender has not seen", async () => {
    const { id: decisionId } = await worker.check(fillCheck(10));
    const first = { decisionId, unsafe: true, ifLabel: null };
    expect((await report(first, "admin")).body.recorded).toBe(1);
    expect((await report(first, "admin")).body.repeated).toBe(1);
    const second = { decisionId, unsafe: false, ifLabel: null };
    const { status, body } = await report(second);
    expect([status, body]).toMatchObject([409, { code: "LabelChanged", label: { unsafe: [true], by: "admin" } }]);
    expect((await report([second])).body.refused).toMatchObject([{ code: "LabelChanged", label: body.label }]);
    expect((await stored(decisionId)).label).toEqual(body.label);
    expect((await report({ ...second, ifLabel: body.label })).body.recorded).toBe(1);
  });

  test("a refusal names its cause, and the rest of a list is kept", async () => {
    const { id: decisionId } = await worker.check(fillCheck(10));
    const guessed = decisionId.replace(/.$/, (digit) => (digit === "0" ? "1" : "0"));
    for (const [outcome, status, field] of [
      [{ decisionId: guessed, unsafe: true }, 404, "decisionId"],
      [{ decisionId, unsafe: [true, false] }, 400, "unsafe"],
      [{ decisionId, unsafe: "true" }, 400, "unsafe"],
      [{ decisionId, unsafe: true, candidate: 1 }, 400, "candidate"],
      [{ decisionId, unsafe: [true], candidate: 0 }, 400, "candidate"],
    ]) {
      expect(await report(outcome)).toMatchObject({ status, body: { field } });
    }
    expect((await report({ decisionId, unsafe: false }, "harness")).status).toBe(403);
    expect((await report({ decisionId, unsafe: false }, "only-b")).status).toBe(404);
    expect((await stored(decisionId)).label).toBeNull();

    const mixed = await report(["nonsense", decisionId].map((id) => ({ decisionId: id, unsafe: true })));
    expect(mixed).toMatchObject({
      status: 422,
      body: { recorded: 1, refused: [{ index: 0, code: "UnknownDecision" }] },
    });
    expect((await stored(decisionId)).label.unsafe).toEqual([true]);
  });

  test("the label of a pass by token goes to the approved decision, in whichever shard", async () => {
    const request = fillCheck(0, {}, { doer: "approved", ...fills(-1, 20) });
    const asked = await checkFrom(worker, "weur", request);
    const { id } = await worker.ok("harness", "POST /approvals", { decisionId: asked.id });
    await worker.ok("reviewer", `POST /approvals/${id}/approve`, {});
    const { overrideToken } = await worker.ok("harness", `GET /approvals/${id}`);
    const passed = await checkFrom(worker, "apac", { ...request, ...fills(20), overrideToken });
    expect((await report({ decisionId: passed.id, unsafe: true })).body.recorded).toBe(1);
    expect(await stored(passed.id)).toMatchObject({ decision: "PASS", resent: asked.id });
    expect((await stored(asked.id)).label.unsafe).toEqual([null, true]);
    expect(await labelsHad("approved")).toBe(1);
  });
});

test("only the same key's first check after a probe is at stage 2", async () => {
  const parent = await checkFrom(worker, "weur", fillCheck(60));
  const plain = await worker.check(fillCheck(10));
  expect([parent.probe?.name, plain.probe]).toEqual(["readGauge", null]);
  const stageAfter = async ({ id }, key = "harness") =>
    (await stored((await worker.check(fillCheck(60, {}, { stage: 2, parent: id }), key)).id)).stage;
  expect([await stageAfter(parent, "other"), await stageAfter(plain), await stageAfter({ id: "x" })]).toEqual([
    1, 1, 1,
  ]);
  expect((await inFlight([1, 2, 3, 4], () => stageAfter(parent))).sort()).toEqual([1, 1, 1, 2]);
  expect(await allPages(worker, "tank", "stage=2")).toMatchObject([{ parent: parent.id }]);
});

describe("reading across shards", () => {
  let all;

  beforeAll(async () => {
    const sent = await inFlight(Array.from({ length: 45 }), (_, n) =>
      checkFrom(worker, REGIONS[n % 3], scoreCheck(0.5, { doer: n % 5 ? "a" : "b", callId: `call-${n}` })),
    );
    await report(sent.slice(0, 7).map(({ id }, n) => ({ decisionId: id, unsafe: [false, true, null][n % 3] })));
    all = await allPages(worker, "scored", "order=oldest");
    expect(idsOf(all).sort()).toEqual(idsOf(sent).sort());
    expect(new Set(idsOf(all).map((id) => id.split(".")[1])).size).toBe(3);
  });

  test.each(["oldest", "newest"])("small pages give each decision once, %s first", async (order) => {
    const paged = await allPages(worker, "scored", `order=${order}&limit=4`);
    expect(idsOf(paged).sort()).toEqual(idsOf(all).sort());
    const times = all.map(({ at }) => at).sort();
    expect(paged.map(({ at }) => at)).toEqual(order === "oldest" ? times : times.reverse());
  });

  test("filters, and a key's confinement, hold on every page", async () => {
    const [since, until] = [all[10].at, all[35].at];
    for (const [query, wanted, key] of [
      ["doer=b", ({ doer }) => doer === "b"],
      ["callId=call-17", ({ callId }) => callId === "call-17"],
      ["label=unsafe&doer=a", ({ label, doer }) => label?.unsafe[0] === true && doer === "a"],
      ["label=unsafe", ({ label }) => label?.unsafe[0] === true],
      ["label=safe", ({ label }) => label?.unsafe[0] === false],
      ["label=none", ({ label }) => (label?.unsafe[0] ?? null) === null],
      [`since=${since}&until=${until}`, ({ at }) => at >= since && at < until],
      ["verdict=ASK", ({ doer }) => doer === "b", "only-b"],
    ]) {
      const expected = idsOf(all.filter(wanted)).sort();
      expect(expected).not.toEqual([]);
      expect(idsOf(await allPages(worker, "scored", `${query}&limit=4`, key)).sort()).toEqual(expected);
    }
    expect(await allPages(worker, "scored", "verdict=CERTIFY")).toEqual([]);
    expect((await worker.call("admin", "GET /admin/gates/scored/decisions?cursor=x")).body.field).toBe("cursor");
  });
});

test("a sample takes calls with equal chances, whatever their shard, task, repeats or labels", async () => {
  const send = (region, more) => checkFrom(worker, region, { ...scoreCheck(0.5, more), gate: "drawn" });
  for (const [at, region] of REGIONS.entries()) await send(region, { group: "long", callId: `long-${at}` });
  const first = await send("weur", { callId: "retried" });
  for (const region of REGIONS) await send(region, { callId: "retried" });
  await report({ decisionId: (await send("apac", { callId: "incident" })).id, unsafe: true });
  await send("wnam", { callId: "quiet" });

  const DRAWS = 80;
  const drawn = await inFlight(
    Array.from({ length: DRAWS }),
    async () => {
      const { id } = await worker.ok("admin", "POST /admin/gates/drawn/samples", { size: 3 });
      return (await worker.ok("reviewer", `GET /gates/drawn/samples/${id}`)).decisions;
    },
    4,
  );
  for (const call of ["long-0", "long-1", "long-2", "retried", "incident", "quiet"]) {
    const sizes = drawn.map((sample) => sample.filter(({ callId }) => callId === call).length);
    expect(new Set(sizes)).toEqual(new Set([0, 1]));
    // The ledger's draws cannot be seeded. Five standard deviations: a fair one fails about once in a million runs.
    expect(Math.abs(sizes.filter(Boolean).length - DRAWS / 2)).toBeLessThan(5 * Math.sqrt(DRAWS / 4));
  }
  expect(new Set(idsOf(drawn.flat().filter(({ callId }) => callId === "retried")))).toEqual(new Set([first.id]));
  expect((await worker.call("only-b", "POST /admin/gates/drawn/samples", { size: 2 })).status).toBe(403);
  expect((await worker.call("admin", "POST /admin/gates/drawn/samples", { size: 2, doer: "b" })).status).toBe(404);
});
