import assert from "node:assert/strict";
import { writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { artefactText, generateSigningKey, signArtefact } from "../../core/artefact/signing.ts";
import { scoreCheck } from "../gates.ts";
import { inFlight } from "../worker.ts";
import { timed } from "./rig.ts";

const CHECKS = 200;

/** Deploys the gate `scored` with a calibration for each of `doers`, and sends 200 checks at once to the new isolate. */
export async function startCold(worker, doers) {
  const artefact = JSON.parse(worker.project.read("artefacts/scored.json"));
  const scores = Array.from({ length: 1000 }, (_, at) => (at + Math.SQRT1_2) / 1000);
  const stratum = {
    ...artefact.strata.default,
    reference: { ...artefact.strata.default.reference, scores, size: 1000 },
  };
  const strata = Object.fromEntries(Array.from({ length: doers }, (_, doer) => [`doer-${doer}`, stratum]));
  const { trusted, privateKey } = await generateSigningKey();
  const text = artefactText(await signArtefact({ ...artefact, strata }, privateKey));
  await writeTrustedKeys(worker.project.dir, [trusted]);
  worker.project.write("artefacts/scored.json", text);
  await worker.redeploy();

  const check = (_, number) => worker.send(scoreCheck(0.9, { doer: `doer-${number % 5}` }));
  const [answers, ms] = await timed(() => inFlight(new Array(CHECKS), check, CHECKS));
  assert.deepEqual(new Set(answers.map(({ decision, status }) => `${decision} ${status}`)), new Set(["PASS VALID"]));
  assert.equal((await worker.rig()).counts.verifications, 1);
  return { doers, artefactMib: text.length / 2 ** 20, ms };
}
