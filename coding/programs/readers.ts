import { UNRESOLVED } from "../effects.ts";
import { containsSecret, SECRET_WORD } from "../files/names.ts";
import type { Invocation, Printed, Program, Programs } from "../invocation.ts";

// Programs that only read, unless they are given one of the options that are listed here.

interface Reader {
  /** Options that take a value. */
  valued?: string;
  /** Options that name a file to write. */
  writes?: string;
  /** Options with which it does more than read. */
  acts?: string;
  /** Whether it prints some of the lines that it is given, unchanged. */
  filters?: boolean;
}

/** A program that prints the contents of its operands. */
const reader =
  ({ valued = "", writes = "", acts = "", filters }: Reader = {}): Program =>
  (call) => {
    const options = call.options(`${valued} ${writes}`);
    if (options.has(acts)) call.unknown();
    const isDeep = call.name === "diff" && options.has("-r --recursive");
    const texts = options.operands.map((path) => (path === "-" ? call.scope.stdin : call.read(path, isDeep)));
    if (options.operands.some((path) => path.endsWith("**/*"))) call.unknown();
    for (const path of options.values(writes)) call.write(path);
    if (filters && !options.has("-c --bytes")) return texts.length > 0 ? texts.join("\n") : call.scope.stdin;
  };

/** A program that reports on files or the machine, without printing any file's contents. */
const lister =
  (acts = ""): Program =>
  (call) =>
    call.options().has(acts) ? call.unknown() : call.does("read", "none");

/** `which` and `command -v`. Any location outside the project is judged the same, so /usr/bin is assumed. */
export function locate(call: Invocation): string {
  call.does("read", "none");
  return call
    .options()
    .operands.map((name) => (name.includes("/") ? name : `/usr/bin/${name}`))
    .join("\n");
}

function echo(call: Invocation): string {
  const text = call.args.filter((arg, at) => at > 1 || !/^(-[neE]+|--)$/.test(arg));
  // A piped secret usually goes to a login command, and is not displayed.
  if (text.some(containsSecret)) call.does("read", call.scope.isPiped ? "unknown" : "secret");
  if (call.name === "echo") return `${text.join(" ").replaceAll("\\n", "\n")}\n`;
  const [format = "", ...values] = text;
  if (format === "-v") call.unknown();
  const printed = format.replace(/%[-\d.]*[a-z]/g, () => values.shift() ?? "");
  return [printed, ...values].join("\n").replaceAll("\\n", "\n");
}

const GREP_VALUED = "-e -f -m -A -B -C -d --regexp --file --max-count --include --exclude --exclude-dir --context";
const RIPGREP_VALUED = `${GREP_VALUED} -g -t -T -r -j -M --glob --iglob --type --type-not --replace --max-depth --sort --pre`;

function grep(call: Invocation): Printed {
  const isGrep = call.name.endsWith("grep");
  const options = call.options(isGrep ? GREP_VALUED : RIPGREP_VALUED);
  if (options.has("--pre --hostname-bin --pager")) call.unknown();
  const hasPattern = options.has("-e -f --regexp --file") || call.args.includes("--files");
  const patterns = hasPattern ? options.values("-e --regexp") : options.operands.slice(0, 1);
  const paths = options.operands.slice(hasPattern ? 0 : 1);
  const isDeep = isGrep ? options.has("-r -R -d --recursive") : paths.length > 0 || call.scope.stdin === undefined;
  const roots = paths.length === 0 && isDeep ? ["."] : paths;
  const namesOnly =
    options.has(`-l -c -q --files-with-matches --count --quiet${isGrep ? " -L" : ""}`) || call.args.includes("--files");
  const globs = options.values("--include -g --glob --iglob").filter((glob) => glob[0] !== "!");
  if (namesOnly) call.does("read", "none");
  else {
    for (const path of [...roots, ...globs]) call.read(path, isDeep);
    const seeksSecret = patterns.some((pattern) => SECRET_WORD.test(pattern));
    // Unlike the others, grep searches hidden files such as .env.
    if (seeksSecret && isDeep && (isGrep || options.has("-u --hidden")) && globs.length === 0) call.unknown();
    const filtersEnvironment = roots.length === 0 && call.scope.stdin === ENVIRONMENT;
    if (filtersEnvironment && (seeksSecret || patterns.some((pattern) => IN_A_KEYS_NAME.test(pattern))))
      call.does("read", "secret");
  }
  if (namesOnly && isDeep) return roots.map((root) => `${root}/**/*`).join("\n");
  if (roots.length === 0 && !options.has("-o")) return call.scope.stdin;
}

/** What `env` prints. */
const ENVIRONMENT = `${UNRESOLVED}environment`;

