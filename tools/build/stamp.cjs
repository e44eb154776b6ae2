// Records what dist/ was built from. It is CommonJS so that the kernel's loader can call it on Node 20 with no await.
const { createHash } = require("node:crypto");
const { existsSync, readdirSync, readFileSync, statSync, writeFileSync } = require("node:fs");
const { join, resolve } = require("node:path");

const root = resolve(__dirname, "../..");
const STAMP = join(root, "dist/stamp.json");
const WASM = "dist/margingate.wasm";

const KERNEL = ["assembly", "asconfig.json"];
const CODE = [
  "core",
  "coding",
  "client",
  "cli",
  "hosts",
  "worker",
  "web",
  "tools/build",
  "package.json",
  "package-lock.json",
];
const SETTINGS = ["tsconfig.json", "tsconfig.build.json"];
const PARTS = { kernel: [...KERNEL, WASM], all: [...KERNEL, WASM, ...CODE, ...SETTINGS] };
/** Not what an editor leaves lying about. */
const SOURCE = /^[^.].*\.(tsx?|c?js|css|json)$/;

function filesUnder(path) {
  const found = statSync(join(root, path), { throwIfNoEntry: false });
  if (!found?.isDirectory()) return found ? [path] : [];
  return readdirSync(join(root, path), { withFileTypes: true })
    .filter((entry) => entry.isDirectory() || SOURCE.test(entry.name))
    .flatMap((entry) => filesUnder(`${path}/${entry.name}`));
}

function hashesOf(paths) {
  const hashOf = (file) =>
    createHash("sha256")
      .update(readFileSync(join(root, file)))
      .digest("base64");
  return Object.fromEntries(paths.flatMap(filesUnder).map((file) => [file, hashOf(file)]));
}

/** The sources are hashed first, so that one edited during the build counts as changed. */
exports.withStamp = async (build) => {
  const sources = hashesOf(PARTS.all);
  await build();
  writeFileSync(STAMP, JSON.stringify({ ...sources, ...hashesOf([WASM]) }));
};

exports.requireFresh = (part) => {
  const advice = `Run "npm run build" in ${root}.`;
  if (!existsSync(STAMP)) throw new Error(`margingate is not built. ${advice}`);
  const built = JSON.parse(readFileSync(STAMP, "utf8"));
  const now = hashesOf(PARTS[part]);
  const isInPart = (file) => PARTS[part].some((path) => `${file}/`.startsWith(`${path}/`));
  const changed = Object.keys({ ...now, ...built }).find((file) => isInPart(file) && built[file] !== now[file]);
  if (changed) throw new Error(`margingate's build is stale: ${changed} has changed since. ${advice}`);
};
