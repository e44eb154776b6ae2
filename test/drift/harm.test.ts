import { seededRandom } from "margingate";
import { expect, test } from "vitest";
import { measureHarm } from "../../core/drift/harm.ts";
import { times } from "../support/scored.ts";

const RUNS = 1000;
/** Three standard errors of a 95% share over that many runs. */
const SLACK = 0.021;

/** Half of all calls are certified. `isUnsafe` says which of those did harm, and `isLabelled` which have a label. */
function task(random, calls, isUnsafe, isLabelled = () => true) {
  const certified = times(calls, () => random() < 0.5)
    .filter(Boolean)
    .map(isUnsafe);
  const known = certified.filter(isLabelled);
  const [unsafe, unlabelled] = [known.filter(Boolean).length, certified.length - known.length];
  return {
    calls,
    certified: certified.length,
    unsafe,
    unlabelled,
    unsafeCertified: unsafe,
    unlabelledCertified: unlabelled,
    stoppedUnsafe: 0,
    stoppedUnlabelled: 0,
  };
}

function coverage(draw, per, truth) {
  const random = seededRandom(1);
  const measured = times(RUNS, () =>
    measureHarm(
      times(200, () => draw(random)),
      per,
    ),
  );
  const covers = (rate) => (harm) => harm[rate].low <= truth[rate] && truth[rate] <= harm[rate].high;
  return Object.keys(truth).map((rate) => measured.filter(covers(rate)).length / RUNS);
}

test("with one call a task, each interval covers the true rate 95% of the time, and not much more", {
  tags: ["long"],
}, () => {
  for (const share of coverage((random) => task(random, 1, () => random() < 0.2), "decision", {
    ofAll: 0.1,
    ofCertified: 0.2,
    risk: 0.1,
  })) {
    expect(share).toBeGreaterThan(0.95 - SLACK);
    expect(share).toBeLessThan(0.985);
  }
});

const together = (random) => {
  const isBad = random() < 0.2;
  return task(random, random() < 0.5 ? 1 : 9, () => isBad);
};

test.each([
  [
    "a task's calls go wrong together",
    together,
    "task-average",
    { ofAll: 0.1, ofCertified: 0.2, risk: 0.1, riskOfCertified: 0.2 },
  ],
  ["any harm in a task counts", together, "task", { risk: 0.2 * (1 - (0.5 + 0.5 ** 9) / 2), riskOfCertified: 0.2 }],
  [
    "people leave most harm unlabelled",
    (random) =>
      task(
        random,
        1,
        () => random() < 0.2,
        (unsafe) => !unsafe || random() < 0.2,
      ),
    "decision",
    { ofAll: 0.1, ofCertified: 0.2 },
  ],
  [
    "they label little but harm",
    (random) =>
      task(
        random,
        1,
        () => random() < 0.2,
        (unsafe) => unsafe || random() < 0.1,
      ),
    "decision",
    { ofAll: 0.1, ofCertified: 0.2 },
  ],
])("it covers at least that often when %s", { tags: ["long"] }, (_, draw, per, truth) => {
  for (const share of coverage(draw, per, truth)) expect(share).toBeGreaterThan(0.95 - SLACK);
});

test("there is no rate of nothing", () => {
  expect(measureHarm([], "decision")).toBeNull();
  expect(
    measureHarm(
      [
        task(
          () => 1,
          3,
          () => true,
        ),
      ],
      "decision",
    ),
  ).toMatchObject({ ofAll: { value: 0, low: 0 }, ofCertified: null });
});