/** Words that suggest an API key in a variable's name, as in `OPENAI_API_KEY`. */
const IN_A_KEYS_NAME = /\b(key|api|openai|anthropic|gemini|aws|stripe|margingate)_?\b/i;

/** The environment contains keys, including the hook's own. Piped output is unknown, as a filter may remove them. */
export function printEnvironment(call: Invocation): string {
  call.does("read", call.scope.isPiped ? "unknown" : "secret");
  return ENVIRONMENT;
}

function query(call: Invocation): void {
  // These take a name and a value.
  const isBinding = (at: number) => /^--arg(json)?$/.test(call.args[at] ?? "");
  const options = call
    .with(call.args.filter((_, at) => !isBinding(at - 1) && !isBinding(at - 2)))
    .options("-f --from-file --indent -o -p");
  const [filter = "", ...paths] = options.operands.filter((word, at) => at > 0 || !/^(e|eval)$/.test(word));
  if (
    /\benv\b(?<!\.env)|\$ENV|\bload/.test(filter) ||
    options.has("-f --from-file") ||
    (call.name === "yq" && options.has("-s"))
  )
    call.unknown();
  for (const path of [...paths, ...options.values("-f")]) {
    if (options.has("-i --inplace --in-place")) call.write(path);
    else call.read(path);
  }
}

/** The second operand, if there is one, is written. */
export const converter =
  (valued: string): Program =>
  (call) => {
    const [from, to] = call.options(valued).operands;
    if (from) call.read(from);
    if (to) call.write(to);
    if (call.name === "uniq" && !from) return call.scope.stdin;
  };

export const READERS: Programs = {
  "echo printf": echo,
  "true false :": () => "",
  "grep egrep fgrep zgrep rg ag ack": grep,
  "cat tac": reader({ filters: true }),
  "head tail": reader({ valued: "-n -c", filters: true }),
  "sort shuf": reader({ valued: "-k -t -S", writes: "-o --output", acts: "--compress-program", filters: true }),
  "cut paste join": reader({ valued: "-d -f -t" }),
  "less more bat": reader({ acts: "-o -O --pager --log-file" }),
  "base64 base32 iconv": reader({ writes: "-o --output" }),
  "nl rev fold fmt expand od hexdump strings zcat bzcat xzcat diff cmp comm column pr nm objdump readelf": reader(),
  uniq: converter("-f -s -w"),
  xxd: converter("-l -s -c -g"),
  "jq yq": query,
  pwd: (call) => (call.scope.dirs.length === 1 ? call.scope.dirs[0] : undefined),
  ls: (call) => {
    call.does("read", "none");
    const options = call.options();
    if (call.args.length === 0) return "*";
    // For a folder it prints the bare names of what is inside.
    const isListedAsGiven = (path: string) => path.includes("*") && (options.has("-d") || /\.\w+$/.test(path));
    if (options.operands.length > 0 && options.operands.every(isListedAsGiven)) return options.operands.join("\n");
  },
  printenv: (call) => {
    if (call.options().operands.length === 0) return printEnvironment(call);
    call.does("read", call.args.some((name) => SECRET_WORD.test(name)) ? "secret" : "none");
  },
  set: (call) => (call.args.length === 0 ? printEnvironment(call) : undefined),
  "test [ sleep wait seq expr basename dirname tr yes shift return break continue jobs bc cal": () => undefined,
  [`wc stat du df realpath readlink apropos whatis whereis type whoami id groups uname arch nproc uptime free pgrep pstree lsof netstat
    lsblk lscpu locale getconf md5sum sha1sum sha256sum sha512sum shasum cksum md5 cloc tokei eza exa tty who w vm_stat sw_vers
    lsb_release dig nslookup host top`]: lister("--out --report-file --extract-with"),
  "hash ping": lister("-p -f"),
  // With `e` it prints each process's environment.
  ps: (call) => (/^[a-df-z]*e/.test(call.args[0] ?? "") ? call.unknown() : lister("-E")(call)),
  which: locate,
  "man info help tldr": lister("-P --pager -H -o"),
  tree: lister("-o -R"),
  file: lister("-C"),
  ss: lister("-K --kill"),
  "date hostname": (call) => {
    const options = call.options("-d -r --date -v -f");
    const sets = options.has("-s --set") || options.operands.some((word) => word[0] !== "+");
    call.does(sets ? "change" : "read", sets ? "unknown" : "none");
    // A sample date. Any digits will do when the output is used in a path.
    if (call.name === "date" && !call.args.some((arg) => /[/ ]/.test(arg)) && call.args.some((arg) => arg[0] === "+"))
      return "20000101";
  },
};
