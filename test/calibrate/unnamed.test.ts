import { calibrate, seededRandom } from "margingate";
import { expect, test } from "vitest";
import { scoreGate, times } from "../support/scored.ts";

// A sheet's empty name is read as "action", and the ledger may have hidden one. Live, such calls have their real names.

const episode = (name, score, unsafe) => ({ candidates: [{ name, score }], unsafe });
const stratumOf = async (risk, episodes) => (await calibrate(scoreGate(risk), episodes)).strata.default;

test.each(["action", "[redacted]"])("harm counts in episodes whose name is only %s", async (name) => {
  const random = seededRandom(1);
  const calls = times(1000, random).map((score) => [score, random() < (1 - score) / 2]);
  const withNames = (nameAt) => calls.map(([score, unsafe], at) => episode(nameAt(at), score, unsafe));
  const [whole, partly] = await Promise.all(
    [() => "read", (at) => (at % 4 ? name : "read")].map((nameAt) => stratumOf({ alpha: 0.05 }, withNames(nameAt))),
  );
  expect([partly.lambda, partly.summary.unsafe]).toEqual([whole.lambda, whole.summary.unsafe]);
});

test("safe episodes with no name earn ofCertified nothing, since their tools may get ASK", async () => {
  const random = seededRandom(1);
  const episodes = times(1000, (at) => episode(at % 10 ? "action" : "read", random(), at % 40 === 0));
  expect(await stratumOf({ ofCertified: 0.1 }, episodes)).toMatchObject({
    feasible: false,
    warnings: [expect.stringContaining("In 900 episodes an action has no name")],
  });
});
