import { readFileSync } from "node:fs";
import { decide, defineGate, defineRuleGate, defineScoreGate, lower } from "margingate";
import { expect, test } from "vitest";
import { z } from "zod";
import { conditionsOf, controlledAnswer } from "../../core/controls/apply.ts";
import { evaluate } from "../../core/decide/evaluate.ts";
import { respond, unavailable } from "../../core/decide/respond.ts";
import { STEPS } from "../../core/decide/steps.ts";
import yard, { lift, yardState } from "../../testkit/yard.ts";

const manual = readFileSync(new URL("../../docs/decisions.md", import.meta.url), "utf8");
const rows = manual
  .slice(manual.indexOf("## The steps"), manual.indexOf("## Status"))
  .split("\n")
  .filter((line) => line.startsWith("| "))
  .slice(1)
  .map((line) =>
    line
      .replaceAll("`", "")
      .split(/ ?\| ?/)
      .slice(2, -1),
  );

test("the manual's table is the code's, row for row", () => {
  const flags = ({ phase, overrideable, transient }) =>
    [overrideable && "O", ["predict", "threshold"].includes(phase) && "P", transient && "T"].filter(Boolean).join("");
  expect(rows).toEqual(STEPS.map((step) => [step.reason, step.decision, flags(step)]));
});

const fail = () => {
  throw new Error("broken");
};
const never = () => new Promise(() => {});
const model = (predict) => ({ model: { version: "1", predict } });
const proposing = (...scores) => ({
  hypotheses: { version: "1", propose: () => scores.map((score, at) => ({ name: `h${at}`, score, params: at })) },
});
const plain = (changes = {}) =>
  defineGate({ ...model(() => ({ m: 1 })), spec: [lower("m", 0)], timeoutMs: 5, risk: { alpha: 0.1 }, ...changes });
const budgeted = (verdict) => plain({ budgets: [{ name: "calls", limit: 1, windowMs: 1000, verdict }] });
const doubtful = {
  ...proposing(0, 0),
  ...model(({ name }, { params }) => ({ m: name === "act" ? -params : 1, observation: [params] })),
};

const check = (gate, more = {}) => ({ gate, request: { candidates: [{ name: "act" }] }, ...more });
const inYard = (state = {}, more = {}, candidate = lift({ bay: 2 })) => ({
  gate: yard,
  request: { candidates: [candidate], context: { wind: 0 }, actor: "north" },
  session: { actors: ["north", "south"], state: yardState(state), ...more },
});

/** A check that ends at each step, in the table's order. */
const CHECKS = [
  { malformed: true },
  check(plain({ context: z.string() })),
  { ...inYard(), session: undefined },
  check(plain({ rules: [{ name: "r", verdict: "ASK", message: "", fires: fail }] })),
  check(plain({ snapshot: never })),
  inYard({ ahead: "maze" }),
  inYard({ ahead: "collapse" }, {}, lift()),
  inYard({ ahead: "paradox" }, {}, lift()),
  inYard({}, {}, lift({ over: "people" })),
  inYard({}, { ageMs: 1e9 }),
  inYard({ slack: 0 }),
  inYard({}, { inFlight: [{ actor: "north", move: 0 }] }),
  inYard({}, {}, lift({ bay: "one" })),
  inYard({}, {}, lift({ over: "road" })),
  inYard({}, {}, { name: "look" }),
  check(plain({ actions: { act: { contract: () => true } } })),
  check(defineRuleGate({})),
  check(plain(), { thresholds: null }),
  check(plain(model(fail))),
  check(plain(model(never))),
  check(plain(proposing(3)), { thresholds: { lambda: 0, tauOod: 2 } }),
  check(plain(proposing(3)), { thresholds: { lambda: 0, tau: 2 } }),
  check(plain({ onDrift: "ask" }), { latched: true }),
  check(plain(), { thresholds: { lambda: 0, actions: ["another"] } }),
  check(plain({ stake: () => 101, risk: { cost: { limit: 1, max: 100 } } })),
  check(plain(), { thresholds: { lambda: 0, byAction: [{ name: "act", lambda: 2 }] } }),
  check(plain()),
  check(plain(model(() => ({ m: -1 })))),
  check(defineScoreGate({ validator: { version: "1", score: () => 0.1 }, risk: { alpha: 0.1 } })),
  check(plain({ ...doubtful, probes: [{ name: "look" }] })),
  check(defineScoreGate({ validator: { version: "1", score: () => 0.4 }, askAbove: 0.3, risk: { alpha: 0.1 } })),
  check(plain(doubtful)),
  check(plain(), { halt: { reason: "a drill", by: "admin", at: "2026-01-01T00:00:00Z" } }),
  check(plain(), { history: { denial: {} } }),
  check(budgeted("REJECT")),
  check(plain(), { history: { isAmbiguous: true } }),
  check(plain({ attempts: 1 })),
  check(budgeted("ASK")),
  check(plain(), { unrecorded: true }),
];

async function answer(given, enforcement) {
  const { gate, request, session, thresholds = { lambda: 0.5 }, latched = false } = given;
  if (given.malformed) return decide(plain(), { candidates: [] }, thresholds);
  const findings = await evaluate(gate, request, { thresholds, artefact: null }, { session });
  const own = respond(findings, { enforcement, latched }, "id");
  const controlled = { findings, answer: own, key: "agent", halt: given.halt, history: given.history ?? {} };
  const conditions = conditionsOf(controlled);
  const response = controlledAnswer(
    controlled,
    conditions,
    conditions.map(({ counter }) => counter?.account),
  );
  return given.unrecorded ? unavailable(response, "disk full") : response;
}

test.each(rows.map((row, at) => [...row, CHECKS[at]]))(
  "a check that ends in %s is answered as its row says",
  async (reasonCode, decision, flags, given) => {
    expect(await answer(given, "enforce")).toMatchObject({ reasonCode, decision, overrideable: flags.includes("O") });
    expect(await answer(given, "rules")).toMatchObject({
      reasonCode,
      decision: flags.includes("P") ? "PASS" : decision,
    });
  },
);
