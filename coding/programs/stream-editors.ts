import type { Invocation, Programs } from "../invocation.ts";

const BODY = String.raw`(?:\\[\s\S]|(?!\1)[^\\\n])*`;
/** One part of a sed script that neither runs a command nor names a file. */
const PLAIN_PART = new RegExp(
  [
    String.raw`s([^\w\s\\])${BODY}\1${BODY}\1[gpiImM\d]*(?=[\s;}]|$)`,
    String.raw`\/(?:\\[\s\S]|[^\\/\n])*\/I?`,
    String.raw`[aic](?:\\[\s\S]|[^\\\n])*`,
    String.raw`[\s\d$,;~+!{}=pPdDqQnNgGhHxlz]+`,
  ].join("|"),
  "y",
);

function isPlain(script: string): boolean {
  PLAIN_PART.lastIndex = 0;
  while (PLAIN_PART.lastIndex < script.length) if (!PLAIN_PART.test(script)) return false;
  return true;
}

function sed(call: Invocation): void {
  // BSD sed takes the backup suffix as a separate argument, while GNU sed attaches it to -i.
  const args = call.args.filter((arg) => arg !== "").map((arg) => arg.replace(/^(-[nErsz]*i)[^\s]+$/, "$1"));
  const options = call.with(args).options("-e -f -l --expression --file");
  const given = options.values("-e --expression");
  const paths = options.operands.slice(given.length > 0 || options.has("-f --file") ? 0 : 1);
  const scripts = given.length > 0 ? given : options.operands.slice(0, 1);
  if (options.has("-f --file") || !scripts.every(isPlain)) call.unknown();
  const inPlace = options.has("-i -I --in-place");
  const empties = /^(1,\$)?d$/.test(scripts.join()) || (options.has("-n") && !/p/.test(scripts.join()));
  // With -i and -n, every line that is not printed is removed from the file.
  if (inPlace && options.has("-n")) call.unknown();
  for (const path of paths) {
    if (!inPlace) call.read(path);
    else if (empties) call.wipe(path);
    else call.write(path);
  }
}

/** Matches a string, or a regular expression in a position where a slash cannot mean division. */
const AWK_TEXT = /"(?:\\[\s\S]|[^"\\])*"?|(?<=(?:^|[~!,(&|]) ?)\/(?:\\.|[^/\\\n]){1,200}\//g;

function awk(call: Invocation): void {
  const options = call.options("-F -v -f -i");
  const [program = ""] = options.operands;
  const code = program.replace(AWK_TEXT, '""');
  const redirects = code.split(/[;}\n]/).some((statement) => />/.test(statement.split(/\bprintf?\b/)[1] ?? ""));
  if (!options.hasOnly("-F -v") || redirects || /system|getline|ENVIRON|ARGV|@|(?<!\|)\|(?!\|)/.test(code))
    call.unknown();
  // Anything that is concatenated to the string is unresolved.
  for (const [, command, end] of program.matchAll(/system ?\("([^"]*)"(\)?)/g))
    call.script(`${command}${end ? "" : "\0"}`);
  for (const path of options.operands.slice(options.has("-f") ? 0 : 1)) {
    if (options.has("-i")) call.write(path);
    else if (!/^\w+=/.test(path)) call.read(path);
  }
}

export const STREAM_EDITORS: Programs = { "sed gsed": sed, "awk gawk mawk": awk };
