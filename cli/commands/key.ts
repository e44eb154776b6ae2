import { existsSync } from "node:fs";
import { type Command, InvalidArgumentError } from "commander";
import type { ApiKey, Keyring } from "../../core/api-keys.ts";
import { MOST_PARTS, secretsOf } from "../../core/keyring-secrets.ts";
import { SCOPES, type Scope } from "../../core/scopes.ts";
import { table } from "../format.ts";
import { helpFooter } from "../help.ts";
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

function noteNextStep(path: string): void {
  const write = `npx margingate key secrets${path === KEYRING_FILE ? "" : ` --keyring ${path}`} > ${SECRETS_FILE}`;
  note(
    `"margingate serve" sees this within a second. A worker on Cloudflare is unchanged until you run: ${write} && npx wrangler secret bulk ${SECRETS_FILE} --env=""`,
  );
}

async function add(name: string, options: AddOptions): Promise<void> {
  const { scope, gate, doer, session, actor } = options;
  const key = { name, scopes: scope, gates: gate, doers: doer, sessions: session, actor, token: newToken() };
  const added = await keyringOf([key]);
  await changeKeyring(options.keyring, (keyring) => {
    if (keyring.keys.some((key) => key.name === name))
      throw new Error(`there is already a key named "${name}". Choose another name, or revoke that key first.`);
    const grown = { ...keyring, keys: [...keyring.keys, ...added.keys] };
    if (partsOf(grown) <= MOST_PARTS) return grown;
    throw new Error(`the keyring would not fit in ${MOST_PARTS} secrets of 5 KB. Revoke keys that are not in use.`);
  });
  noteNextStep(options.keyring);
  note('For a first deploy, give that file to "wrangler deploy" as --secrets-file instead.');
  note("Only the token's hash is kept, so save the token now: it will not be shown again.");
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
  await changeKeyring(options.keyring, (keyring) => {
    const keys = keyring.keys.filter((key) => key.name !== name);
    if (keys.length === keyring.keys.length)
      throw new Error(`${options.keyring} has no key named "${name}". "margingate key list" shows the names.`);
    return { ...keyring, keys };
  });
  noteNextStep(options.keyring);
  note(
    'After a rollback, wrangler refuses that command. In that case, deploy with the output of "key secrets" as --secrets-file.',
  );
  printResult(options, { revoked: name }, `Revoked "${name}".`);
}

async function secrets({ keyring: path }: KeyringOptions): Promise<void> {
  let result: Record<string, string> | null = null;
  try {
    // Printing an empty keyring for a mistyped path would lock every caller out.
    if (!existsSync(path)) throw new Error(`there is no ${path}. "margingate key add" makes one.`);
    result = secretsOf(await readKeyring(path));
  } finally {
    // After an error, print null: wrangler would accept empty input from a pipe, but it rejects null.
    printResult({ json: true }, result, "");
  }
}

const SECRETS_HELP = helpFooter(
  [`key secrets > ${SECRETS_FILE}`],
  `A long keyring is split into as many as ${MOST_PARTS} secrets, of 30 to 40 keys each.
Upload all of them: if one is missing, the worker accepts no key.`,
);

export function register(program: Command): void {
  const key = program
    .command("key")
    .description("add, list and revoke API keys")
    .addHelpText("after", helpFooter(["key add harness --scope check,evidence"]));
  const subcommand = (usage: string, description: string, help: string) =>
    key
      .command(usage)
      .description(description)
      .addHelpText("after", help)
      .option("--keyring <file>", "where the keys' hashes are kept", KEYRING_FILE)
      .addOption(jsonOption());

  subcommand(
    "add <name>",
    "make a key and print its token",
    helpFooter(["key add harness --scope check,evidence --gate refunds"]),
  )
    .requiredOption("--scope <scopes>", `what the key may do: any of ${SCOPES.join(",")}`, scopes)
    .option("--gate <name>", "confine the key to this gate (repeatable)", repeated)
    .option("--doer <name>", "confine the key to this doer (repeatable)", repeated)
    .option("--session <id>", "confine the key to this session (repeatable)", repeated)
    .option("--actor <name>", "confine the key to this actor")
    .action(add);
  subcommand("list", "show the keys, without their tokens", helpFooter(["key list"])).action(list);
  subcommand("revoke <name>", "remove a key", helpFooter(["key revoke harness"])).action(revoke);
  subcommand(
    "secrets",
    "print the keyring as secrets, for wrangler's `secret bulk` or `--secrets-file`",
    SECRETS_HELP,
  ).action(secrets);
}
