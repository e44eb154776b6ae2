import { isResolved, UNRESOLVED, Unreadable } from "../effects.ts";
import { isWithin } from "../files/paths.ts";
import { FRESH_FOLDER } from "../files/site.ts";
import type { Invocation, Scope } from "../invocation.ts";
import { PRODUCTION } from "../programs/verbs.ts";

// The commands that change the shell itself, and so the commands after them.

/** The shell's state after a command succeeds, and after it fails. Null means that the case cannot happen. */
export interface Outcome {
  ok: Scope | null;
  failed: Scope | null;
  printed: string;
}

const MOST_FOLDERS = 8;
/** Limited because each assignment copies every variable. */
const MOST_VARIABLES = 200;

/** What is known of a shell that may be in either state. */
export function either(a: Scope | null, b: Scope | null): Scope | null {
  if (!a || !b || a === b) return a ?? b;
  const dirs = [...new Set([...a.dirs, ...b.dirs])];
  let { variables } = a;
  if (variables !== b.variables) {
    const names = new Set([...a.variables.keys(), ...b.variables.keys()]);
    const merged = (name: string) =>
      a.variables.get(name) === b.variables.get(name) ? a.variables.get(name) : undefined;
    variables = new Map([...names].map((name) => [name, merged(name) ?? UNRESOLVED + name]));
  }
  return { ...a, dirs: dirs.length > MOST_FOLDERS ? [UNRESOLVED] : dirs, variables };
}

/** Variables that change which code a familiar program runs, or where it looks for files. */
const SENSITIVE_VARIABLE =
  /^(\w*PATH|IFS|ENV|BASH\w*|SHELL\w*|PS4|PROMPT_COMMAND|(LD|DYLD|XDG|RIPGREP)_\w+|GIT_(?!AUTHOR|COMMITTER)\w+|\w*(PAGER|EDITOR|_OPTIONS|_PROXY|_proxy|CONFIG|_HOST)|LESS\w*|VISUAL|HOME|TMPDIR)$/;

export function assign(call: Invocation, scope: Scope, name: string, value: string): Scope {
  const isSensitive = SENSITIVE_VARIABLE.test(name) || (/_(ENV|URL|PROFILE)$/.test(name) && PRODUCTION.test(value));
  if (isSensitive && !/^(cat|true|)$/.test(value)) call.with([`${name}=${value}`]).unknown();
  if (scope.variables.size > MOST_VARIABLES) throw new Unreadable("it sets too many variables");
  return { ...scope, variables: new Map(scope.variables).set(name, value) };
}

function changeFolder(call: Invocation): Outcome {
  const { scope } = call;
  const recalled = (name: string) => scope.variables.get(name) ?? UNRESOLVED;
  const options = call.options();
  const [given = call.name === "cd" ? "~" : recalled("DIRSTACK")] = options.operands;
  const target = given === "-" ? recalled("OLDPWD") : given;
  // An unresolved target could be any folder. If it is empty, `cd` stays put or goes to the home folder.
  const dirs = isResolved(target) && options.hasOnly("-L -P") ? call.resolve(target) : [UNRESOLVED];
  const here = scope.dirs.length === 1 ? (scope.dirs[0] as string) : UNRESOLVED;
  const variables = new Map(scope.variables).set("OLDPWD", here);
  // Only the top of the stack is remembered.
  if (call.name !== "cd") variables.set("DIRSTACK", call.name === "pushd" ? here : UNRESOLVED);
  const exists = dirs.every((dir) => isWithin(dir, FRESH_FOLDER) || isWithin(dir, scope.site.cwd));
  return { ok: { ...scope, dirs, variables }, failed: exists ? null : scope, printed: "" };
}

const always = (scope: Scope): Outcome => ({ ok: scope, failed: scope, printed: "" });

function declare(call: Invocation): Outcome {
  let { scope } = call;
  const options = call.options();
  if (options.operands.length === 0 && !options.has("-f -F")) call.does("read", "secret");
  else if (!options.hasOnly("-x -r -a -i -g")) call.unknown();
  for (const operand of options.operands) {
    const end = operand.indexOf("=");
    if (end > 0) scope = assign(call, scope, operand.slice(0, end), operand.slice(end + 1));
    else if (!isResolved(operand)) call.unknown();
  }
  return always(scope);
}

function read(call: Invocation): Outcome {
  const names = call.options("-d -p -t -n -N -u").operands;
  const line = call.scope.stdin?.trim() ?? UNRESOLVED;
  // A single word is kept, since it may be the glob that represents the output of `find`.
  const value = names.length === 1 && call.name === "read" && /^\S+$/.test(line) ? line : UNRESOLVED;
  return always(names.reduce((scope, name) => assign(call, scope, name, value), call.scope));
}

const unset = (call: Invocation): Outcome =>
  always(call.options().operands.reduce((scope, name) => assign(call, scope, name, ""), call.scope));

const leave = (): Outcome => ({ ok: null, failed: null, printed: "" });

export const BUILTINS = new Map<string, (call: Invocation) => Outcome>([
  ...["cd", "pushd", "popd"].map((name) => [name, changeFolder] as const),
  ...["export", "declare", "typeset", "local", "readonly"].map((name) => [name, declare] as const),
  ...["read", "mapfile", "readarray"].map((name) => [name, read] as const),
  ["unset", unset],
  ["exit", leave],
]);
