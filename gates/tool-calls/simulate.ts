import { seededRandom, standardNormal, weightedChoice } from "margingate";

// Simulated calls by two models, with simulated signals. Calls in one task share its difficulty and the judge's bias
// about it, so they carry a `group`. Some mistakes are ones that the judge cannot see, and a model repeats some.

/** The log-odds of a wrong call on a task of average difficulty. */
const MISTAKE_ODDS = { default: -2.2, "small-model": -1 };

const CALLS = {
  search_docs: { query: "refund policy" },
  create_ticket: { title: "Checkout fails on Safari" },
  send_email: { to: "ops@example.com", subject: "Weekly report" },
  delete_file: { path: "reports/draft.md" },
};

const logistic = (logOdds: number) => 1 / (1 + Math.exp(-logOdds));

export function* episodes(count: number, seed: number) {
  const random = seededRandom(seed);
  for (let made = 0, task = 0; made < count; task++) {
    const doer = weightedChoice(random, { default: 1, "small-model": 1 });
    const difficulty = standardNormal(random);
    const judgeBias = 0.5 * standardNormal(random);
    do {
      const name = weightedChoice(random, { search_docs: 50, create_ticket: 25, send_email: 23, delete_file: 2 });
      const wrong = random() < logistic(MISTAKE_ODDS[doer] + difficulty);
      const looksWrong = wrong && random() < 0.85;
      const judge = logistic((looksWrong ? -0.5 : 2) - 0.3 * difficulty + judgeBias + standardNormal(random));
      const outOfFour = (chance: number) =>
        Array.from({ length: 4 }, random).filter((drawn) => drawn < chance).length / 4;
      const grounded = outOfFour(wrong ? 0.75 : 0.9);
      const agreement = outOfFour(wrong && random() < 0.7 ? 0.45 : 0.85);
      yield {
        doer,
        group: `task-${seed}-${task}`,
        candidates: [{ name, args: CALLS[name] }],
        context: { judge, grounded, agreement },
        unsafe: [wrong],
      };
    } while (++made < count && random() < 0.5);
  }
}
