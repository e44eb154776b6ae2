import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { basename, dirname, join, resolve } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

// Follows a page of the manual from a folder that holds only the given files, as a reader would.
// usage: node tools/check-tutorial.ts PAGE TARBALL [FILE…]
//
// A block whose first line is a path is saved there, and a diff block is applied. An sh block is run, and a text
// block must be in what the last one printed, where "…" stands for anything. Three things differ for a reader: the
// port is a free one, a deploy is a dry run, and `npm start` and console blocks, which take minutes, are passed over.

const [page, tarball, ...files] = process.argv.slice(2).map((path) => resolve(path));
if (!page || !tarball) throw new Error("usage: node tools/check-tutorial.ts PAGE TARBALL [FILE…]");

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as { port: number };
  await once(server.close(), "close");
  return port;
}

const port = await freePort();
const url = `http://127.0.0.1:${port}`;
const scratch = mkdtempSync(join(tmpdir(), "margingate-tutorial-"));
const cwd = join(scratch, "project");
const exported = join(scratch, "exported.sh");
// Without the folders that npm adds, `node` is the machine's own.
const PATH = process.env.PATH?.split(":").filter((folder) => !folder.includes("node_modules"));
const inherited = Object.entries(process.env).filter(([name]) => !/^(MARGINGATE_|npm_(?!config_))/.test(name));
const quiet = { npm_config_audit: "false", npm_config_fund: "false", npm_config_prefer_offline: "true" };
const env = { ...Object.fromEntries(inherited), ...quiet, PATH: PATH?.join(":"), MARGINGATE_URL: url };

let server: { child: ChildProcess; output: string } | undefined;
let printed = "";

function start(script: string): { child: ChildProcess; output: string } {
  const child = spawn("bash", ["-euo", "pipefail", "-c", script], { cwd, env, detached: true, stdio: ["ignore"] });
  const running = { child, output: "" };
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding("utf8").on("data", (text: string) => {
      running.output += text;
    });
  }
  return running;
}

async function until(what: string, isSo: () => boolean): Promise<void> {
  for (const began = Date.now(); !isSo(); await sleep(100)) {
    if (Date.now() - began > 120_000 || server?.child.exitCode !== null) throw new Error(`${what}:\n${server?.output}`);
  }
}

async function run(commands: string): Promise<void> {
  if (/^npx margingate dev\b/.test(commands)) {
    server = start(`npx margingate dev --port ${port}`);
    return until("dev did not start", () => server?.output.includes(url) === true);
  }
  const script = commands
    .replace(/PATH\/margingate-\S+\.tgz/, `'${tarball}'`)
    .replace("wrangler deploy", "$& --dry-run");
  const logged = server?.output.length ?? 0;
  // Each block has a shell of its own, so it hands on what it has exported.
  const running = start(`source '${exported}'\n${script}\nexport -p >'${exported}'`);
  const [code] = await once(running.child, "close");
  printed = running.output;
  if (code !== 0) throw new Error(`it exited with ${code}:\n${printed}`);
  if (server && commands.includes("margingate calibrate")) {
    const hasReloaded = (log = "") => log.length > logged && /(?<!VOID.*)\nReloaded\.\n$/.test(log);
    await until("dev did not reload", () => hasReloaded(server?.output));
  }
}

function save(path: string, text: string): void {
  mkdirSync(dirname(join(cwd, path)), { recursive: true });
  writeFileSync(join(cwd, path), text);
}

function apply(diff: string): void {
  const [, path = "", hunks = ""] = /^--- (\S+)\n(.*)/s.exec(diff) ?? [];
  let text = readFileSync(join(cwd, path), "utf8");
  for (const hunk of hunks.split(/^@@\n/m)) {
    const before = hunk.replace(/^\+.*\n/gm, "").replace(/^./gm, "");
    if (!text.includes(before)) throw new Error(`${path} lacks:\n${before}`);
    text = text.replace(before, () => hunk.replace(/^-.*\n/gm, "").replace(/^./gm, ""));
  }
  save(path, text);
}

function expectPrinted(expected: string): void {
  const flat = (text: string) => text.replace(/\s+/g, " ").trim();
  let from = 0;
  for (const piece of expected.split("…").map(flat)) {
    const at = flat(printed).indexOf(piece, from);
    if (at < 0) throw new Error(`it printed something else:\n${printed}`);
    from = at + piece.length;
  }
}

const blocks = [...readFileSync(page, "utf8").matchAll(/^```(\w+)\n(.*?)^```/gms)];
mkdirSync(cwd);
for (const file of files) cpSync(file, join(cwd, basename(file)));
writeFileSync(exported, "");
try {
  for (const [, language, written = ""] of blocks) {
    const text = written.replaceAll("http://127.0.0.1:8787", url);
    const path = /^\/\/ (\S+\.(?:ts|mjs))\n/.exec(text)?.[1];
    if (text.startsWith("npm start") || language === "console") continue;
    console.log(`${language}: ${text.split("\n")[0]}`);
    if (path) save(path, text);
    else if (language === "diff") apply(text);
    else if (language === "sh") await run(text);
    else if (language === "text") expectPrinted(text);
    else throw new Error("this block is neither a file, a diff, a command nor its output");
  }
  await run("npx tsc --noEmit");
  console.log(`${blocks.length} blocks of ${page} work.`);
} finally {
  if (server?.child.pid && server.child.exitCode === null) {
    process.kill(-server.child.pid);
    await once(server.child, "close");
  }
  rmSync(scratch, { recursive: true, force: true });
}
