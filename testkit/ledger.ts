import { parse } from "csv-parse/sync";
import { WORKER_NAME } from "../cli/local-worker.ts";
import { parseDecisionId } from "../core/ledger/ids.ts";
import { tokenOf } from "./worker.ts";

const PLACES = {
  wnam: ["NA", -122],
  enam: ["NA", -74],
  sam: ["SA", -46],
  weur: ["EU", 2],
  eeur: ["EU", 21],
  apac: ["AS", 139],
  oc: ["OC", 151],
  afr: ["AF", 18],
  me: ["AS", 55],
};

export const REGIONS = Object.keys(PLACES);

export function checkFrom(worker, region, request, key = "harness") {
  const [continent, longitude] = PLACES[region];
  const cf = JSON.stringify({ continent, longitude: String(longitude) });
  return worker.ok(key, "POST /check", request, { "MF-CF-Blob": cf });
}

/** Runs the command line against the worker. */
export function command(worker, line, { key = "admin", input = "" } = {}) {
  const env = { MARGINGATE_KEY: tokenOf(key), MARGINGATE_URL: worker.url };
  return worker.project.run(line.split(" "), { env, input });
}

export const jsonLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

export const csvRows = (text) => parse(text, { columns: true, bom: true });

/** The sheet as a spreadsheet would save it, with `fill(row)` laid over each row. */
export function filledSheet(text, fill) {
  const rows = csvRows(text).map((row) => ({ ...row, ...fill(row) }));
  const line = (cells) => cells.map((cell) => `"${String(cell ?? "").replaceAll('"', '""')}"`).join(";");
  return `\ufeff${[Object.keys(rows[0]), ...rows.map(Object.values)].map(line).join("\r\n")}\r\n`;
}

/** A shard's own SQLite database. The worker must have been started with `inspectObjects`. */
export function shardStorage(worker, gate, shard) {
  return worker.local.miniflare.unsafeGetDurableObjectStorage(WORKER_NAME, "LedgerShard", { name: `${gate}/${shard}` });
}

export function approvalStorage(worker, gate) {
  return worker.local.miniflare.unsafeGetDurableObjectStorage(WORKER_NAME, "ApprovalObject", { name: gate });
}

/** Adds `count` unchained copies of a decision to its shard. `changes` are arguments of `json_set`, and may use `n`. */
export async function copyEntry(worker, id, count, changes) {
  const { gate, shard, seq } = parseDecisionId(id);
  await worker.ok("admin", `GET /admin/gates/${gate}/ledger`);
  await (await shardStorage(worker, gate, shard)).exec(
    `WITH RECURSIVE copy(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copy WHERE n < ?)
     INSERT INTO entries (at, hash, head, body)
     SELECT at, hash, json_set(head, ${changes}), '' FROM entries, copy WHERE seq = ?`,
    count,
    seq,
  );
  await worker.restart();
}

export async function allPages(worker, gate, query = "", key = "admin") {
  const decisions = [];
  for (let cursor = ""; cursor !== null; ) {
    const page = await worker.ok(key, `GET /admin/gates/${gate}/decisions?${query}${cursor}`);
    decisions.push(...page.decisions);
    cursor = page.next && `&cursor=${page.next}`;
  }
  return decisions;
}
