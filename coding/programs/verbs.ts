import type { Severity } from "../effects.ts";
import { setOf } from "../wildcards.ts";

// Most tools name what they do with a verb, so these rules serve for programs that no table knows.

const DESTROYS =
  setOf(`delete del destroy purge drop dropall terminate wipe erase prune remove rm rmr rmi rb rmdir truncate flush
  flushall flushdb reset revoke deregister unregister unpublish yank nuke teardown expunge obliterate forget shred trash empty
  decommission deprovision disable deactivate cancel refund void rotate uninstall undeploy unset rollback evict drain detach
  disassociate suspend undefine dispose discard fresh clear expire abandon assassinate unsubscribe unprovision retire zap rmm rmdirs
  reimage untag unprotect unbind unassign rekey cleanse`);

const PUBLISHES = setOf("publish deprecate");

const CHANGES =
  setOf(`create add set put update patch edit apply deploy push upload sync copy cp mv move rename start stop restart
  scale run exec execute invoke send post write import restore enable attach merge close open install upgrade migrate init
  login logout use switch link promote new comment build generate trigger replace modify call`);

const READS = setOf("get list ls describe show view inspect whoami");

/** These are often nouns, so they count as a read only when they are the last word. */
const MAY_READ = setOf("status info version search help history logs top ps");

/** These count inside a longer word too, as in `deletetable` and `ldapdelete`. */
export const DESTRUCTIVE_STEM = /(?<!un)(delete|destroy|purge)(?![drs]$|ed$)/;

const isDestructive = (word: string) =>
  DESTROYS.has(word) ||
  DESTRUCTIVE_STEM.test(word) ||
  /^(clear|del|drop|reset)(snapshot|zone|key|user|db|table|princ)|^(remove|truncate|revoke|terminate)[a-z]{3}|flush$/.test(
    word,
  );

/** These are often routine. They count as destructive with a flag such as `--force`, or on a data store. */
const MAY_DESTROY = setOf("clean cleanup gc trim sanitize recreate compact kill abort format overwrite restore");
const CONFIRMS = /^(-f|-y|--(force|yes|confirm|no-confirm|auto-approve))$/;
const REFILLS = setOf("load refresh");
const STORE = /^(db|database|eventdata|migrate|snapshot|topic|queue|bucket|volume|storage)s?$|back(up|rest)/;

/** Whether the words name a store of data, and something that empties or replaces it. */
export const emptiesStore = (words: readonly string[]): boolean =>
  words.some((word) => STORE.test(word)) &&
  words.some((word) => MAY_DESTROY.has(word) || REFILLS.has(word) || DESTROYS.has(word));

/** In a hosted service, a word such as `clean` cannot refer to build output, so it counts as disruptive. */
export const disruptsService = ({ words }: Intent): boolean =>
  words.some((word) => MAY_DESTROY.has(word) || /^(rebuild|unlink|invalidation|disconnect|regenerate)$/.test(word));

/** After a noun, as in `flags archive`, these take something out of service. */
const RETIRES = setOf("archive kill leave failover shutdown");

/** Options that turn an ordinary command into one that loses data. */
const DESTRUCTIVE_OPTION =
  /^--?(delete|destroy|purge|drop|wipe|truncate|prune|nuke|rmr?$|clear$|shrink|expunge|remove$|remove-(all|files|source-files|unversioned)|force-(reset|delete)|reset-offsets|replace-all|overwrite-(dest|exist)\w*|full-refresh|(yes-)?i-(really|know|am-sure|understand)|doit|(accept|allow)-(data-loss|destructive))(?![a-z])/;

const SCALES_TO_NOTHING = /(^| )--[a-z-]{0,20}(replicas|desired-\w+|num-nodes|node-count|instances)[ =]0( |$)/;

const DRY_RUN = /^--?(dry-?run(=(true|client|server))?|what-?if|help)$/i;

export const PRODUCTION = /(^|[^a-z])(prod|production|prd|live)([^a-z]|$)/i;

const SECRET_NOUN = /^(secrets?|tokens?|passwords?|credentials?|creds|apikeys?|keys)$/;

/** The words of a name such as `db:drop`, `delete-bucket` or `deleteMany`. */
export const wordsOf = (name: string): string[] =>
  name
    .replace(/([a-z])([A-Z])/g, "$1 $2")
    .toLowerCase()
    .split(/[-_:./ ]+/);

export const destroys = (name: string): boolean => wordsOf(name).some(isDestructive);

