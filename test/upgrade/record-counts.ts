import { globSync, mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { brotliCompressSync } from "node:zlib";

// Records the budgets and attempts that a released version stores, for counts.test.ts.
// usage: node test/upgrade/record-counts.ts PATH_TO_A_BUILT_CHECKOUT_OF_THE_RELEASE COMMIT

const [release, commit] = process.argv.slice(2);
const fromRelease = (path) => import(pathToFileURL(join(resolve(release), path)).href);
const { deployProject } = await fromRelease("testkit/worker.ts");
const { DAY, gateFiles, payCheck, paySource } = await fromRelease("testkit/controls/gates.ts");

const budgets = ["gate", "group"].map(
  (per) => `{ name: "${per}", per: "${per}", limit: 100, windowMs: ${DAY}, amount: dollars }`,
);
const worker = await deployProject(gateFiles({ pay: paySource(`attempts: 2, budgets: [${budgets}]`) }));
await worker.ok("admin", "PUT /admin/gates/pay/budgets/gate", { limit: 150, reason: "a sale" });
const pay = (dollars, group) => worker.check(payCheck("pay", dollars, "pot", { group }));
await pay(60.5, "spent");
for (const group of ["tried once", "tried twice", "tried twice"]) await pay(2000, group);
// It stops before these takes are settled.
await worker.local.stop();

const { dir } = worker.project;
const paths = globSync(["gates/**", "state/**"], { cwd: dir }).filter(
  (path) => statSync(join(dir, path)).isFile() && !path.endsWith("-shm"),
);
const files = Object.fromEntries(paths.map((path) => [path, readFileSync(join(dir, path), "base64")]));
worker.project.remove();
mkdirSync(new URL("counts", import.meta.url), { recursive: true });
const recording = JSON.stringify({ version: 1, files, at: Date.now() });
writeFileSync(new URL(`counts/${commit}.json.br`, import.meta.url), brotliCompressSync(recording));
