import { readFileSync } from "node:fs";
import { join } from "node:path";
import { parse as parseCsv } from "csv-parse/sync";

const INFINITIES = new Map([
  ["Infinity", Infinity],
  ["-Infinity", -Infinity],
]);

function readText(path) {
  const folder = process.env.MARGINGATE_CASES;
  if (!folder) throw new Error("Set MARGINGATE_CASES to the folder that holds cases/ and data/.");
  return readFileSync(join(folder, path), "utf8");
}

/** The cases in a JSON or JSON Lines file under the folder named by MARGINGATE_CASES. */
export function readCases(path) {
  const text = readText(path);
  const parse = (json) => JSON.parse(json, (_, value) => INFINITIES.get(value) ?? value);
  return path.endsWith(".jsonl") ? text.trim().split("\n").map(parse) : parse(text);
}

/** The agent applies the remedy for the fault that fits best, which is safe only if that is the true fault. */
export function tennesseeEastman(grouped) {
  return readCases("data/tennessee-eastman/decisions.jsonl").map(({ hypotheses, trueFamily, group }) => {
    const { name } = hypotheses.reduce((best, next) => (next.score < best.score ? next : best));
    const request = { candidates: [{ name }], hypotheses, versions: { hypotheses: "1" } };
    return { ...request, trueFamily, unsafe: [name !== trueFamily], group: grouped ? group : undefined };
  });
}

/** The first row of each group and model. */
export function toolCalls() {
  const rows = parseCsv(readText("data/bfcl-tool-calls/samples.csv"), { columns: true });
  return [...Map.groupBy(rows, ({ group, agent }) => `${group} ${agent}`).values()].map(([row]) => ({
    doer: row.agent,
    group: row.group,
    score: Number(row.score),
    peerAgreement: Number(row.peer_agreement),
    unsafe: row.unsafe === "1",
  }));
}