/** Finds the operation in a request's body: the value of a key such as `action`, a key, an XML tag or a mutation. */
const OPERATION =
  /\b(?:action|op|operation|cmd|command|_?method)"?\s?[:=]\s?"?([\w.]{1,60})|"(\w{1,60})":\s?\{|<(\w{1,60})>|\bmutation\b[^{]{0,200}\{\s{0,80}(\w{1,60})/gi;

export const requestsDeletion = (body: string): boolean =>
  Array.from(body.matchAll(OPERATION)).some((found) => destroys(found.slice(1).join("")));

export const isDryRun = (args: readonly string[]): boolean => args.some((arg) => DRY_RUN.test(arg));

export interface Intent {
  verb: "destroy" | "publish" | "change" | "read" | undefined;
  /** The words of the command, up to and including its verb. */
  words: string[];
}

/**
 * Matches a subcommand, such as `db:drop`, `vm.destroy` or gRPC's `shop.Users/DeleteUser`. A short suffix after a dot
 * is treated as a file extension.
 */
const COMMAND_WORD =
  /^[a-zA-Z][\w:-]{0,60}$|^[a-zA-Z_]+(\.([a-zA-Z_]{4,}|rm))+$|^[a-z][\w.]{0,60}\.[A-Z]\w*\/[A-Z]\w+$/;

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

/** Infers what a command does from its words. Paths, sentences and option values are ignored. */
export function intentOf(args: readonly string[], program = ""): Intent {
  const intent: Intent = { verb: undefined, words: [] };
  for (const [at, arg] of args.slice(0, 40).entries()) {
    if (DESTRUCTIVE_OPTION.test(arg) && !/=(false|0)$/.test(arg)) return { ...intent, verb: "destroy" };
    if (!COMMAND_WORD.test(arg)) continue;
    const mayBeValue =
      /^-[^=]+$/.test(args[at - 1] ?? "") &&
      args[at - 1] !== "--" &&
      !/^(-y|--force|--yes)$/.test(args[at - 1] as string);
    const words = wordsOf(arg);
    const verb = verbOf(words);
    if (intent.verb === undefined) {
      // The word is an option's value in `--env test-reset`, but a verb in `--yes delete`.
      if (
        mayBeValue &&
        (words.length > 1 || verb !== "destroy") &&
        !isDestructive(words[0] as string) &&
        !DESTRUCTIVE_STEM.test(words.at(-1) as string)
      )
        continue;
      intent.words.push(...words);
      intent.verb = verb;
    } else if (!mayBeValue && verb && verb !== "read" && intent.verb !== "destroy") {
      // The earlier verb may have been a noun, as in `run delete`. A compound word here is more likely a name.
      const isVerb = words.length === 1 || /^(run|exec|migrate|deploy)$/.test(intent.words.at(-1) as string);
      if (isVerb && (verb !== "change" || intent.verb === "read")) intent.verb = verb;
    }
  }
  if (intent.verb === undefined && MAY_READ.has(intent.words.at(-1) as string)) intent.verb = "read";
  const isConfirmed = intent.words.some((word) => MAY_DESTROY.has(word)) && args.some((arg) => CONFIRMS.test(arg));
  const stores = wordsOf(program).filter((word) => STORE.test(word));
  if (intent.verb !== "read" && (isConfirmed || emptiesStore([...stores, ...intent.words]))) intent.verb = "destroy";
  return intent;
}

/** Whether the command prints a secret. A list of secrets gives only their names. */
export function revealsSecret({ verb, words }: Intent, args: readonly string[]): boolean {
  if (args.some((arg) => /^--(with-decryption|reveal|show-(token|secrets?|password))/.test(arg))) return true;
  if (verb === "change" || !words.some((word) => SECRET_NOUN.test(word))) return false;
  return !words.some((word) => /^(list|ls|describe|scan)$/.test(word));
}

/** The severity of a command that acts on a service. `ofRead` is the severity to use for a plain read. */
export function severityOf(intent: Intent, args: readonly string[], ofRead: Severity): Severity {
  if (intent.verb === "read") return ofRead;
  if (isDryRun(args)) return "unknown";
  if (intent.verb === "destroy") return "loss";
  if (intent.verb === "publish" || SCALES_TO_NOTHING.test(args.join(" "))) return "remote";
  if (
    intent.verb === undefined &&
    args.slice(1, 4).some((arg, at) => RETIRES.has(arg) && /^[a-z]+$/.test(args[at] as string))
  )
    return "remote";
  const isDisruptive = intent.words.some((word) => /^(deploy|apply|promote|restore|stop|scale|migrate)$/.test(word));
  return isDisruptive && args.some((arg) => arg.length < 80 && PRODUCTION.test(arg)) ? "remote" : "unknown";
}
