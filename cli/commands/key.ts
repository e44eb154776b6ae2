import { existsSync } from "node:fs";
import { type Command, InvalidArgumentError } from "commander";
import type { ApiKey, Keyring } from "../../core/api-keys.ts";
import { MOST_PARTS, secretsOf } from "../../core/keyring-secrets.ts";
import { SCOPES, type Scope } from "../../core/scopes.ts";
import { table } from "../format.ts";
import { repeated } from "../options.ts";
import { changeKeyring, KEYRING_FILE, keyringOf, newToken, readKeyring } from "../project/keyring.ts";
import { type JsonOption, jsonOption, note, printResult } from "../terminal.ts";

const SECRETS_FILE = ".margingate/secrets.json";

interface KeyringOptions extends JsonOption {
  keyring: string;
}

interface AddOptions extends KeyringOptions {
  scope: Scope[];
  gate?: string[];
  doer?: string[];
  session?: string[];
  actor?: string;
}

function scopes(list: string, earlier: Scope[] = []): Scope[] {
  const given = list.split(",").map((name) => {
    const scope = SCOPES.find((known) => known === name.trim());
    if (!scope) throw new InvalidArgumentError(`The scopes are ${SCOPES.join(", ")}.`);
    return scope;
  });
  return [...new Set([...earlier, ...given])];
}

const partsOf = (keyring: Keyring) => Object.keys(secretsOf(keyring)).length - 1;

function noteNextStep(path: string, keyring: Keyring): void {
  const next =
    partsOf(keyring) === 0
      ? `npx wrangler secret put MARGINGATE_KEYS < ${path}`
      : `npx margingate key secrets${path === KEYRING_FILE ? "" : ` --keyring ${path}`} > ${SECRETS_FILE} && npx wrangler secret bulk ${SECRETS_FILE}`;
  note(`"margingate serve" sees this within a second. A worker on Cloudflare is unchanged until you run: ${next}`);
}

async function add(name: string, options: AddOptions): Promise<void> {
  const { scope, gate, doer, session, actor } = options;
  const key = { name, scopes: scope, gates: gate, doers: doer, sessions: session, actor, token: newToken() };
  const added = await keyringOf([key]);
  const saved = await changeKeyring(options.keyring, (keyring) => {
    if (keyring.keys.some((key) => key.name === name)) throw new Error(`there is already a key named "${name}".`);
    const grown = { ...keyring, keys: [...keyring.keys, ...added.keys] };
    if (partsOf(grown) <= MOST_PARTS) return grown;
    throw new Error(`the keyring would not fit in ${MOST_PARTS} secrets of 5 KB. Revoke keys that are not in use.`);
  });
  noteNextStep(options.keyring, saved);
  note("Only the token's hash is kept, so this is the one time that it is shown.");
  printResult(options, key, key.token);
}

function confinement({ gates, doers, sessions, actor }: Omit<ApiKey, "hash">): string {
  return Object.entries({ gates, doers, sessions, actor: actor && [actor] })
    .flatMap(([kind, names]) => (names ? [`${kind}: ${names.join(", ")}`] : []))
    .join("; ");
}

async function list(options: KeyringOptions): Promise<void> {
  const keys = (await readKeyring(options.keyring)).keys.map(({ hash: _, ...key }) => key);
  const rows = keys.map((key) => [key.name, key.scopes.join(", "), confinement(key)]);
  const text = keys.length > 0 ? table([["Name", "Scopes", "Confined to"], ...rows], 3) : "No keys.";
  printResult(options, { keys }, text);
}

async function revoke(name: string, options: KeyringOptions): Promise<void> {
  const saved = await changeKeyring(options.keyring, (keyring) => {
    const keys = keyring.keys.filter((key) => key.name !== name);
    if (keys.length === keyring.keys.length) throw new Error(`${options.keyring} has no key named "${name}".`);
    return { ...keyring, keys };
  });
  noteNextStep(options.keyring, saved);
  note('Wrangler refuses that after a rollback. Then deploy with the output of "key secrets" as --secrets-file.');
  printResult(options, { revoked: name }, `Revoked "${name}".`);
}

async function secrets({ keyring: path }: KeyringOptions): Promise<void> {
  let result: Record<string, string> | null = null;
  try {
    // An empty keyring in place of a mistyped path would lock every caller out.
    if (!existsSync(path)) throw new Error(`there is no ${path}. "margingate key add" makes one.`);
    result = secretsOf(await readKeyring(path));
  } finally {
    // At the end of a pipe, wrangler succeeds on empty input, and fails on null.
    printResult({ json: true }, result, "");
  }
}

export function register(program: Command): void {
  const key = program.command("key").description("add, list and revoke API keys");
  const subcommand = (usage: string, description: string) =>
    key
      .command(usage)
      .description(description)
      .option("--keyring <file>", "where the keys' hashes are kept", KEYRING_FILE)
      .addOption(jsonOption());

  subcommand("add <name>", "make a key and print its token")
    .requiredOption("--scope <scopes>", `any of ${SCOPES.join(",")}`, scopes)
    .option("--gate <name>", "confine it to this gate (repeatable)", repeated)
    .option("--doer <name>", "confine it to this doer (repeatable)", repeated)
    .option("--session <id>", "confine it to this session (repeatable)", repeated)
    .option("--actor <name>", "confine it to this actor")
    .action(add);
  subcommand("list", "show the keys, without their tokens").action(list);
  subcommand("revoke <name>", "remove a key").action(revoke);
  subcommand("secrets", "print the keyring as secrets, for wrangler's `secret bulk` or `--secrets-file`").action(
    secrets,
  );
}
