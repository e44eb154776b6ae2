// Runs one command after another for commands.ts. A command is over when its process would have ended.
import { registerHooks } from "node:module";
import { Readable } from "node:stream";
// It starts its service in the folder where it was loaded, which must outlast every project.
import "esbuild";
import { runCommand } from "../dist/cli/run.js";

const CHECKOUT = new URL("..", import.meta.url).href;
const outputs = [process.stdout, process.stderr];
let commands = 0;

// Each command evaluates a project's code anew.
registerHooks({
  resolve(specifier, context, next) {
    const isOfProject = /^(data|file):/.test(specifier) && !specifier.startsWith(CHECKOUT);
    return next(isOfProject ? `${specifier}#${commands}` : specifier, context);
  },
});

// A `pipeline` that leaves its end open also leaves its listeners.
for (const stream of outputs) stream.setMaxListeners(0);

process.on("message", ({ args, cwd, env, input, endMark }) => {
  commands++;
  process.chdir(cwd);
  for (const name of Object.keys(process.env)) delete process.env[name];
  Object.assign(process.env, env);
  const stdin = Readable.from(input.length > 0 ? [Buffer.from(input)] : [], { objectMode: false });
  Object.defineProperty(process, "stdin", { value: stdin, configurable: true });

  let hasReturned = false;
  process.channel.unref();
  process.once("beforeExit", () => {
    // As Node does when `await` at the top level never settles.
    if (!hasReturned) process.exit(13);
    const code = process.exitCode ?? 0;
    process.exitCode = undefined;
    process.chdir(import.meta.dirname);
    process.channel.ref();
    for (const stream of outputs) stream.write(`${endMark}${code}\n`);
  });
  void runCommand(args).then(() => {
    hasReturned = true;
  });
});
process.on("disconnect", () => process.exit());
