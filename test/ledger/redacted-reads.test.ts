import { decide, defineGate, defineScoreGate, learned, lower } from "margingate";
import { expect, test } from "vitest";
import { z } from "zod";
import { usabilityOf } from "../../core/episodes/usability.ts";
import { redactor, withoutQuotes } from "../../core/ledger/redact.ts";

const request = { candidates: [{ name: "act" }], context: { email: "a@corp.example", level: 1 } };
const fingerprint = { hash: "then", files: {} };
const isStaff = (_, { email }) => Number(email.endsWith("corp.example"));
const byLevel = (_, { level }) => level;
const asSent = z.object({ email: z.string(), level: z.number() });
const transformed = asSent.extend({ email: z.string().transform((email) => email.slice(2)) });

const GATES = {
  features: (read, more) =>
    defineScoreGate({
      validator: learned({ version: "1", features: (...inputs) => ({ value: read(...inputs) }) }),
      risk: { alpha: 0.1 },
      ...more,
    }),
  stake: (read, more) =>
    defineScoreGate({
      validator: { version: "1", score: () => 0.5 },
      stake: read,
      risk: { cost: { limit: 1, max: 9 } },
      ...more,
    }),
  "a learned gate's model": (read, more) =>
    defineGate({
      model: { version: "1", predict: (action, _, context) => ({ m: read(action, context) }) },
      spec: [lower("m", 0)],
      risk: { alpha: 0.1, score: "learned" },
      ...more,
    }),
  "a learned gate's hypotheses": (read, more) =>
    defineGate({
      hypotheses: { version: "1", propose: (context) => [{ name: "only", score: read(null, context) }] },
      model: { version: "1", predict: () => ({ m: 1 }) },
      spec: [lower("m", 0)],
      risk: { alpha: 0.1, score: "learned" },
      ...more,
    }),
};

/** Of a decision that was recorded before the gate was last edited. */
async function usability(gate) {
  const stored = { stage: 1, request: redactor(["email"])(request), valid: [true], fingerprint: "earlier" };
  return usabilityOf({ ...(await decide(gate, request)), ...stored }, { name: "g", gate, fingerprint, env: {} });
}

test.each(Object.entries(GATES))(
  "%s: reading a redacted value spoils an episode, through a schema too",
  async (_, gate) => {
    expect(await usability(gate(isStaff, { context: asSent }))).toBe("distorted");
    expect(await usability(gate(isStaff, { context: transformed }))).toBe("distorted");
    expect(await usability(gate(byLevel, { context: asSent }))).toBe("whole");
  },
);

test("a rule that scans everything does not", async () => {
  const fires = (_, context) => JSON.stringify(context).includes("PRIVATE KEY");
  const rules = [{ name: "secret", verdict: "REJECT", message: "", fires }];
  expect(await usability(GATES.features(byLevel, { rules }))).toBe("whole");
});

test("a gate that redacts stores no stake", async () => {
  const answer = await decide(
    GATES.stake(() => 8.731),
    request,
  );
  expect(JSON.stringify(answer)).toContain("8.731");
  expect(JSON.stringify(withoutQuotes(answer))).not.toContain("8.731");
});
