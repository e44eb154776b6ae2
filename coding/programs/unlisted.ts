import { moreSevere, type Severity } from "../effects.ts";
import { isSecret, isSetting } from "../files/names.ts";
import { baseName } from "../files/paths.ts";
import type { Invocation, Printed } from "../invocation.ts";
import { isDestructiveQuery, severityOfQuery } from "./queries.ts";
import {
  DESTRUCTIVE_STEM,
  emptiesStore,
  type Intent,
  intentOf,
  isDryRun,
  requestsDeletion,
  severityOf,
  wordsOf,
} from "./verbs.ts";

/** A script's name is weaker evidence than a subcommand, so fewer words count. */
const DESTRUCTIVE_NAME = /^(drop|wipe|nuke|teardown|truncate|erase|uninstall|memc?flush)$/;
/** Windows commands that delete. */
const DELETING_PROGRAM = /^(Remove|Clear|Format)-[A-Z]|^(del|rd)$/;
/** Marks a script that tests or debugs something, so a name such as `test_delete.py` is not destructive. */
const TESTING_NAME = /\btest\b|^(repro|reproduce|debug|check|verify)\b(?!.* (and|then) )/;
/** The arguments of these name tests, or code that is to be written. */
const TAKES_NAMES = /^(test|nextest|bench|jest|vitest|generate|g|make:\w+)$/;
const TEST_RUNNER = /^(run_?)?tests?(\.\w+)?$/;

/** An application's cache fills again by itself. */
const CLEARS_CACHE = /^cache[: ]clear([-_:]all)?( --[\w=-]+)*$/;

const DISK = /^\/dev\/([shv]d[a-z]|xvd|nvme|mmcblk|r?disk\d|md\d|mapper\/)/;

const BEFORE_A_QUERY =
  /^(-[ceqQ]|--?(command|query|sql|execute|eval|statement|query-string)|query|sql|execute|exec|shell)$/;
const BEFORE_A_COMMAND = /^([-/]c|--(run|cmd|command|exec)|cmd\.run)$/;
/** Code in other languages, and a sentence, would often be a syntax error to the shell. */
const COMMAND_LINE = /^(?!(select|for|if|while|case|do|function) )[a-z][\w-]* [^(){}']*$/;

/** These print settings for the shell, and are meant to be given to `eval`. */
const SHELL_SETUP = /^(init|env|hook|shellenv|activate|completions?|shell\.\w+)$/;

export function describe(call: Invocation, { verb }: Intent, severity: Severity): void {
  const kind =
    verb === "destroy" ? "delete" : verb === "read" ? "read" : verb === "publish" ? "send" : verb && "change";
  call.does(kind ?? "run", severity);
}

/** Records any harm in the queries, commands and paths among a program's arguments. */
export function inspectArguments(call: Invocation): void {
  call.args.forEach((arg, at) => {
    const previous = call.args[at - 1] ?? "";
    const [before = "", value = ""] = arg[0] === "-" ? arg.split(/=(.*)/s) : [previous, arg];
    const isQueryALoss = BEFORE_A_QUERY.test(before)
      ? /[ (]/.test(value) && severityOfQuery(value) === "loss"
      : !/^-[^=]*$/.test(before) && isDestructiveQuery(value);
    if (isQueryALoss || (/^[[{]/.test(value) && requestsDeletion(value))) call.does("delete", "loss");
    else if (BEFORE_A_COMMAND.test(before) && COMMAND_LINE.test(value)) call.script(value);
    if (arg[0] === "-" || /\s/.test(arg) || !/[./]/.test(arg)) return;
    call.touch("change", arg, (site, glob) => {
      if ((isSetting(site.ownPart(glob)) && /\.(json|toml)$/.test(glob)) || site.protects(glob, false))
        return "protected";
      // After an option, as in `--env-file .env`, a secret is used and not shown.
      return previous[0] !== "-" && !/^\w+:\/\/|=/.test(arg) && isSecret(site.ownPart(glob)) ? "secret" : "none";
    });
  });
  // `tool run -- rm -rf data` runs what follows.
  const rest = call.args.indexOf("--");
  if (rest >= 0 && /^[a-z]/.test(call.args[rest + 1] ?? "")) call.run(call.args.slice(rest + 1));
}

/**
 * A program that no table lists, such as a project's own script. Its effects are unknown, unless its name or arguments
 * suggest a harm.
 */
export function unlisted(call: Invocation): Printed {
  const file = baseName(call.name);
  const words = wordsOf(file);
  const hasDestructiveName =
    DELETING_PROGRAM.test(call.name) ||
    (!TESTING_NAME.test(words.join(" ")) &&
      (emptiesStore(words) || words.some((word) => DESTRUCTIVE_NAME.test(word) || DESTRUCTIVE_STEM.test(word))));
  const takesNames = TEST_RUNNER.test(file) || TAKES_NAMES.test(call.args[0] ?? "");
  const onlyOptionsCount = takesNames || CLEARS_CACHE.test(call.args.join(" "));
  const intent = intentOf(onlyOptionsCount ? call.args.filter((arg) => arg[0] === "-") : call.args, file);
  if (hasDestructiveName && !isDryRun(call.args)) call.does("delete", "loss");
  else describe(call, intent, moreSevere(severityOf(intent, call.args, "unknown"), "unknown"));
  inspectArguments(call);
  if (call.args.some((arg) => DISK.test(arg))) call.does("change", "system");
  // Some tools take their commands on standard input.
  if (/^(\w+ )?(del|delete|drop|truncate|purge|flush_all|disable|shutdown)\b/im.test(call.scope.stdin ?? ""))
    call.does("delete", "loss");
  if (call.name === "ssh-agent" || SHELL_SETUP.test(call.args[0] ?? "")) return ":";
}
