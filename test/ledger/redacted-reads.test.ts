import { decide, defineGate, defineScoreGate, learned, lower, remote } from "margingate";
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
async function usability(gate, more = {}, answer = decide(gate, request)) {
  const stored = { stage: 1, request: redactor(["email"])(request), valid: [true], fingerprint: "earlier", ...more };
  return usabilityOf({ ...(await answer), ...stored }, { name: "g", gate, fingerprint, env: {} });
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

test.each([
  ["another rule is tightened", [2, "KEY"], [0, "KEY"], "whole"],
  ["another rule is loosened", [0, "KEY"], [2, "KEY"], "whole"],
  ["it fired on the real value, and another rule is tightened", [2, "corp"], [0, "corp"], "distorted"],
  ["it fired on the real value, and another rule is loosened", [0, "corp"], [2, "corp"], "distorted"],
])("beside a rule that scans everything, when %s", async (_, then, now, expected) => {
  const gateOf = ([most, word]) =>
    defineScoreGate({
      validator: { version: "1", score: () => 0.5 },
      rules: [
        { name: "scan", verdict: "REJECT", message: "", fires: (_, context) => JSON.stringify(context).includes(word) },
        { name: "high", verdict: "ASK", message: "", fires: (_, { level }) => level > most },
      ],
      risk: { alpha: 0.1 },
    });
  expect(await usability(gateOf(now), {}, decide(gateOf(then), request))).toBe(expected);
});

test("a gate that redacts stores no stake", async () => {
  const answer = await decide(
    GATES.stake(() => 8.731),
    request,
  );
  expect(JSON.stringify(answer)).toContain("8.731");
  expect(JSON.stringify(withoutQuotes(answer))).not.toContain("8.731");
});

const derived = (sent) => ({ ...sent, staff: isStaff(null, sent) });
const byStaff = (_, { staff }) => staff;

test.each([
  ["replaces the object", asSent.transform((sent) => ({ staff: isStaff(null, sent) }))],
  ["adds to it", asSent.transform(derived)],
  ["comes first", z.preprocess(derived, z.object({ staff: z.number() }))],
  ["overwrites it", asSent.overwrite(derived)],
  ["catches its failure", z.object({ email: z.email(), staff: z.number().default(1) }).catch({ staff: 0 })],
  [
    "lies within other schemas",
    z
      .lazy(() => asSent.transform(derived))
      .or(z.null())
      .optional(),
  ],
])("a schema's function that %s may pass a redacted value on", async (_, context) => {
  expect(await usability(GATES.stake(byStaff, { context }))).toBe("distorted");
});

test("one that never gets the value cannot", async () => {
  const context = asSent.extend({ level: z.number().transform((level) => level + 1) });
  expect(await usability(GATES.stake(byLevel, { context }))).toBe("whole");
});

test("reads count in an entry that was invalid then, or met a stale session", async () => {
  expect(await usability(GATES.stake(isStaff), { valid: [false] })).toBe("distorted");
  const world = {
    ...{ state: z.string(), moves: () => ["wait"], policy: () => "wait", toMove: () => "wait", step: (state) => state },
    ...{ loss: () => null, conflicts: () => false, gamma: () => 1, gammaFloor: 0, horizon: 1 },
  };
  const [gate, sent] = [GATES.stake(isStaff, { world }), { ...request, actor: "me" }];
  const session = { actors: ["me"], state: "calm", ageMs: 1e9, inFlight: [] };
  const stored = { request: redactor(["email"])({ ...sent, world: session }) };
  expect(await usability(gate, stored, decide(gate, sent, null, { session }))).toBe("distorted");
});

const scoring = (score, more = {}) =>
  defineScoreGate({ validator: { version: "1", score }, risk: { alpha: 0.1 }, ...more });

function service(answer) {
  const fetch = async (...given) =>
    Response.json({ version: "1", ...answer((await new Request(...given).json()).context) });
  return remote({ url: () => ({ fetch }), version: "1" });
}

test("a learned gate's remote model is taken to read all that it is sent", async () => {
  const model = service((context) => ({ predictions: [[{ m: isStaff(null, context) }]] }));
  const gate = defineGate({ model, spec: [lower("m", 0)], risk: { alpha: 0.1, score: "learned" } });
  expect(await usability(gate)).toBe("distorted");
  expect(await usability(gate, { request: { ...request, metadata: { user: "[redacted]" } } })).toBe("whole");
});

test("an unchanged gate's remote validator that repeats itself must give the stored score", async () => {
  let calls = 0;
  const of = (read) =>
    usability(scoring(null, { validator: service((context) => ({ scores: [read(null, context)] })) }), {
      fingerprint: "then",
    });
  expect([await of(isStaff), await of(byLevel), await of(() => 1 / ++calls)]).toEqual(["distorted", "whole", "whole"]);
});

test("a weight that reads a redacted value spoils an episode", async () => {
  const weighted = (read) => scoring(() => 0.5, { weight: (context) => 1 + read(null, context) });
  expect([await usability(weighted(isStaff)), await usability(weighted(byLevel))]).toEqual(["distorted", "whole"]);
});

test("an edited gate that reads a redacted value must give what was stored", async () => {
  const staffOnly = { name: "staff", verdict: "REJECT", message: "", fires: (...inputs) => !isStaff(...inputs) };
  expect(await usability(scoring(isStaff))).toBe("distorted");
  expect(await usability(scoring(byLevel, { rules: [staffOnly] }))).toBe("distorted");
  expect(await usability(scoring((_, context) => ({ ...context }).level))).toBe("whole");
  const earlier = decide(
    scoring(() => 0.2),
    request,
  );
  expect(await usability(scoring(byLevel), {}, earlier)).toBe("whole");
});

test("so must a model, under the hypotheses that were plausible", async () => {
  const of = (read) => {
    const gate = defineGate({
      hypotheses: { version: "1", propose: () => [0, 5].map((score) => ({ name: `h${score}`, score })) },
      model: { version: "1", predict: (_, { score }, context) => ({ m: read(_, { ...context }) - score }) },
      spec: [lower("m", 0)],
      risk: { alpha: 0.1 },
    });
    return usability(gate, { fingerprint: "then" }, decide(gate, request, { lambda: 0, tau: 1 }));
  };
  expect([await of(isStaff), await of(byLevel)]).toEqual(["distorted", "whole"]);
});

const cloned = (action, context) => {
  try {
    return isStaff(action, structuredClone(context));
  } catch {
    return 0;
  }
};

test.each([
  ["a clone whose failure would be caught", cloned],
  ["a spread", (_, context) => isStaff(_, { ...context })],
  ["JSON", (_, context) => JSON.stringify(context).length],
  ["an await", async (...inputs) => (await Promise.resolve(0)) + isStaff(...inputs)],
])("a redacted value is seen to be read through %s", async (_, read) => {
  const features = async (...inputs) => ({ value: await read(...inputs) });
  const gate = defineScoreGate({ validator: learned({ version: "1", features }), risk: { alpha: 0.1 } });
  expect(await usability(gate)).toBe("distorted");
});

test("a model may count on what the hypotheses did to the context, and its reads are still seen", async () => {
  const propose = (context) => {
    context.self = context;
    return [{ name: "only", score: 0 }];
  };
  const of = (read) =>
    GATES["a learned gate's model"]((_, { self }) => read(_, self), { hypotheses: { version: "1", propose } });
  expect([await usability(of(isStaff)), await usability(of(byLevel))]).toEqual(["distorted", "whole"]);
});

test("a union that takes another option for a redacted value may pass it on", async () => {
  const option = (email, staff) => z.object({ email, staff: z.number().default(staff) });
  const byAddress = z.union([option(z.email(), 1), option(z.string(), 0)]);
  expect(await usability(GATES.stake(byStaff, { context: byAddress }))).toBe("distorted");
  const byOther = z.union([z.null(), z.object({ email: z.email(), level: z.literal(2) }), asSent]);
  expect(await usability(GATES.stake(byLevel, { context: byOther }))).toBe("whole");
});
