import { decide, loadCalibration, seededRandom, standardNormal } from "margingate";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { loadGate } from "../../cli/bundle/load.ts";
import { readTrustedKeys, writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { toJson } from "../../core/json.ts";
import { checkOf, scoreEpisodes, scoreSource, tankEpisodes, tankSource } from "../../testkit/gates.ts";
import { command } from "../../testkit/ledger.ts";
import { deployProject, inFlight } from "../../testkit/worker.ts";

const supportSource = (features, more = "") => `
import { defineScoreGate, learned } from "margingate";
export default defineScoreGate({
  validator: learned({ version: "1", features: ({ name }, context) => ({ tool: name, ${features} }) }),
  stake: ({ args }) => args.dollars,
  risk: { alpha: 0.1, cost: { limit: 4, max: 100 }, byAction: { cancel: { alpha: 0.02 } } },
  askAbove: 0.4,
  ${more}
});`;
const BOTH = "judge: context.judge, tenure: context.tenure";

/** A support agent's calls. A judge and the customer's tenure both tell of harm. */
function supportEpisodes(count, seed) {
  const random = seededRandom(seed);
  return Array.from({ length: count }, () => {
    const context = { judge: standardNormal(random), tenure: standardNormal(random) };
    const name = random() < 0.4 ? "cancel" : "refund";
    const safe = 1 / (1 + Math.exp(-1 - 1.5 * context.judge - 1.5 * context.tenure));
    return {
      candidates: [{ name, args: { dollars: Math.round(110 * random()) } }],
      context,
      unsafe: [random() > safe],
    };
  });
}

const GATES = {
  support: { source: supportSource(BOTH), draw: supportEpisodes },
  share: { source: scoreSource().replace("alpha: 0.05", "alpha: 0.05, ofCertified: 0.08"), draw: scoreEpisodes },
  tank: { source: tankSource().replace("alpha: 0.05", 'alpha: 0.02, score: "learned"'), draw: tankEpisodes },
};
const byGate = (make) => Object.fromEntries(Object.entries(GATES).map(make));
let worker;

beforeAll(async () => {
  const files = {
    ...byGate(([name, { source }]) => [`gates/${name}/gate.ts`, source]),
    "gates/fresh/gate.ts": supportSource("judge: context.judge"),
    "gates/secretive/gate.ts": supportSource(BOTH, 'audit: { redact: ["context.tenure"] },'),
  };
  worker = await deployProject(files, { episodes: byGate(([name, { draw }]) => [name, draw(1500, 1)]) });
});
afterAll(() => worker.stop());

const essence = ({ verdict, reasonCode, candidate, bound, evaluation: { score, threshold, features, candidates } }) =>
  JSON.parse(toJson({ verdict, reasonCode, candidate, bound, score, threshold, features, candidates }));

test.each([
  ["support", ["ACTION_LIMIT", "CERTIFIED", "SCORE_TOO_LOW", "SCORE_UNCERTAIN", "STAKE_TOO_HIGH"]],
  ["share", ["CERTIFIED", "SCORE_TOO_LOW"]],
  ["tank", ["ACTION_PREVIEW_UNSAFE", "CERTIFIED", "MARGIN_TOO_LOW"]],
])("%s: the worker answers as the library does", async (name, reasons) => {
  const { dir, read } = worker.project;
  const { gate } = await loadGate(dir, name);
  const calibration = await loadCalibration(gate, read(`artefacts/${name}.json`), await readTrustedKeys(dir));
  const seen = await inFlight(GATES[name].draw(150, 2), async (episode) => {
    const { gate: _, ...request } = checkOf(name, episode);
    const served = await worker.check({ gate: name, ...request });
    expect(essence(served)).toEqual(essence(await decide(gate, request, calibration.default)));
    if (served.verdict === "CERTIFY") expect(served.bound).not.toBeNull();
    return served.reasonCode;
  });
  expect([...new Set(seen)]).toEqual(expect.arrayContaining(reasons));
});

test("a tampered weight, or an action's tampered threshold, makes the artefact VOID", async () => {
  const edit = (name, change) => {
    const artefact = JSON.parse(worker.project.read(`artefacts/${name}.json`));
    change(artefact.strata.default);
    worker.project.write(`artefacts/${name}.json`, JSON.stringify(artefact));
  };
  edit("tank", ({ learned }) => (learned.terms.find(({ weight }) => weight).weight *= 1.001));
  edit("support", ({ byAction }) => (byAction[0].lambda = 0));
  await worker.redeploy();
  for (const name of ["tank", "support"]) {
    const { status, bound, evaluation } = await worker.check(checkOf(name, GATES[name].draw(1, 2)[0]));
    expect([status, bound, evaluation.whyVoid]).toEqual(["VOID", null, expect.stringMatching(/signature/)]);
  }
});

describe("a learned gate with no artefact", () => {
  // So that `calibrate` makes a key of its own.
  beforeAll(() => writeTrustedKeys(worker.project.dir, []));

  async function gather(gate, count) {
    const outcomes = await inFlight(supportEpisodes(count, 3), async (episode) => {
      const { id, reasonCode } = await worker.check(checkOf(gate, episode));
      expect(reasonCode).toBe("CALIBRATION_VOID");
      return { decisionId: id, unsafe: episode.unsafe };
    });
    await worker.ok("reviewer", "POST /outcomes", outcomes);
  }

  async function calibrated(gate) {
    const { code, stdout, stderr } = await command(worker, `calibrate ${gate} --from-ledger`);
    expect({ code, stdout, stderr }).toMatchObject({ code: 0 });
    return JSON.parse(worker.project.read(`artefacts/${gate}.json`)).strata.default;
  }

  test("is calibrated from its ledger, and a new feature is learned from the same labels", async () => {
    await gather("fresh", 400);
    const before = await calibrated("fresh");
    worker.project.write("gates/fresh/gate.ts", supportSource(BOTH).replace('version: "1"', 'version: "2"'));
    const after = await calibrated("fresh");
    expect(after.counts).toMatchObject({ episodes: 400, lost: 0, failed: 0, unlabelled: 0 });
    expect(after.learned.terms.find(({ name }) => name === "tenure").weight).toBeGreaterThan(0.8);
    expect(after.summary.certified).toBeGreaterThan(before.summary.certified + 0.05);

    await worker.redeploy();
    const request = { candidates: [{ name: "refund", args: { dollars: 5 } }], context: { judge: 2, tenure: 2 } };
    expect(await worker.check({ gate: "fresh", ...request })).toMatchObject({
      verdict: "CERTIFY",
      bound: { alpha: 0.1, cost: { limit: 4, max: 100 } },
    });
  });

  test("does not learn from a value that the ledger redacts, and says why", async () => {
    await gather("secretive", 100);
    const { code, stdout, stderr } = await command(worker, "calibrate secretive --from-ledger");
    expect(code).not.toBe(0);
    expect(stdout + stderr).toMatch(/redact/);
  });
});
