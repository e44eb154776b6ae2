import { afterAll, beforeAll, expect, test } from "vitest";
import { entryHash } from "../../core/ledger/entries.ts";
import { scoreCheck, scoreSource } from "../../testkit/gates.ts";
import { checkFrom, command, shardStorage } from "../../testkit/ledger.ts";
import { deployScored } from "../../testkit/operations/rig.ts";

const ENTRIES = 6;

async function rehash(storage, from, to) {
  const entries = await storage.exec("SELECT * FROM entries ORDER BY seq");
  for (const entry of entries.slice(from - 1, to)) {
    entry.hash = entryHash(entries[entry.seq - 2].hash, entry);
    await storage.exec("UPDATE entries SET hash = ? WHERE seq = ?", entry.hash, entry.seq);
  }
}

const EDIT = `UPDATE entries SET body = replace(body, '"ASK"', '"PASS"') WHERE seq = 3`;

// Each region's shard is spoilt in its own way.
const TAMPERING = {
  enam: () => {},
  wnam: (storage) => storage.exec(EDIT),
  sam: (storage) => storage.exec("DELETE FROM entries WHERE seq = 1"),
  weur: (storage) => storage.exec("DELETE FROM entries WHERE seq IN (3, 4)"),
  eeur: (storage) => storage.exec("DELETE FROM entries WHERE seq > 4"),
  apac: (storage) => storage.exec("DELETE FROM entries"),
  oc: (storage) => storage.exec(EDIT).then(() => rehash(storage, 3, 3)),
  afr: (storage) => storage.exec(EDIT).then(() => rehash(storage, 3, ENTRIES)),
  me: (storage) => storage.exec("UPDATE entries SET head = 'null', at = at + 1 WHERE seq = 2"),
};
const REGIONS = Object.keys(TAMPERING);

let worker;
const ids = {};

async function verify() {
  const { code, stdout } = await command(worker, "ledger verify scored --json");
  const { shards } = JSON.parse(stdout);
  const brief = ({ kind, from, to }) => `${kind} ${from}-${to}`;
  return {
    code,
    faults: Object.fromEntries(shards.map(({ shard, faults }) => [shard.slice(0, -2), faults.map(brief)])),
  };
}

beforeAll(async () => {
  worker = await deployScored([], { files: { "gates/scored/gate.ts": scoreSource() }, inspectObjects: true });
  // A restart sets the clock right, so the shards are then at rest. One in use would report a break by itself.
  await worker.advanceClock(-600_000);
  await Promise.all(
    REGIONS.map(async (region) => {
      ids[region] = [];
      while (ids[region].length < ENTRIES) ids[region].push((await checkFrom(worker, region, scoreCheck(0.5))).id);
    }),
  );
});
afterAll(() => worker.stop());

test("an untouched ledger verifies, up to its newest entry", async () => {
  const { code, stdout } = await command(worker, "ledger verify scored");
  expect(code).toBe(0);
  expect(stdout.match(/: 6 entries checked, head 6 [0-9a-f]{64}$/gm)).toHaveLength(REGIONS.length);
});

const FOUND = {
  enam: [],
  wnam: ["edited 3-3"],
  sam: ["deleted 1-1"],
  weur: ["deleted 3-4"],
  eeur: ["cut-off 5-6"],
  apac: ["cut-off 1-6"],
  oc: ["edited 4-4"],
  afr: ["rewritten 1-6"],
  me: ["edited 2-2"],
};

test("each edit, deletion and cut is named", async () => {
  for (const region of REGIONS) await TAMPERING[region](await shardStorage(worker, "scored", `${region}-0`));
  await worker.restart();
  expect(await verify()).toEqual({ code: 1, faults: FOUND });
  const { stdout } = await command(worker, "ledger verify scored");
  expect(stdout).toContain(`wnam-0: entry 3 (decision ${ids.wnam[2]}) was edited`);
  expect(stdout).toContain("weur-0: entries 3 to 4 were deleted");
  expect(stdout).toContain("eeur-0: entries 5 to 6 were cut off the end");
  expect(stdout).toContain("does NOT verify: 8 faults");
});

test("further checks hide none of it", async () => {
  for (const region of [...REGIONS, ...REGIONS]) {
    expect((await checkFrom(worker, region, scoreCheck(0.5))).reasonCode).toBe("CALIBRATION_VOID");
  }
  const faults = { ...FOUND, eeur: ["deleted 5-6"], apac: ["deleted 1-6"], afr: ["break 6-6"] };
  expect(await verify()).toEqual({ code: 1, faults });
});
