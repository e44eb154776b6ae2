import { type EffectKind, isResolved, type Severity } from "../effects.ts";
import { FILE_EXTENSION, isSecret } from "../files/names.ts";
import { ofWriting } from "../files/severity.ts";
import type { Invocation, Printed, Programs } from "../invocation.ts";
import type { Options } from "../options.ts";
import { intentOf, severityOf } from "./verbs.ts";

/** Returns a subcommand's severity. It records any effects on paths itself. */
type Subcommand = (options: Options, call: Invocation) => Severity;

const VALUED = "-m -F -b -B -S -G -L -o --message --file --grep --author --format --output --source --push-option";
/** Replaces VALUED for subcommands in which some of those options take no value. */
const OWN_VALUED: Record<string, string> = {
  branch: "",
  clean: "-e",
  status: "",
  "ls-files": "",
  worktree: "-b -B",
  checkout: "-b -B",
  switch: "-c -C",
  blame: "-L",
  grep: "-m -A -B -C",
  restore: "-s --source",
  config: "-f --file --type --default",
  diff: "-S -G --output",
};

const noteSecrets = (call: Invocation, paths: string[]) => {
  // As in HEAD:.env
  for (const path of paths.map((each) => each.replace(/^[^:]*:/, "")))
    if (isSecret(`/${path}`) && path.includes(".")) call.read(path);
};

/** A subcommand that prints the current or past contents of files. */
const shows: Subcommand = (options, call) => {
  const isBrief = call.args[0] === "log" || options.has("--stat --name-only --name-status");
  if (!isBrief || options.has("-p -u -U -L --patch --unified --word-diff --cc"))
    noteSecrets(call, [...options.operands.slice(call.args[0] === "grep" ? 1 : 0), ...options.values("-L")]);
  for (const path of options.values("--output")) call.write(path);
  return options.has("--ext-diff -O --open-files-in-pager") ? "unknown" : "none";
};

/** Looks up the severity by the first operand ("" if there is none). An unlisted operand is unknown. */
const byVerb =
  (table: Partial<Record<Severity, string>>): Subcommand =>
  ({ operands: [verb = ""] }) =>
    (Object.entries(table).find(([, verbs]) => verbs.split(" ").includes(verb))?.[0] as Severity) ?? "unknown";

const checkout: Subcommand = (options, call) => {
  const { operands } = options;
  const namesPath = operands.some(
    (word) => /^\.|^\/|[*]|\/$/.test(word) || FILE_EXTENSION.test(word) || (!isResolved(word) && operands.length > 1),
  );
  if (options.has("-f --force -p --patch --ours --theirs") || call.args.slice(0, -1).includes("--"))
    return options.has("--ours --theirs") ? "unknown" : "loss";
  if (options.has("-b")) return "undoable";
  if (options.has("-B --orphan -t --track")) return "unknown";
  if (namesPath || operands.length > 1) return "loss";
  // Any other name may be a folder's, whose changes would be thrown away.
  return /^(main|master|develop|trunk|-)$/.test(operands[0] ?? "") ? "undoable" : "unknown";
};

const push: Subcommand = (options) => {
  if (options.has("-n --dry-run")) return "unknown";
  const rewrites = options.has("-f -d --force-with-lease --delete --mirror --prune");
  return rewrites || options.operands.some((ref) => /^[+:]/.test(ref)) ? "remote" : "unknown";
};

const branch: Subcommand = (options) => {
  if (options.has("-D -M -C -f --force")) return "loss";
  if (options.has("-d --delete --edit-description")) return "unknown";
  const lists =
    options.has("-l -a -r --list --contains --merged --no-merged --points-at") || options.operands.length === 0;
  return lists && !options.has("-u -m -c --set-upstream-to --unset-upstream") ? "none" : "undoable";
};

const config: Subcommand = (options, call) => {
  const { operands } = options;
  const verb = /^[a-z-]+$/.test(operands[0] ?? "") ? operands.shift() : undefined;
  const [name = "", value] = operands;
  noteSecrets(call, options.values("-f --file"));
  if (options.has("--get --get-all --get-regexp") || verb === "get" || verb === "list") return "none";
  if (!verb && value === undefined && !options.has("-e --edit --unset --unset-all --remove-section")) return "none";
  if (/hookspath/i.test(name)) return "protected";
  return /^user\.(name|email)$/.test(name) && !options.has("--global --system -f --file") ? "undoable" : "unknown";
};

/** A subcommand whose changes the reflog can undo. */
const rewrites: Subcommand = (options, call) => {
  for (const command of call.options("-x --exec").values("-x --exec")) call.script(command);
  // An abort drops whatever was resolved so far.
  return options.has("--abort --skip -i --interactive -s --strategy --upload-pack --force -f --prune-tags") ||
    options.operands.some((ref) => ref[0] === "+")
    ? "unknown"
    : "undoable";
};

