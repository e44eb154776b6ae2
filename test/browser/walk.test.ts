import { expect, test, vi } from "vitest";
import { GateError } from "../../client/index.ts";
import { LabelStore } from "../../web/console/labels/store.ts";
import { Walk } from "../../web/console/review/walk.ts";

// A review's state, with no browser: what needs pages and replies to come at chosen moments.

const recordOf = (id, label = null) => ({ id, candidates: 1, stage: 1, label });
const REPORTED = { unsafe: [true], by: "harness", at: "2026-12-01T00:00:00Z" };
const RECORDED = { recorded: 1, repeated: 0, refused: [] };

/** Pages of two. Each read waits in `reads` for the test to settle it. */
function walkOf(records, send = async () => RECORDED) {
  const reads = [];
  const labels = new LabelStore("me", send);
  const own = { get: () => undefined, replaceable: () => undefined, set() {}, hasAnswered: () => false };
  const readPage = (offset) =>
    new Promise((resolve, fail) => {
      const next = offset + 2 < records.length ? offset + 2 : null;
      const give = () =>
        resolve({ decisions: records.slice(offset, offset + 2), pruned: [], count: records.length, next });
      reads.push({ give, fail });
    });
  const walk = new Walk({ labels, own, readPage });
  async function nextRead(how, error = undefined) {
    reads.shift()[how](error);
    await new Promise(setImmediate);
  }
  return { walk, labels, nextRead };
}

test("while a page is awaited no key answers, k goes back, and the page then moves nobody", async () => {
  const send = vi.fn(async () => RECORDED);
  const { walk, nextRead } = walkOf([recordOf("a"), recordOf("b", REPORTED), recordOf("c")], send);
  walk.start();
  await nextRead("give");
  walk.answer(false);
  walk.answer(true);
  expect([walk.record, walk.isAtEnd]).toEqual([undefined, false]);
  walk.back();
  await nextRead("give");
  expect(walk.record.id).toBe("a");
  walk.skip();
  expect(walk.record.id).toBe("c");
  expect(send.mock.calls).toEqual([[{ decisionId: "a", candidate: 0, unsafe: false, ifLabel: null }]]);
});

test("it reads past pages that are labelled, and goes on after one that failed", async () => {
  const { walk, nextRead } = walkOf([..."abcde"].map((id) => recordOf(id, id === "e" ? null : REPORTED)));
  walk.start();
  await nextRead("give");
  await nextRead("fail", new Error("down"));
  expect([walk.record, walk.error.message]).toEqual([undefined, "down"]);
  void walk.readMore();
  await nextRead("give");
  await nextRead("give");
  expect([walk.record.id, walk.position, walk.error]).toEqual(["e", 4, undefined]);
});

test("a read that left before a save does not undo it, and a refusal does not hold up the next answer", async () => {
  const gone = new GateError("UnknownDecision", "the ledger has no such decision", { status: 404 });
  const { labels } = walkOf([], async ({ decisionId }) => (decisionId === "pruned" ? Promise.reject(gone) : RECORDED));
  const records = [recordOf("pruned"), recordOf("kept")];
  const askedAt = performance.now();
  for (const record of records) labels.save({ record, question: 0, answer: true, replaces: undefined });
  await vi.waitUntil(() => labels.unsaved.length === 0);
  labels.read(records, askedAt);
  expect(records.map((record) => labels.label(record)?.unsafe)).toEqual([undefined, [true]]);
  expect(labels.refused).toMatchObject([{ record: { id: "pruned" }, error: gone }]);
});

test("a conflict is not offered over an answer that the reviewer has changed since", async () => {
  const changed = new GateError("LabelChanged", "changed", { status: 409, body: { label: REPORTED } });
  const send = vi
    .fn()
    .mockRejectedValueOnce(changed)
    .mockReturnValue(new Promise(() => {}));
  const { labels } = walkOf([], send);
  const record = recordOf("a");
  labels.save({ record, question: 0, answer: false, replaces: undefined });
  labels.save({ record, question: 0, answer: true, replaces: false });
  await vi.waitUntil(() => send.mock.calls.length === 2);
  expect(labels.refused).toEqual([]);
});
