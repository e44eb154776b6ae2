import { calibrate, defineScoreGate } from "margingate";
import { expect, onTestFinished, test } from "vitest";
import { writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { scoreEpisodes } from "../../testkit/gates.ts";
import { command } from "../../testkit/ledger.ts";
import { deployProject, inFlight } from "../../testkit/worker.ts";

const RULED = `import { defineRuleGate } from "margingate";
export default defineRuleGate({ budgets: [{ name: "calls", limit: 80, windowMs: 1e9 }] });`;
const SCORED = `import { defineScoreGate } from "margingate";
export default defineScoreGate({ validator: { version: "1", score: ({ args }) => args.score }, risk: { alpha: 0.1 } });`;

test("a gate of rules alone is VALID, and its decisions calibrate the gate that replaces it", async () => {
  const worker = await deployProject({ "gates/growing/gate.ts": RULED });
  onTestFinished(worker.stop);
  const episodes = scoreEpisodes(100).map(({ candidates: [{ name, score }], unsafe }, at) => ({
    ...{ candidates: [{ name, args: { score } }], callId: `${at}`, unsafe },
  }));
  const answers = await inFlight(episodes, ({ unsafe: _, ...request }) =>
    worker.check({ gate: "growing", ...request }),
  );
  expect(await worker.ok("admin", "GET /admin/gates/growing")).toMatchObject({
    ...{ kind: "rule", status: "VALID", risk: null, artefact: null },
    doers: [{ verdicts: { CERTIFY: 80, ASK: 20 } }],
  });

  const outcomes = answers.map(({ id }, at) => ({ decisionId: id, unsafe: episodes[at].unsafe }));
  const label = (count) => worker.ok("reviewer", "POST /outcomes", outcomes.slice(0, count));
  worker.project.write("gates/growing/gate.ts", SCORED);
  await writeTrustedKeys(worker.project.dir, []);
  await label(30);
  expect((await command(worker, "calibrate growing --from-ledger")).stderr).toContain("episodes are unlabelled");
  await label(100);
  expect(await command(worker, "calibrate growing --from-ledger")).toMatchObject({
    code: 0,
    stderr: expect.not.stringContaining("unlabelled,"),
  });
  const gate = defineScoreGate({ validator: { version: "1", score: ({ args }) => args.score }, risk: { alpha: 0.1 } });
  const { lambda } = JSON.parse(worker.project.read("artefacts/growing.json")).strata.default;
  expect(lambda).toBe((await calibrate(gate, episodes)).strata.default.lambda);
});
