import { decide, seededRandom } from "margingate";
import { scoreGate, times } from "./scored.ts";

export const versions = { validator: "1" };

export function draws(seed, count, make) {
  const random = seededRandom(seed);
  return times(count, () => make(random));
}

/** Half are refunds, which are the riskier. */
function call(random) {
  const [name, score] = [random() < 0.5 ? "refund" : "reply", random()];
  return { name, score, unsafe: random() < (1 - score) * (name === "refund" ? 0.8 : 0.2) };
}

export const past = draws(1, 3000, call);
export const dollars = ({ name }) => (name === "refund" ? 100 : 1);

export const outsideProduction = ({ name }, _, { stage }) => name === "refund" && stage !== "production";
export const ruled = (fires, more = {}, risk = { alpha: 0.02 }) =>
  scoreGate(risk, { rules: [{ name: "production only", verdict: "REJECT", message: "", fires, ...more }] });

export const requestOf = ({ name, score }) => ({ candidates: [{ name, score }], versions });
export const inProduction = (each) => ({ ...requestOf(each), metadata: { stage: "production" } });

/** Over fresh calls, on the passes that state a bound. */
export async function meanLoss(gate, stratum, checkOf, lossOf = () => 1) {
  const live = draws(2, 20_000, call);
  let sum = 0;
  for (const each of live) if (each.unsafe && (await decide(gate, checkOf(each), stratum)).bound) sum += lossOf(each);
  return sum / live.length;
}
