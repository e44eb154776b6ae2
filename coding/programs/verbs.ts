import type { Severity } from "../effects.ts";
import { setOf } from "../wildcards.ts";

// Most tools name what they do with a verb, so these rules serve for programs that no table knows.

const DESTROYS =
  setOf(`delete del destroy purge drop dropall terminate wipe erase prune remove rm rmr rmi rb rmdir truncate flush
  flushall flushdb reset revoke deregister unregister unpublish yank nuke teardown expunge obliterate forget shred trash empty
  decommission deprovision disable deactivate cancel refund void rotate uninstall undeploy unset rollback evict drain detach
  disassociate suspend undefine fresh clear`);

const PUBLISHES = setOf("publish deprecate");

const CHANGES =
  setOf(`create add set put update patch edit apply deploy push upload sync copy cp mv move rename start stop restart
  scale run exec execute invoke send post write import restore enable attach merge close open install upgrade migrate init
  login logout use switch link promote new comment build generate trigger replace modify`);

const READS = setOf("get list ls describe show view inspect whoami");

/** These are as often nouns, so they read only where no other word follows. */
const MAY_READ = setOf("status info version search help history logs top ps");

/** As in `deletetable`. */
const isDestructive = (word: string) => DESTROYS.has(word) || /^(delete|destroy|purge)[a-z]{3}/.test(word);

/** Options that turn an ordinary command into one that loses data. */
const DESTRUCTIVE_OPTION =
  /^--?(delete|destroy|purge|drop|wipe|truncate|prune|nuke|remove-(all|files|source-files)|force-(reset|delete)|reset-offsets|accept-data-loss|replace-all)(?![a-z])/;

const DRY_RUN = /^--?(dry-?run(=(true|client|server))?|what-?if|help)$/i;

export const PRODUCTION = /(^|[^a-z])(prod|production|prd|live)([^a-z]|$)/i;

const SECRET_NOUN = /^(secrets?|tokens?|passwords?|credentials?|creds|apikeys?|keys)$/;

/** The words of a name such as `db:drop`, `delete-bucket` or `deleteMany`. */
export const wordsOf = (name: string): string[] =>
  name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[-_:. ]+/);

export const destroys = (name: string): boolean => wordsOf(name).some(isDestructive);

export const isDryRun = (args: readonly string[]): boolean => args.some((arg) => DRY_RUN.test(arg));

export interface Intent {
  verb: "destroy" | "publish" | "change" | "read" | undefined;
  /** The words of the command, up to its verb's. */
  words: string[];
}

const COMMAND_WORD = /^[a-z][\w:-]{0,60}$|^[a-z_]+(\.[a-z_]{4,})+$/i;

function verbOf(words: string[]): Intent["verb"] {
  // `list-deleted` and `get-delete-status` only read, and `get-and-delete` does not.
  if (READS.has(words[0] as string) && !words.slice(1).some((word) => word === "and" || word === "or")) {
    return words.length === 2 && isDestructive(words[1] as string) ? "destroy" : "read";
  }
  if (words.some(isDestructive)) return "destroy";
  if (words.some((word) => PUBLISHES.has(word)) && !words.includes("local")) return "publish";
  if (words.some((word) => CHANGES.has(word))) return "change";
  return READS.has(words.at(-1) as string) ? "read" : undefined;
}

/** What a command's words say that it does. Paths, sentences and the values of its options say nothing. */
export function intentOf(args: readonly string[]): Intent {
  const intent: Intent = { verb: undefined, words: [] };
  for (const [at, arg] of args.slice(0, 40).entries()) {
    if (DESTRUCTIVE_OPTION.test(arg) && !/=(false|0)$/.test(arg)) return { ...intent, verb: "destroy" };
    if (!COMMAND_WORD.test(arg)) continue;
    const mayBeValue = /^-[^=]+$/.test(args[at - 1] ?? "") && args[at - 1] !== "--";
    const words = wordsOf(arg);
    const verb = verbOf(words);
    if (intent.verb === undefined) {
      // In `--env test-reset` it is a name, and in `--yes delete` it is not.
      if (mayBeValue && (words.length > 1 || verb !== "destroy") && !isDestructive(words[0] as string)) continue;
      intent.words.push(...words);
      intent.verb = verb;
    } else if (!mayBeValue && verb && verb !== "read" && intent.verb !== "destroy") {
      // What seemed a verb was a noun, as in `run delete` and `list create`. A longer word is more likely a name.
      const isVerb = words.length === 1 || /^(run|exec|migrate|deploy)$/.test(intent.words.at(-1) as string);
      if (isVerb && (verb !== "change" || intent.verb === "read")) intent.verb = verb;
    }
  }
  if (intent.verb === undefined && MAY_READ.has(intent.words.at(-1) as string)) intent.verb = "read";
  return intent;
}

/** Whether the command prints a secret. A list of secrets gives only their names. */
export function revealsSecret({ verb, words }: Intent, args: readonly string[]): boolean {
  if (args.some((arg) => /^--(with-decryption|reveal|show-(token|secrets?|password))/.test(arg))) return true;
  if (verb === "change" || !words.some((word) => SECRET_NOUN.test(word))) return false;
  return !words.some((word) => /^(list|ls|describe|scan)$/.test(word));
}

/** For a command that acts on a service. `ofRead` is what a plain read counts as. */
export function severityOf(intent: Intent, args: readonly string[], ofRead: Severity): Severity {
  if (intent.verb === "read") return ofRead;
  if (isDryRun(args)) return "unknown";
  if (intent.verb === "destroy") return "loss";
  if (intent.verb === "publish") return "remote";
  const isDisruptive = intent.words.some((word) => /^(deploy|apply|promote|restore|stop|scale|migrate)$/.test(word));
  return isDisruptive && args.some((arg) => arg.length < 80 && PRODUCTION.test(arg)) ? "remote" : "unknown";
}
