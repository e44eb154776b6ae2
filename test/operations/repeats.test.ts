import { afterAll, beforeAll, expect, test } from "vitest";
import { scoreSource } from "../../testkit/gates.ts";
import { deployProject } from "../../testkit/worker.ts";

// Filling the window through /check would take 50,000 checks, so this feeds it in an object of its own.
const ENTRY = `
import { DurableObject } from "cloudflare:workers";
import { Repeats } from "./node_modules/margingate/worker/objects/gate/repeats.ts";
import { GATE_MIGRATIONS } from "./node_modules/margingate/worker/objects/gate/schema.ts";
import { Database } from "./node_modules/margingate/worker/storage/database.ts";
export { ApprovalObject, LedgerShard, SessionObject } from "margingate/worker/objects";

export class GateObject extends DurableObject {
  feed({ from, to, migrations }) {
    const db = new Database(this.ctx.storage, GATE_MIGRATIONS.slice(0, migrations));
    const repeats = new Repeats(db);
    let fresh = 0;
    for (let mark = from; mark < to; mark++) fresh += repeats.isNew(String(mark));
    repeats.save();
    return { fresh, pages: db.all("SELECT page FROM repeats").length };
  }
}

export default {
  fetch: async (request, env) =>
    Response.json(await env.GATES.getByName("one").feed(await request.json()).catch((error) => error.message)),
};`;
let worker;

beforeAll(async () => {
  worker = await deployProject({ "gates/scored/gate.ts": scoreSource() }, { entry: ENTRY });
});
afterAll(() => worker?.stop());

const feed = (from, to, migrations = undefined) => worker.ok(null, "POST /", { from, to, migrations });

test("state survives a migration, and older code then refuses it", async () => {
  expect(await feed(0, 700, 1)).toEqual({ fresh: 700, pages: 2 });
  expect(await feed(0, 700)).toEqual({ fresh: 0, pages: 2 });
  expect(await feed(0, 700, 1)).toMatch(/this code knows only 1/);
});

test("the window of repeats keeps the newest 100,000 marks and no more", async () => {
  for (let from = 700; from < 100_700; from += 50_000) await feed(from, from + 50_000);
  expect(await feed(1000, 2000)).toEqual({ fresh: 0, pages: 200 });
  expect(await feed(100_000, 100_700)).toEqual({ fresh: 0, pages: 200 });
  expect(await feed(0, 100)).toEqual({ fresh: 100, pages: 200 });
});
