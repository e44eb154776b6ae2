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
  // BSD's sed takes the suffix of its backup as a word apart, and GNU's as the rest of the option.
  const args = call.args.filter((arg) => arg !== "").map((arg) => arg.replace(/^(-[nErsz]*i)[^\s]+$/, "$1"));
  const options = call.with(args).options("-e -f -l --expression --file");
  const given = options.values("-e --expression");
  const paths = options.operands.slice(given.length > 0 || options.has("-f --file") ? 0 : 1);
  const scripts = given.length > 0 ? given : options.operands.slice(0, 1);
  if (options.has("-f --file") || !scripts.every(isPlain)) call.unknown();
  const inPlace = options.has("-i -I --in-place");
  const empties = /^(1,\$)?d$/.test(scripts.join()) || (options.has("-n") && !/p/.test(scripts.join()));
  // All that is not printed is cut from the file.
  if (inPlace && options.has("-n")) call.unknown();
  for (const path of paths) {
    if (!inPlace) call.read(path);
    else if (empties) call.wipe(path);
    else call.write(path);
  }
}

/** A text, or a pattern where a slash cannot divide. */
const AWK_TEXT = /"(?:\\[\s\S]|[^"\\])*"?|(?<=(?:^|[~!,(&|]) ?)\/(?:\\.|[^/\\\n]){1,200}\//g;

function awk(call: Invocation): void {
  const options = call.options("-F -v -f -i");
  const [program = ""] = options.operands;
  const code = program.replace(AWK_TEXT, '""');
  const redirects = code.split(/[;}\n]/).some((statement) => />/.test(statement.split(/\bprintf?\b/)[1] ?? ""));
  if (!options.hasOnly("-F -v") || redirects || /system|getline|ENVIRON|ARGV|@|(?<!\|)\|(?!\|)/.test(code))
    call.unknown();
  // What is joined to the text is not known.
  for (const [, command, end] of program.matchAll(/system ?\("([^"]*)"(\)?)/g))
    call.script(`${command}${end ? "" : "\0"}`);
  for (const path of options.operands.slice(options.has("-f") ? 0 : 1)) {
    if (options.has("-i")) call.write(path);
    else if (!/^\w+=/.test(path)) call.read(path);
  }
}

export const STREAM_EDITORS: Programs = { "sed gsed": sed, "awk gawk mawk": awk };