const TABLE: Record<string, Subcommand> = {
  "diff show log grep blame cat-file whatchanged diff-tree diff-index diff-files range-diff annotate": shows,
  [`status rev-parse rev-list ls-files ls-tree describe shortlog merge-base name-rev show-ref for-each-ref count-objects check-ignore
    check-attr cherry version show-branch verify-commit verify-tag`]: () => "none",
  "ls-remote": (options) => (options.has("--upload-pack -u") ? "unknown" : "none"),
  add: (options, call) => {
    noteSecrets(call, options.operands);
    return "undoable";
  },
  commit: (options) => (options.has("--no-verify -n --template") ? "unknown" : "undoable"),
  init: (options) => (options.operands.length === 0 && options.hasOnly("-q -b --quiet") ? "undoable" : "unknown"),
  "symbolic-ref": (options) => (options.operands.length === 1 && !options.has("-d --delete") ? "none" : "unknown"),
  apply: (options) => (options.has("--check --stat") && !options.has("--apply") ? "none" : "unknown"),
  "sparse-checkout": byVerb({ none: "list" }),
  "merge rebase cherry-pick revert pull fetch": rewrites,
  checkout,
  switch: (options) =>
    options.has("-f --force --discard-changes") ? "loss" : options.has("-C") ? "unknown" : "undoable",
  restore: (options) => (options.has("-S --staged") && !options.has("-W --worktree") ? "undoable" : "loss"),
  reset: (options) => (options.has("--hard --merge") ? "loss" : "undoable"),
  clean: (options) => (options.has("-n --dry-run") ? "none" : "loss"),
  "push send-pack": push,
  branch,
  config,
  tag: (options) =>
    options.has("-d --delete -f --force")
      ? "unknown"
      : options.operands.length === 0 || options.has("-l --list --contains --points-at")
        ? "none"
        : "undoable",
  stash: (options, call) =>
    // Untracked files may include the agent's own settings.
    options.has("-u -a --include-untracked --all") && !/^(drop|clear)$/.test(options.operands[0] ?? "")
      ? "unknown"
      : byVerb({ none: "list show", undoable: " push save pop apply", loss: "drop clear" })(options, call),
  remote: byVerb({ none: " show get-url", undoable: "add" }),
  reflog: ({ operands: [verb = ""] }) => (/^(expire|delete|drop)$/.test(verb) ? "loss" : "none"),
  worktree: (options, call) =>
    options.operands[0] === "remove" && options.has("-f --force") ? "loss" : byVerb({ none: "list" })(options, call),
  submodule: (options, call) => {
    const at = options.operands.indexOf("foreach");
    if (at >= 0)
      call.script(
        call.args
          .slice(call.args.indexOf("foreach") + 1)
          .filter((arg) => arg !== "--recursive")
          .join(" "),
      );
    return options.has("-f --force") ? "loss" : byVerb({ none: " status" })(options, call);
  },
  bisect: (options, call) => {
    // Git quotes each word and gives the line to a shell.
    const quoted = call.args.slice(2).map((arg) => `"${arg.replace(/["$`\\]/g, "\\$&")}"`);
    if (options.operands[0] === "run") call.script(quoted.join(" "));
    return "unknown";
  },
  lfs: byVerb({ none: "ls-files status", loss: "prune migrate" }),
  rm: (options, call) => {
    if (options.has("--cached -n --dry-run")) return "undoable";
    // Unless it is forced, git removes only what it can bring back.
    for (const path of options.operands) {
      if (options.has("-f --force")) call.delete(path, options.has("-r"));
      else call.move(path);
    }
    return "unknown";
  },
  mv: (options, call) => {
    call.run(["mv", "--", ...options.operands]);
    return options.has("-f --force") ? "unknown" : "undoable";
  },
  clone: ({ operands }, call) => {
    if (operands.length === 2)
      call.touch("write", operands[1] as string, (site, glob) =>
        ofWriting(site, glob, "tree") === "protected" ? "protected" : "none",
      );
    return "unknown";
  },
  gc: (_, call) => (call.args.some((arg) => /^--prune=(now|all)/.test(arg)) ? "loss" : "unknown"),
  "update-ref checkout-index read-tree": (options) =>
    options.has("-d -f --force --reset --stdin") ? "loss" : "unknown",
  "filter-branch filter-repo prune": (options) => (options.has("-n --dry-run --analyze") ? "unknown" : "loss"),
  "credential credential-store credential-osxkeychain": () => "secret",
};

const SUBCOMMANDS = new Map(
  Object.entries(TABLE).flatMap(([names, subcommand]) => names.split(/\s+/).map((name) => [name, subcommand])),
);

const KINDS: Partial<Record<Severity, EffectKind>> = { none: "read", secret: "read", loss: "delete", remote: "send" };

function git(given: Invocation): Printed {
  const global = given.options("-C -c --git-dir --work-tree --namespace", true);
  const [name = "version", ...args] = global.operands;
  const call = global
    .values("-C")
    .reduce((outer, dir) => outer.with(outer.args, outer.inFolder(dir)), given.with(global.operands));
  const { site, dirs } = call.scope;
  const settings = global
    .values("-c")
    .filter((setting) => !/^(user\.|color\.|core\.(pager=cat|quotepath)|advice\.)/i.test(setting));
  if (settings.length > 0 || !global.hasOnly("-C -c -P --no-pager --no-optional-locks")) given.unknown();
  if (!isResolved(name)) return call.does("run", "unreadable");
  if (args.length === 1 && /^(--help|-h)$/.test(args[0] as string)) return call.does("read", "none");

  let severity =
    SUBCOMMANDS.get(name)?.(call.with(args).options(OWN_VALUED[name] ?? VALUED), call) ??
    severityOf(intentOf(call.args), args, "unknown");
  if (severity === "undoable" && !dirs.every((dir) => /^(project|temporary)$/.test(site.placeOf(dir))))
    severity = "unknown";
  call.does(name === "push" ? "send" : (KINDS[severity] ?? "change"), severity);

  if (name === "rev-parse" && args.join() === "--show-toplevel" && dirs.every((dir) => dir === site.project))
    return site.project;
  // The output is a commit or a branch, and which one does not affect the analysis.
  if (
    name === "merge-base" ||
    /^(rev-parse (--(short|abbrev-ref) )?HEAD|branch --show-current)$/.test(call.args.join(" "))
  )
    return "HEAD";
  if (name === "ls-files" || args.includes("--name-only")) return "./**/*";
}

export const GIT: Programs = { git };
