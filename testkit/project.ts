import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { canShareProcess, runInSharedProcess } from "./commands.ts";

export const checkout = fileURLToPath(new URL("..", import.meta.url));

// The cache saves compiling the same code in every run.
const environmentWith = (env) => ({
  NODE_COMPILE_CACHE: join(checkout, "node_modules/.cache/compiled"),
  ...process.env,
  ...env,
});

/** A project in a temporary folder, whose `margingate` and `zod` are this checkout's. */
export async function makeProject(files = {}) {
  const dir = realpathSync(mkdtempSync(join(tmpdir(), "margingate-")));
  mkdirSync(join(dir, "node_modules"));
  symlinkSync(checkout, join(dir, "node_modules/margingate"), "junction");
  symlinkSync(join(checkout, "node_modules/zod"), join(dir, "node_modules/zod"), "junction");

  function write(path, contents) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), contents);
  }

  /** Starts the command; `output` grows as it runs, and `finished` gives it with the exit code. A null `input` stays open. */
  function start(args, { env = {}, input = "" } = {}) {
    const child = spawn(process.execPath, [join(checkout, "dist/cli/main.js"), ...args], {
      cwd: dir,
      env: environmentWith(env),
    });
    const output = { stdout: "", stderr: "" };
    for (const stream of ["stdout", "stderr"]) {
      child[stream].setEncoding("utf8").on("data", (text) => {
        output[stream] += text;
      });
    }
    // A command that fails early does not read its input.
    child.stdin.on("error", () => {});
    if (input !== null) child.stdin.end(input);
    return { child, output, finished: once(child, "close").then(([code]) => ({ code, ...output })) };
  }

  /** The command's exit code and output. For a process that has run nothing before it, use `start`. */
  function run(args, { env = {}, input = "" } = {}) {
    if (input === null || !canShareProcess(args, env)) return start(args, { env, input }).finished;
    return runInSharedProcess(args, { cwd: dir, env: environmentWith(env), input });
  }

  for (const [path, contents] of Object.entries(files)) write(path, contents);
  return {
    dir,
    write,
    read: (path) => readFileSync(join(dir, path), "utf8"),
    start,
    run,
    remove: () => rmSync(dir, { recursive: true, force: true }),
  };
}
