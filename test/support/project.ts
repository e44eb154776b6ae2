import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const checkout = fileURLToPath(new URL("../..", import.meta.url));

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
    const child = spawn(process.execPath, [join(checkout, "cli/main.ts"), ...args], {
      cwd: dir,
      // The cache saves stripping the types from the same sources in every run.
      env: { NODE_COMPILE_CACHE: join(checkout, "node_modules/.cache/compiled"), ...process.env, ...env },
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

  for (const [path, contents] of Object.entries(files)) write(path, contents);
  return {
    dir,
    write,
    read: (path) => readFileSync(join(dir, path), "utf8"),
    start,
    run: (args, options = {}) => start(args, options).finished,
    remove: () => rmSync(dir, { recursive: true, force: true }),
  };
}
