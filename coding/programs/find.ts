import { Unreadable } from "../effects.ts";
import type { Invocation, Printed, Programs } from "../invocation.ts";

const RUNS = /^-(exec|ok)(dir)?$/;
const NAMES = /^-i?(name|path|wholename)$/;

const MOST_GLOBS = 2000;

/** Globs that cover every file which find's tests can select. Only name tests are used; others just narrow the set. */
function selected(roots: readonly string[], tests: readonly string[]): string[] {
  const branches: string[][] = [[]];
  for (const test of tests) {
    if (test === "-o" || test === "-or") branches.push([]);
    else branches.at(-1)?.push(test);
  }
  const names = branches
    .filter((branch) => branches.length === 1 || branch.at(-1) !== "-prune")
    .map((branch) => {
      const isNegated = (at: number) =>
        branch.slice(Math.max(at - 2, 0), at).some((word) => word === "!" || word === "-not");
      const at = branch.findIndex((test, at) => NAMES.test(test) && !isNegated(at));
      return at < 0 ? "*" : (branch[at + 1] ?? "*").replace(/^(\.|\*)\//, "");
    });
  if (roots.length * names.length > MOST_GLOBS) throw new Unreadable("it has too many parts");
  return roots.flatMap((root) => [...new Set(names)].map((name) => `${root}/**/${name}`));
}

/** Runs `command` for each glob. With no `{}` in it, the path comes last. */
function runFor(call: Invocation, command: readonly string[], globs: string[]): void {
  const words = command.some((word) => word.includes("{}")) ? command : [...command, "{}"];
  for (const glob of globs) call.run(words.map((word) => word.replaceAll("{}", glob)));
}

function find(call: Invocation): Printed {
  const args = call.args.slice(call.args.findIndex((arg) => !/^-[HLPEx]$/.test(arg)));
  const start = args.findIndex((arg) => /^[-(!]/.test(arg));
  const given = start < 0 ? args : args.slice(0, start);
  const roots = given.length > 0 ? given : ["."];
  const tests: string[] = [];
  call.does("read", "none");
  for (let at = given.length; at < args.length; at++) {
    const arg = args[at] as string;
    if (RUNS.test(arg)) {
      let end = at + 1;
      while (end < args.length && args[end] !== ";" && !(args[end] === "+" && args[end - 1] === "{}")) end++;
      const scoped = arg.endsWith("dir") ? call.with(args, call.inFolder(`${roots[0]}/**`)) : call;
      runFor(
        scoped,
        args.slice(at + 1, end),
        selected(
          roots.flatMap((root) => call.resolve(root)),
          tests,
        ),
      );
      at = end;
    } else if (arg === "-delete") {
      if (tests.includes("-empty")) call.unknown();
      else for (const glob of selected(roots, tests)) call.delete(glob, true);
    } else if (/^-f(print[f0]?|ls)$/.test(arg)) call.write(args[++at] ?? "");
    else tests.push(arg);
  }
  if (!args.some((arg) => RUNS.test(arg) || arg === "-printf")) return selected(roots, tests).join("\n");
}

function fd(call: Invocation): Printed {
  const start = call.args.findIndex((arg) => /^(-[a-zA-Z]*[xX]|--exec(-batch)?)$/.test(arg));
  const options = call
    .with(start < 0 ? call.args : call.args.slice(0, start))
    .options("-e -t -d -E --extension --type --exclude");
  const [extension, ...others] = options.values("-e --extension");
  const name = extension && others.length === 0 ? `*.${extension}` : "*";
  const globs = (options.operands.length > 1 ? options.operands.slice(1) : ["."]).map((root) => `${root}/**/${name}`);
  call.does("read", options.has("--exec --exec-batch") ? "unknown" : "none");
  if (start < 0) return globs.join("\n");
  runFor(call, call.args.slice(start + 1), globs);
}

function xargs(call: Invocation): void {
  const options = call.options(
    "-I -J -n -P -L -d -s -a -E -j --max-args --max-procs --delimiter --arg-file --jobs",
    true,
  );
  const listed = options.operands.indexOf(":::");
  const command = listed < 0 ? options.operands : options.operands.slice(0, listed);
  const piped = options.has("-a --arg-file") ? "\0" : (call.scope.stdin ?? "\0");
  const input = listed < 0 ? piped.split(/\s+/).filter(Boolean) : options.operands.slice(listed + 1);
  const [mark = command.some((word) => word.includes("{}")) ? "{}" : undefined] = options.values("-I -J");
  const inner = call.with(call.args, { stdin: undefined });
  // GNU parallel gives its command to a shell, and with no command it runs what it reads.
  const run = (words: string[]) => (call.name === "parallel" ? inner.script(words.join(" ")) : inner.run(words));
  if (command.length === 0) inner.script(call.name === "parallel" ? piped : "");
  else if (!mark) run([...command, ...input]);
  else
    for (const each of listed < 0 ? piped.trim().split("\n") : input)
      run(command.map((word) => word.replaceAll(mark, each)));
}

export const FIND: Programs = { find, "fd fdfind": fd, "xargs parallel": xargs };
