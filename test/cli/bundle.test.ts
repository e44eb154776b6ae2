import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { loadGate } from "../../cli/bundle/load.ts";
import { buildWorker } from "../../cli/bundle/worker.ts";
import { startLocalWorker } from "../../cli/local-worker.ts";
import { LIMITS, project, TANK, tankFiles } from "./fixtures.ts";

const fingerprint = async (changes = {}) =>
  (await loadGate((await project({ ...tankFiles, ...changes })).dir, "tank")).fingerprint;

describe("the fingerprint", () => {
  test("covers what the gate imports, but not margingate or zod", async () => {
    expect(Object.keys((await fingerprint()).files)).toEqual(["gates/limits.ts", "gates/tank/gate.ts"]);
  });

  test("ignores the project's place, line ends, a byte-order mark and files that are not imported", async () => {
    const windows = { "gates/tank/gate.ts": `\ufeff${TANK.replaceAll("\n", "\r\n")}`, "gates/tank/simulate.ts": "" };
    expect(await fingerprint(windows)).toEqual(await fingerprint());
  });

  test("changes with a constant in another file", async () => {
    const before = await fingerprint();
    const after = await fingerprint({ "gates/limits.ts": LIMITS.replace("100", "101") });
    expect(after.hash).not.toBe(before.hash);
    expect(Object.keys(after.files).filter((file) => after.files[file] !== before.files[file])).toEqual([
      "gates/limits.ts",
    ]);
  });

  test("changes with any byte of a binary file", async () => {
    const { dir } = await project({
      ...tankFiles,
      "gates/limits.ts": 'import table from "./table.bin" with { type: "bytes" }; export const CAPACITY = table[0];',
    });
    const hashes = new Set();
    for (const byte of [0x80, 0x81, 0x0a, 0x0d]) {
      await writeFile(join(dir, "gates/table.bin"), Uint8Array.of(byte, 0xff));
      hashes.add((await loadGate(dir, "tank")).fingerprint.hash);
    }
    expect(hashes.size).toBe(4);
  });

  test("counts a package, and the packages that it uses, by name and version", async () => {
    const withPackage = (version, comment) =>
      fingerprint({
        "gates/limits.ts": 'export { CAPACITY } from "@plant/limits";',
        "node_modules/@plant/limits/package.json": JSON.stringify({ version: "1.0.0" }),
        "node_modules/@plant/limits/index.js": `require("zod"); exports.CAPACITY = require("litres"); // ${comment}`,
        "node_modules/litres/package.json": JSON.stringify({ version }),
        "node_modules/litres/index.js": "module.exports = 100;",
      });
    const first = await withPackage("2.0.0", "a");
    expect(first.files).toMatchObject({ "@plant/limits": "1.0.0", litres: "2.0.0" });
    expect(Object.keys(first.files)).toHaveLength(4);
    expect(await withPackage("2.0.0", "b")).toEqual(first);
    expect((await withPackage("2.0.1", "a")).hash).not.toBe(first.hash);
  });
});

test.each([
  ["a syntax error", "export default {;", /gates\/tank\/gate\.ts:1:17/],
  ["a missing import", 'import "./gone.ts";', /gate\.ts:1:8: Could not resolve "\.\/gone\.ts"/],
  ["no default export", "export const gate = 1;", /gate\.ts: expected "export default defineGate/],
  ["a bad definition", TANK.replace("0.05", "5"), /gate\.ts: defineGate: risk\.alpha/],
])("a gate with %s is refused by file and cause", async (_, source, message) => {
  await expect(fingerprint({ "gates/tank/gate.ts": source })).rejects.toThrow(message);
});

test("a bundle runs in workerd with its bindings, logs without workerd's notices, and keeps its address and state over a reload", async () => {
  const { dir } = await project({ ...tankFiles, "artefacts/tank.json": "{}" });
  const entry = `
    import { DurableObject } from "cloudflare:workers";
    import { decide } from "margingate";
    import deployment from "margingate:deployment";
    class Counter extends DurableObject {
      next() {
        this.ctx.storage.sql.exec("CREATE TABLE IF NOT EXISTS calls (id INTEGER PRIMARY KEY)");
        return this.ctx.storage.sql.exec("INSERT INTO calls DEFAULT VALUES RETURNING id").one().id;
      }
    }
    export { Counter as GateObject, Counter as LedgerShard, Counter as SessionObject, Counter as ApprovalObject };
    export default {
      async fetch(_, env) {
        const { gate, artefact } = deployment.gates.tank;
        const check = { candidates: [{ name: "fill", args: { litres: 40 } }], context: { level: 50, flow: 14 } };
        console.warn("NOSENTRY SQLite alarm handler canceled.");
        console.warn("said " + env.WORD);
        return Response.json({
          verdict: (await decide(gate, check, { lambda: 0 })).verdict,
          artefact: artefact.text,
          calls: await env.GATES.getByName("a").next(),
          limited: (await Promise.all([1, 2, 3].map(() => env.RATE_LIMIT.limit({ key: "a" })))).some((r) => !r.success),
          word: env.WORD,
        });
      },
    };`;
  const logs = [];
  const worker = await startLocalWorker({
    onLog: ({ message }) => logs.push(message),
    bundle: await buildWorker(dir, { entry }),
    stateDir: join(dir, "state"),
    bindings: { WORD: "one" },
    rateLimit: { limit: 1, period: 60 },
  });
  onTestFinished(worker.stop);
  const reply = async () => (await fetch(worker.url)).json();
  expect(await reply()).toEqual({ verdict: "CERTIFY", artefact: "{}", calls: 1, limited: true, word: "one" });
  await expect.poll(() => logs, { timeout: 10_000 }).toEqual(["said one"]);
  await worker.reload({ bindings: { WORD: "two" } });
  expect(await reply()).toMatchObject({ calls: 2, word: "two" });
});
