/** @module-tag long */
import { spawnSync } from "node:child_process";
import {
  appendFileSync,
  cpSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { checkout, makeProject } from "../../testkit/project.ts";
import { csv, scoreGate } from "../cli/fixtures.ts";

const FOLDERS = [
  "assembly",
  "core",
  "coding",
  "client",
  "cli",
  "hosts",
  "worker",
  "web",
  "loaders",
  "tools/build",
  "test/support",
  "dist",
];
const FILES = ["asconfig.json", "package.json", "package-lock.json", "tsconfig.json", "tsconfig.build.json"];

let project, copy;
beforeAll(async () => {
  project = await makeProject({ "gates/calls/gate.ts": scoreGate(), "calls.csv": csv() });
  copy = join(project.dir, "copy");
  for (const path of [...FOLDERS, ...FILES]) cpSync(join(checkout, path), join(copy, path), { recursive: true });
  symlinkSync(join(checkout, "node_modules"), join(copy, "node_modules"), "junction");
});
afterAll(() => project.remove());

function node(...args) {
  const { status, stderr } = spawnSync(process.execPath, args, { cwd: project.dir, encoding: "utf8" });
  return { status, stderr };
}

const USES = {
  library: () => node("copy/dist/core/index.js"),
  source: (...args) => node("copy/cli/main.ts", ...args),
  built: (...args) => node("copy/dist/cli/main.js", ...args),
  tests: () => node("--eval", 'import("./copy/test/support/fresh-build.ts").then(({ setup }) => setup())'),
};
const CALIBRATE = ["calibrate", "calls", "calls.csv"];

const refusal = (file) => ({
  status: 1,
  stderr: expect.stringContaining(`${file} has changed since. Run "npm run build" in ${copy}.`),
});

/** Until the test ends. The file keeps its time, as after some ways of copying. */
function edit(file, added = "\n") {
  const path = join(copy, file);
  const [original, { atime, mtime }] = [readFileSync(path), statSync(path)];
  onTestFinished(() => writeFileSync(path, original));
  appendFileSync(path, added);
  utimesSync(path, atime, mtime);
}

test("a newer time and an editor's own files do not make a build stale", () => {
  const later = new Date(Date.now() + 60_000);
  utimesSync(join(copy, "assembly/index.ts"), later, later);
  project.write("copy/assembly/.index.ts.swp", "");
  expect([USES.built(...CALIBRATE), USES.tests()]).toMatchObject([{ status: 0 }, { status: 0 }]);
});

test("nothing runs a kernel that was built from other sources", () => {
  edit("assembly/index.ts");
  const outcomes = [USES.library(), USES.source(...CALIBRATE), USES.built(...CALIBRATE), USES.tests()];
  expect(outcomes).toEqual(outcomes.map(() => refusal("assembly/index.ts")));
});

test.each(["asconfig.json", "dist/margingate.wasm"])("the kernel is stale once %s changes", (file) => {
  edit(file);
  expect(USES.library()).toEqual(refusal(file));
});

test("a source that is added or removed counts as changed", () => {
  const [kept, added] = [join(copy, "assembly/index.ts"), join(copy, "assembly/added.ts")];
  cpSync(kept, added);
  expect(USES.library()).toEqual(refusal("assembly/added.ts"));
  rmSync(added);
  edit("assembly/index.ts");
  rmSync(kept);
  expect(USES.library()).toEqual(refusal("assembly/index.ts"));
});

test.each([
  ["worker/index.ts", ["build"]],
  ["web/console/main.tsx", ["build"]],
  ["web/report/report.css", ["report", "calls"]],
])("no old worker or page is used once %s changes", (file, args) => {
  edit(file);
  expect(USES.source(...CALIBRATE).status).toBe(0);
  const outcomes = [USES.source(...args), USES.built(...args), USES.tests()];
  expect(outcomes).toEqual(outcomes.map(() => refusal(file)));
});

test("a build that did not finish is refused", () => {
  edit("dist/stamp.json");
  rmSync(join(copy, "dist/stamp.json"));
  expect(USES.library()).toEqual({ status: 1, stderr: expect.stringContaining('is not built. Run "npm run build"') });
});
