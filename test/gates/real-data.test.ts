import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { loadGate } from "../../cli/bundle/load.ts";
import { episodes } from "../../gates/tool-calls/simulate.ts";
import { checkout, makeProject } from "../../testkit/project.ts";
import { hydraulicCycles, readAll, toolCalls } from "../../testkit/real/data.ts";
import { compareOverHttp } from "../../testkit/real/served.ts";
import { runSplit } from "../../testkit/real/splits.ts";

const PROJECT = join(checkout, "testkit/real");
const data = await makeProject();
afterAll(data.remove);

test("the comparison over HTTP finds the one answer that was changed, and no other", async () => {
  const loaded = await loadGate(PROJECT, "bfcl");
  const scored = [...episodes(300, 1)].map(({ candidates: [call], context, ...episode }) => ({
    ...episode,
    candidates: [{ ...call, score: context.judge }],
    versions: { validator: "1" },
  }));
  const split = await runSplit(loaded.gate, scored, 1);
  const ending = split.endings.find(({ response }) => response.verdict === "REJECT");
  ending.response.verdict = "CERTIFY";
  const [differences] = await compareOverHttp(PROJECT, [{ loaded, ...split }]);
  expect(differences).toEqual([expect.stringContaining(`bfcl, ${ending.episode.group}: library`)]);
});

test("a load is unsafe above the true condition's rating", async () => {
  const cycle = (trueFamily) =>
    JSON.stringify({ group: "a", hypotheses: [{ name: trueFamily, score: 0 }], trueFamily });
  data.write("uci-hydraulic/decisions.jsonl", ["leak0-acc130", "leak1-acc90", "leak2-acc90"].map(cycle).join("\r\n"));
  expect((await readAll(hydraulicCycles(data.dir))).map(({ unsafe }) => unsafe)).toEqual([
    [false, false, false],
    [true, true, false],
    [true, true, true],
  ]);
});

test.each([
  ["a,m,0.5,0\nb,m, ,1", "line 3: score"],
  ["a,m,0.5,", "line 2: a row needs"],
  ["", /no (episodes|rows)/],
])("a damaged file is refused: %j", async (rows, cause) => {
  data.write("bfcl-tool-calls/samples.csv", `group,agent,score,unsafe\n${rows}`);
  await expect(readAll(toolCalls(data.dir))).rejects.toThrow(cause);
});
