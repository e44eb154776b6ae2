import { isResolved } from "../effects.ts";
import type { Invocation, Printed, Program, Programs, Scope } from "../invocation.ts";
import { assign } from "../shell/builtins.ts";
import { locate, printEnvironment } from "./readers.ts";
import { unlisted } from "./unlisted.ts";

/** Runs words that may begin with NAME=VALUE. */
function runAssigning(call: Invocation, words: string[], changes?: Partial<Scope>): string {
  const start = words.findIndex((word) => !/^\w+=/.test(word));
  for (const word of start < 0 ? words : words.slice(0, start))
    assign(call, call.scope, ...(word.split(/=(.*)/s, 2) as [string, string]));
  return start < 0 ? "" : call.run(words.slice(start), changes);
}

/** A program that runs the command after its own options and its first `skipped` operands. */
const wrapper =
  (valued = "", skipped = 0): Program =>
  (call) =>
    call.run(call.options(valued, true).operands.slice(skipped));

/** A wrapper with unknown effects of its own, such as raising privileges or writing a log. */
const opaque =
  (valued = "", skipped = 0): Program =>
  (call) => {
    call.unknown();
    const options = call.options(`${valued} -c --command`, true);
    const words = options.operands.slice(skipped);
    const script = words[0] === "-c" ? words[1] : options.values("-c --command")[0];
    return script === undefined ? runAssigning(call, words[0] === "--" ? words.slice(1) : words) : call.script(script);
  };

/** Runs text in a new shell. Exports are not tracked, so all the outer variables become unresolved. */
function runInShell(call: Invocation, text: string, args: readonly string[]): string {
  const variables = new Map(args.map((arg, at) => [String(at), arg]));
  variables.set("@", args.length === 2 ? (args[1] as string) : "\0");
  return call.script(text, { variables, stdin: text === call.scope.stdin ? undefined : call.scope.stdin });
}

function runFile(call: Invocation, [path = "", ...args]: readonly string[]): Printed {
  // This is the output of another command, such as a download.
  if (/^\/dev\/(fd\/|stdin)/.test(path))
    return runInShell(call, call.scope.stdin ?? call.textOf(path) ?? "\0", [path, ...args]);
  const text = call.textOf(path);
  if (text !== undefined && isResolved(text)) runInShell(call, text, [path, ...args]);
  unlisted(call.as(path).with(args));
}

function shell(call: Invocation): Printed {
  const options = call
    .with(call.args.map((arg) => arg.replace(/^\+o$/, "-o")))
    .options("-o -O --rcfile --init-file", true);
  const [first, ...rest] = options.operands;
  if (options.has("-i --rcfile --init-file") || /^(fish|pwsh|powershell)$/.test(call.name)) call.unknown();
  if (options.has("-c") || /^-Command$/i.test(call.args[0] ?? "")) return runInShell(call, first ?? "\0", rest);
  if (options.has("-n")) return void options.operands.map((path) => call.read(path));
  if (first !== undefined && first !== "-" && !options.has("-s")) return runFile(call, options.operands);
  // With no input, the shell is interactive, and the gate does not see what is typed into it.
  return call.scope.stdin === undefined
    ? call.unknown()
    : runInShell(call, call.scope.stdin, [call.name, ...options.operands]);
}

function env(call: Invocation): Printed {
  const options = call.options("-u -C -S --unset --chdir --split-string", true);
  const [split] = options.values("-S --split-string");
  if (split !== undefined) return call.script([split, ...options.operands].join(" "));
  if (options.operands.every((word) => /^\w+=/.test(word))) return printEnvironment(call);
  return runAssigning(call, options.operands, call.inFolder(options.values("-C --chdir")[0]));
}

export const WRAPPERS: Programs = {
  "sh bash zsh dash ksh ash fish pwsh powershell": shell,
  "source .": (call) =>
    /^\/dev\//.test(call.args[0] ?? "") || call.textOf(call.args[0] ?? "") ? runFile(call, call.args) : call.unknown(),
  eval: (call) => call.script(call.args.join(" ")),
  env,
  "timeout gtimeout": wrapper("-s -k --signal --kill-after", 1),
  "nice ionice stdbuf": wrapper("-n -c -i -o -e"),
  "builtin exec busybox caffeinate unbuffer chronic noglob": wrapper("-a -t"),
  command: (call) => (call.options("", true).has("-v -V") ? locate(call) : wrapper()(call)),
  "sudo doas pkexec": opaque("-u -g -h -p -C -D -U -T --user --group"),
  "nohup setsid time strace ltrace valgrind xvfb-run cross-env proxychains fakeroot systemd-run":
    opaque("-o -e -f -p -s"),
  "dotenv env-cmd": opaque("-e -f -v"),
  "flock chroot taskset gosu": opaque("-w -E", 1),
  "su runuser script": (call) => {
    call.unknown();
    for (const text of call.options("-c --command").values("-c --command")) call.script(text);
  },
  watch: (call) => call.script(call.options("-n --interval", true).operands.join(" ")),
  "trap alias": (call) => {
    call.unknown();
    const texts = call.name === "trap" ? call.args.slice(0, 1) : call.args.map((arg) => arg.replace(/^[^=]*=?/, ""));
    for (const text of texts) call.script(text);
  },
  "tmux screen": (call) => {
    call.unknown();
    if (call.args.includes("kill-server")) call.does("delete", "loss");
    for (const text of call.args) if (/^\w[\w./-]* /.test(text) && !text.includes("#{")) call.script(text);
  },
};
