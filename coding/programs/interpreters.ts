import { UNRESOLVED } from "../effects.ts";
import type { Invocation, Program, Programs } from "../invocation.ts";
import { inspectCode } from "./inline-code.ts";
import { converter } from "./readers.ts";
import { unlisted } from "./unlisted.ts";

function runScript(call: Invocation, [path = "", ...args]: readonly string[]): void {
  const text = call.textOf(path);
  if (text !== undefined) inspectCode(call, text);
  // A framework's own script takes code to run, as in `manage.py shell -c`.
  for (const code of call.with(args).options("-c --command").values("-c --command")) inspectCode(call, code);
  if (path === "artisan") call.run([path, ...args]);
  else unlisted(call.as(path).with(args));
}

/** `inline` are the options that take code. */
const interpreter =
  (inline: string, valued = ""): Program =>
  (call) => {
    if (/^-[vV]$/.test(call.args.join())) return call.does("read", "none");
    const module = call.name === "python" ? call.args.findIndex((arg) => arg === "-m" || arg[0] !== "-") : -1;
    if (call.args[module] === "-m") {
      const [name = "", ...args] = call.args.slice(module + 1);
      if (name === "json.tool") return converter("--indent")(call.with(args));
      // The project may have a module of the same name.
      if (name !== "pip") call.unknown();
      return void call.run([name, ...args]);
    }
    const options = call.options(`${inline} ${valued}`, true);
    const given = options.values(inline);
    const isFromStdin = given.length === 0 && (options.operands[0] ?? "-") === "-";
    const { stdin = "" } = call.scope;
    if (isFromStdin && stdin === UNRESOLVED) return call.does("run", "unreadable");
    if (given.length === 0 && !isFromStdin) return runScript(call, options.operands);
    inspectCode(call, isFromStdin ? stdin : given.join("\n"));
    if (!/^(perl|ruby)$/.test(call.name)) return;
    for (const path of options.operands) {
      if (options.has("-i")) call.write(path);
      else call.read(path);
    }
  };

export const INTERPRETERS: Programs = {
  "python pypy ipython": interpreter("-c", "-W -X"),
  "node nodejs tsx ts-node": interpreter("-e -p --eval --print", "-r --require --import --loader --env-file"),
  "ruby perl": interpreter("-e -E", "-I -r -M"),
  php: interpreter("-r", "-d -S -t"),
  deno: (call) => (call.args[0] === "eval" ? inspectCode(call, call.args.slice(1).join("\n")) : unlisted(call)),
};
