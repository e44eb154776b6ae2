import { expect, test } from "vitest";
import { areMostlyNew, EpisodeHashes } from "../../core/artefact/episode-hashes.ts";
import { scoreEpisodes } from "../support/gates.ts";

async function hashesOf(episodes) {
  const hashes = new EpisodeHashes();
  for await (const _ of hashes.record({ mode: "policy" }, episodes));
  return hashes.of("default");
}

const isNew = async (now, before) => areMostlyNew(await hashesOf(now), await hashesOf(before));

test.each([100, 5000])("episodes are new if at least half were not among the %i before", async (count) => {
  const [old, fresh] = [scoreEpisodes(count, 1), scoreEpisodes(count, 2)];
  const mixed = (share) => [...old.slice(share * count), ...fresh.slice(0, share * count)];
  for (const now of [old.toReversed(), old.slice(0, 20), mixed(0.4)]) expect(await isNew(now, old)).toBe(false);
  for (const now of [fresh, fresh.slice(0, 50), mixed(0.6)]) expect(await isNew(now, old)).toBe(true);
});

test("the ledger's episodes are recognised by id, whatever evidence adds to them", async () => {
  const ledger = (first, context) => [0, 1, 2].map((at) => ({ id: `d${first + at}`, at: "noon", context }));
  expect(await isNew(ledger(0, { judge: 1 }), ledger(0, {}))).toBe(false);
  expect(await isNew(ledger(3, {}), ledger(0, {}))).toBe(true);
});

test("equal episodes count separately, and unknown episodes are never new", async () => {
  const copies = (count) => Array(count).fill(scoreEpisodes(1)[0]);
  expect([await isNew(copies(12), copies(10)), await isNew(copies(30), copies(10))]).toEqual([false, true]);
  expect([await isNew([], copies(10)), await isNew(copies(10), [])]).toEqual([false, false]);
});
