import { isResolved, moreSevere, type Severity } from "../effects.ts";
import { DATABASE } from "../files/names.ts";
import type { Invocation, Printed, Program, Programs } from "../invocation.ts";
import { setOf } from "../wildcards.ts";
import { severityOfQuery } from "./queries.ts";
import { unlisted } from "./unlisted.ts";
import { destroys } from "./verbs.ts";

/** A database that lives in memory, or in a temporary file. */
const isScratch = (call: Invocation, arg: string) =>
  arg === ":memory:" ||
  (DATABASE.test(arg) && call.resolve(arg).every((path) => call.scope.site.placeOf(path) === "temporary"));

/** `files` are scripts, whose text is seen only if the same command wrote it. */
function query(call: Invocation, given: string[], files: string[] = []): void {
  const { stdin } = call.scope;
  const queries = [...given, ...files.map((file) => call.read(file)), ...(stdin === undefined ? [] : [stdin])];
  // With no query, the client is interactive, and the gate does not see what is typed into it.
  let severity = queries.map(severityOfQuery).reduce<Severity>(moreSevere, queries.length > 0 ? "none" : "unknown");
  if (files.some(destroys)) severity = "loss";
  if (given.some((text) => text.trim().startsWith("\0"))) severity = moreSevere(severity, "unreadable");
  if (call.args.some((arg) => isScratch(call, arg)) && severity === "loss") severity = "unknown";
  for (const [, command = ""] of queries.join("\n").matchAll(/(?:\\!|^\.(?:shell|system))(.*)/gm)) call.script(command);
  call.does(severity === "none" ? "read" : severity === "loss" ? "delete" : "change", severity);
}

/** A client that takes queries after the options `inline`, and scripts after `scripts`. */
const client =
  (inline: string, scripts = ""): Program =>
  (call) => {
    const options = call.options(`${inline} ${scripts} -h -U -u -d -o --output`);
    for (const file of options.values("-o --output")) call.write(file);
    if (options.has("--pager --tee --log-file -L")) call.unknown();
    query(call, options.values(inline), options.values(scripts));
  };

const REDIS_READS = setOf(
  "get mget keys scan info ping ttl pttl type exists dbsize hget hgetall hkeys llen lrange smembers scard zrange zcard strlen xlen",
);

function redis(call: Invocation): Printed {
  const options = call.options("-h -p -a -n -u -s -r -i --user --pass --pattern --count", true);
  const [command = ""] = options.operands;
  const isRead = REDIS_READS.has(command.toLowerCase()) || (command === "" && options.has("--scan"));
  if (isRead && !options.has("--eval --rdb --pipe")) return call.does("read", "none");
  const isLoss = /\b(flush(all|db)|del|unlink)\b/i.test(
    command.toLowerCase() === "eval" ? options.operands.join(" ") : "",
  );
  query(call, command && isResolved(command) ? [isLoss ? "del" : options.operands.slice(0, 2).join(" ")] : []);
  if (/^(cluster|script|function|acl)$/i.test(command) && destroys(options.operands[1] ?? ""))
    call.does("delete", "loss");
}

export const DATABASES: Programs = {
  "psql pgcli usql": client("-c --command", "-f --file"),
  "mysql mariadb mycli": client("-e --execute --init-command"),
  "cqlsh beeline hive spark-sql trino presto": client("-e --execute", "-f --file"),
  sqlcmd: client("-Q -q", "-i"),
  "clickhouse-client snowsql": client("-q --query", "-f --queries-file"),
  "mongo mongosh": client("--eval", "-f --file"),
  "cypher-shell": (call) => query(call, call.options("-u -p -a -d").operands),
  "sqlite3 sqlite duckdb": (call) => {
    const options = call.options("-cmd -c -s -init -separator -nullvalue");
    query(call, [...options.values("-cmd -c -s"), ...options.operands.slice(1)], options.values("-init"));
  },
  "redis-cli valkey-cli keydb-cli": redis,
  "dropdb dropuser pg_resetwal pg_dropcluster": (call) => call.does("delete", "loss"),
  "pg_dump pg_dumpall mysqldump mongodump mongoexport createdb": (call) => call.unknown(),
  pg_isready: (call) => call.does("read", "none"),
  pg_restore: (call) =>
    call.options("-d -h -U -p -j -f").has("-c --clean") ? call.does("delete", "loss") : call.unknown(),
  "flyway liquibase alembic goose dbmate migrate knex sequelize diesel sqlx": (call) =>
    call.args.some((arg) => /(^|:)(clean|down|downgrade|undo|revert)(:|$)/.test(arg))
      ? call.does("delete", "loss")
      : unlisted(call),
};
