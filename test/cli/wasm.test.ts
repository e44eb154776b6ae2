import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { loadAnyGate } from "../../cli/bundle/load.ts";
import { checkout, makeProject } from "../../testkit/project.ts";
import { eventually } from "../../testkit/worker.ts";
import { KEYRING, serving } from "../serve/support.ts";

/** A module whose function `f` gives this number, which is below 64. */
const wasmOf = (value) =>
  Buffer.from(
    `0061736d010000000105016000017f03020100070501016600000a0601040041${value.toString(16).padStart(2, "0")}0b`,
    "hex",
  );

const IMPORT = `import model from "./model.wasm";
const { f } = new WebAssembly.Instance(model).exports;`;
const checkOf = (gate, litres) => ({ gate, candidates: [{ name: "fill", args: { litres } }] });

let project;
beforeAll(async () => {
  const build = `'"${process.execPath}" "${join(checkout, "dist/cli/main.js")}" build'`;
  project = await makeProject({
    ...KEYRING,
    "wrangler.toml": readFileSync(join(checkout, "wrangler.toml"), "utf8").replace(/"npx .*"/, build),
    "gates/tank/model.wasm": wasmOf(10),
    "gates/tank/gate.ts": `import { defineGate, upper } from "margingate";
      ${IMPORT}
      export default defineGate({
        model: { version: "1", predict: ({ args }) => ({ level: f() + args.litres }) },
        spec: [upper("level", 50)],
        risk: { alpha: 0.1 },
      });`,
    "gates/tank/simulate.ts": `${IMPORT}
      export function* episodes() {
        for (let litres = 0; litres < 100; litres++) {
          yield { candidates: [{ name: "fill", args: { litres } }], unsafe: [f() + litres > 50] };
        }
      }`,
    "gates/tank/cases.jsonl": JSON.stringify({
      name: "small",
      check: checkOf("tank", 5),
      expect: { decision: "PASS" },
    }),
    // It has the same name as the other gate's.
    "gates/desk/model.wasm": wasmOf(1),
    "gates/desk/gate.ts": `import { defineRuleGate } from "margingate";
      ${IMPORT}
      export default defineRuleGate({ rules: [{ name: "odd", verdict: "REJECT", message: "", fires: () => f() % 2 === 1 }] });`,
  });
  const { stdout: input } = await project.run(["simulate", "tank"]);
  expect(await project.run(["calibrate", "tank", "-"], { input })).toMatchObject({ code: 0 });
});
afterAll(() => project?.remove());

test("a gate that imports WebAssembly is tested, and deployed with it", { tags: ["long"] }, async () => {
  expect(await project.run(["test", "tank"])).toMatchObject({ code: 0 });
  const wrangler = [join(checkout, "node_modules/wrangler/bin/wrangler.js"), "deploy", "--dry-run", "--outdir", "out"];
  expect(spawnSync(process.execPath, wrangler, { cwd: project.dir }).status).toBe(0);
  expect(readdirSync(join(project.dir, "out")).filter((file) => /model.*\.wasm$/.test(file))).toHaveLength(2);
});

test.each(["serve", "dev"])("%s runs each gate's own module", async (command) => {
  const { check } = await serving(project, { command });
  expect(await check(checkOf("tank", 39))).toMatchObject({ decision: "PASS", status: "VALID" });
  expect((await check(checkOf("tank", 41))).decision).not.toBe("PASS");
  expect((await check(checkOf("desk", 0))).reasonCode).toBe("RULE_REJECT");
  if (command !== "dev") return;
  project.write("gates/desk/model.wasm", wasmOf(2));
  await eventually(async () => (await check(checkOf("desk", 0)).catch(() => ({}))).decision === "PASS");
  expect(readdirSync(join(project.dir, ".margingate")).filter((file) => file.endsWith(".wasm"))).toHaveLength(3);
});

test("the fingerprint tells apart modules whose bytes would be the same line end in a text", async () => {
  const hashes = new Set();
  for (const value of [0x0a, 0x0d]) {
    project.write("gates/desk/model.wasm", wasmOf(value));
    hashes.add((await loadAnyGate(project.dir, "desk")).fingerprint.files["gates/desk/model.wasm"]);
  }
  expect(hashes.size).toBe(2);
});
