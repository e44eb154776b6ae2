import { createHash } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { appendFile, readFile, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { z } from "zod";
import { manifest, packageRoot } from "../package.ts";
import { readJson, readText, replaceFile } from "./files.ts";
import { withProjectLock } from "./lock.ts";
import { simulatedLines } from "./simulator.ts";

export const STARTER_GATE = "tank";
export const STARTER_EPISODES = `gates/${STARTER_GATE}/episodes.jsonl`;

/** The files in each template's gate folder. A template has the same name as its gate. */
const TEMPLATES = {
  [STARTER_GATE]: ["gate.ts", "simulate.ts", "request.json", "cases.jsonl"],
  coding: ["gate.ts", "cases.jsonl"],
};
export type Template = keyof typeof TEMPLATES;
export const TEMPLATE_NAMES = Object.keys(TEMPLATES);

const copiedFor = (template: Template) => [
  ...TEMPLATES[template].map((file) => `gates/${template}/${file}`),
  "artefacts/README.md",
];
const IGNORED = ["node_modules", ".margingate", ".wrangler", ".dev.vars", ".dev.vars.*", "*-report.html"];

/** The placeholder test script that `npm init` writes. */
const NO_TEST = /no test specified/;

const entries = z.record(z.string(), z.string()).optional();
const packageSchema = z.looseObject({
  type: z.string().optional(),
  scripts: entries,
  dependencies: entries,
  devDependencies: entries,
  optionalDependencies: entries,
});
const lockSchema = z.object({ packages: z.record(z.string(), z.object({ resolved: z.string().optional() })) });

export function tooOldForWrangler(nodeVersion: string): boolean {
  const [major = 0, minor = 0] = nodeVersion.split(".").map(Number);
  return major < 22 || (major === 22 && minor < 19);
}

/** Where this copy came from, so that the new project installs the same one. */
async function ownSource(): Promise<string> {
  const modules = dirname(packageRoot);
  if (basename(modules) !== "node_modules") return `file:${packageRoot}`;
  const lock = await readJson(join(modules, ".package-lock.json"), lockSchema);
  const resolved = lock?.packages[`node_modules/${basename(packageRoot)}`]?.resolved;
  if (resolved?.startsWith("file:")) return `file:${resolve(modules, "..", resolved.slice("file:".length))}`;
  const fromRegistry = !resolved || resolved.includes("/margingate/-/");
  return fromRegistry ? `^${manifest.version}` : resolved;
}

export interface ScaffoldOptions {
  /** The version or path of the `margingate` dependency in package.json. */
  source?: string;
  pinNode: boolean;
  template?: Template;
}

/** Whether any file in `dir` would be read differently under `"type": "module"`. */
function containsScripts(dir: string): boolean {
  if (!existsSync(dir)) return false;
  return readdirSync(dir, { withFileTypes: true }).some((entry) => {
    if (!entry.isDirectory()) return /\.[jt]sx?$/.test(entry.name);
    return ![...IGNORED, ".git"].includes(entry.name) && containsScripts(join(dir, entry.name));
  });
}

export interface Scaffolded {
  files: string[];
  /** The npm script that checks the gates; null if the project already used both possible names. */
  testScript: string | null;
}

/** Adds to a package.json that is there already, and changes nothing that its owner wrote. */
async function packageJson(
  dir: string,
  name: string,
  tsconfig: string,
  { source, pinNode }: ScaffoldOptions,
): Promise<{ text: string } & Pick<Scaffolded, "testScript">> {
  const given = (await readJson(join(dir, "package.json"), packageSchema)) ?? { name, private: true };
  const scripts = { dev: "margingate dev", deploy: 'wrangler deploy --env=""', ...given.scripts } as Record<
    string,
    string
  >;
  const testScript = ["test", "test:gates"].find((each) => !scripts[each] || NO_TEST.test(scripts[each])) ?? null;
  if (testScript) scripts[testScript] = `tsc -p ${tsconfig} && margingate test`;
  const listed = { ...given.dependencies, ...given.devDependencies, ...given.optionalDependencies };
  const unlisted = (wanted: Record<string, string | undefined> = {}) =>
    Object.fromEntries(Object.entries(wanted).filter(([dependency]) => !Object.hasOwn(listed, dependency)));
  const { miniflare, workerd, wrangler, typescript, "@types/node": nodeTypes } = manifest.devDependencies;
  const margingate = source ?? (await ownSource());
  const node = await readJson(join(packageRoot, "tools/node/package.json"), packageSchema);
  // npm asks about each install script. None is needed: the binaries come in packages, and a tarball is prebuilt.
  const scripted = ["esbuild", "workerd", ...(margingate.endsWith(".tgz") ? [margingate] : [])];
  const merged = {
    ...given,
    type: given.type ?? (given.bin || containsScripts(dir) ? undefined : "module"),
    scripts,
    dependencies: { ...given.dependencies, ...unlisted({ margingate, workerd, zod: manifest.dependencies.zod }) },
    devDependencies: {
      ...given.devDependencies,
      ...unlisted({ "@types/node": nodeTypes, miniflare, typescript, wrangler }),
    },
    allowScripts: given.allowScripts ?? Object.fromEntries(scripted.map((name) => [name, false])),
    // npm installs the Node binary for this platform, and npm scripts and npx then use it.
    ...(pinNode && {
      optionalDependencies: { ...given.optionalDependencies, ...unlisted(node?.optionalDependencies) },
    }),
  };
  return { text: `${JSON.stringify(merged, null, 2)}\n`, testScript };
}

/** A Cloudflare worker's name may contain only lower-case letters, digits and inner dashes. */
function workerName(dir: string): string {
  const dashed = basename(dir)
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-");
  return dashed.slice(0, 54).replace(/^-|-$/g, "") || "margingate";
}

/** Rate limiters with the same id share counters across an account, so the id comes from the worker's unique name. */
const limiterId = (name: string) => 1 + (createHash("sha256").update(name).digest().readUInt32BE() >>> 2);

async function wranglerToml(name: string): Promise<string> {
  // The top level's limiter comes first. Wrangler names an environment's worker NAME-ENV.
  const workers = [name, `${name}-staging`];
  return (await readFile(join(packageRoot, "wrangler.toml"), "utf8"))
    .replace('name = "margingate"', `name = "${name}"`)
    .replace(/namespace_id = "\d+"/g, () => `namespace_id = "${limiterId(workers.shift() ?? name)}"`);
}

/** The files that a new project gets. Throws if one is there already. */
function newFiles(dir: string, template: Template = STARTER_GATE): { created: string[]; tsconfig: string } {
  // An existing tsconfig.json may exclude the gates or emit files, so the gates then get their own.
  const tsconfig = existsSync(join(dir, "tsconfig.json")) ? "tsconfig.gates.json" : "tsconfig.json";
  const created = [
    ...copiedFor(template),
    ...(template === STARTER_GATE ? [STARTER_EPISODES] : []),
    "wrangler.toml",
    tsconfig,
  ];
  const taken = created.filter((file) => existsSync(join(dir, file)));
  if (taken.length > 0)
    throw new Error(
      `${dir} already has ${taken.join(", ")}. Nothing was changed. Move those files away, or choose another folder.`,
    );
  return { created, tsconfig };
}

async function writeProject(dir: string, options: ScaffoldOptions): Promise<Scaffolded> {
  const { template = STARTER_GATE } = options;
  const { created, tsconfig } = newFiles(dir, template);
  const name = workerName(dir);
  const { text, testScript } = await packageJson(dir, name, tsconfig, options);
  await replaceFile(join(dir, "package.json"), text);
  await replaceFile(join(dir, tsconfig), await readFile(join(packageRoot, "template/tsconfig.template.json")));
  await replaceFile(join(dir, "wrangler.toml"), await wranglerToml(name));
  for (const file of copiedFor(template))
    await replaceFile(join(dir, file), await readFile(join(packageRoot, "template", file)));
  if (template === STARTER_GATE) await writeFile(join(dir, STARTER_EPISODES), simulatedLines(dir, STARTER_GATE));

  const ignored = (await readText(join(dir, ".gitignore"))) ?? "";
  const patterns = IGNORED.filter((pattern) => !ignored.split(/\r?\n/).includes(pattern));
  await appendFile(join(dir, ".gitignore"), [...(/[^\n]$/.test(ignored) ? [""] : []), ...patterns, ""].join("\n"));
  return { files: [...created, "package.json", ".gitignore"], testScript };
}

/** Writes a new project into an absolute `dir`. */
export async function scaffold(dir: string, options: ScaffoldOptions): Promise<Scaffolded> {
  // Check before locking, so that a refused folder is left untouched.
  newFiles(dir, options.template);
  return withProjectLock(dir, () => writeProject(dir, options));
}
