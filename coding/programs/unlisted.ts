import { graver, type Severity } from "../effects.ts";
import { isSecret, isSetting } from "../files/names.ts";
import { baseName } from "../files/paths.ts";
import type { Invocation, Printed } from "../invocation.ts";
import { severityOfQuery } from "./queries.ts";
import { type Intent, intentOf, isDryRun, severityOf, wordsOf } from "./verbs.ts";

/** A script's name is weaker evidence than a subcommand, so fewer words count. */
const DESTRUCTIVE_NAME = /^(delete|destroy|purge|drop|wipe|nuke|teardown|truncate|erase)$/;

const BEFORE_A_QUERY =
  /^(-[ceqQ]|--(command|query|sql|execute|eval|statement|query-string)|query|sql|execute|exec|shell)$/;

/** These print settings for the shell, and are meant to be given to `eval`. */
const SHELL_SETUP = /^(init|env|hook|shellenv|activate|completions?|shell\.\w+)$/;

export function describe(call: Invocation, { verb }: Intent, severity: Severity): void {
  const kind =
    verb === "destroy" ? "delete" : verb === "read" ? "read" : verb === "publish" ? "send" : verb && "change";
  call.does(kind ?? "run", severity);
}

/** The harm in the queries, commands and paths among a program's arguments. */
export function inspectArguments(call: Invocation): void {
  call.args.forEach((arg, at) => {
    const previous = call.args[at - 1] ?? "";
    const [option = "", value] = arg[0] === "-" ? arg.split(/=(.*)/s) : [];
    const query = BEFORE_A_QUERY.test(option)
      ? value
      : BEFORE_A_QUERY.test(previous) || (/^(DROP|TRUNCATE|DELETE FROM) /.test(arg) && previous[0] !== "-")
        ? arg
        : undefined;
    if (query !== undefined && severityOfQuery(query) === "loss" && /[ (]/.test(query)) call.does("delete", "loss");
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

/** A program that no table names, such as a project's own script. It is never cleared, and its words may show a harm. */
export function unlisted(call: Invocation): Printed {
  const words = wordsOf(baseName(call.name));
  const isCmdlet = /^(Remove|Clear|Format)-[A-Z]/.test(call.name);
  const isNamedSo = isCmdlet || (!words.includes("test") && words.some((word) => DESTRUCTIVE_NAME.test(word)));
  const intent = intentOf(call.args);
  if (isNamedSo && !isDryRun(call.args)) call.does("delete", "loss");
  else describe(call, intent, graver(severityOf(intent, call.args, "unknown"), "unknown"));
  inspectArguments(call);
  if (call.name === "ssh-agent" || SHELL_SETUP.test(call.args[0] ?? "")) return ":";
}
