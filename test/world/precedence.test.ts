import { expect, test } from "vitest";
import { objectionKey } from "../../core/calls/call.ts";
import { conditionsOf, controlledAnswer, isGranted, reservationOf } from "../../core/controls/apply.ts";
import { evaluate } from "../../core/decide/evaluate.ts";
import { respond } from "../../core/decide/respond.ts";
import yard, { lift, yardState } from "../../testkit/yard.ts";
import { referenceWithControls } from "../reference/controls.ts";
import { comparable, referenceAnswer } from "../reference/decide.ts";

const FACTORS = {
  hazard: ["nothing", "collapse", "paradox"],
  rule: ["ground", "road", "people"],
  state: ["fine", "stale", "low", "busy"],
  action: ["safe", "doubtful", "unsafe"],
  status: ["VALID", "DEGRADED", "VOID"],
  mode: ["enforce", "rules", "observe"],
  token: ["none", "valid", "other action", "TokenInvalid", "TokenExpired", "TokenReplayed"],
};
const TONNES = { safe: 20, doubtful: 95, unsafe: 120 };

const CONTROLS = {
  halted: [false, true],
  denied: [false, true],
  outOfAttempts: [false, true],
  overBudget: [undefined, "ASK", "REJECT"],
  token: ["none", "valid", "before the budget", "other action", "TokenReplayed"],
};

const combinations = (factors) =>
  Object.entries(factors).reduce(
    (partial, [factor, levels]) => partial.flatMap((row) => levels.map((level) => ({ ...row, [factor]: level }))),
    [{}],
  );

async function uncontrolled(gate, { hazard, rule, state, action, status, mode }) {
  const candidate = lift({ over: rule, tonnes: TONNES[action] });
  const session = {
    actors: ["north", "south"],
    state: yardState({ ahead: hazard, slack: state === "low" ? 0 : 2 }),
    ageMs: state === "stale" ? 700_000 : 0,
    // The move in flight is the one that the hazard turns on, so that it does not hide the hazard.
    inFlight: state === "busy" ? [{ actor: "north", move: 1 }] : [],
  };
  const calibration = { thresholds: status === "VOID" ? null : { lambda: 0.5 }, isVerified: true, artefact: null };
  const findings = await evaluate(
    gate,
    { candidates: [candidate], context: { wind: 0 }, actor: "north" },
    calibration,
    { session },
  );
  return { findings, answer: respond(findings, { enforcement: mode, latched: status === "DEGRADED" }, "id") };
}

/** What the worker finds of a token. A valid one is the strongest there could be: its approver saw every objection. */
function historyOf(token, objections) {
  if (token === "none") return {};
  if (token === "other action") return { tokenError: "TokenMismatch" };
  const approval = (used) => ({ status: { state: "approved", used }, seen: objections.map(objectionKey) });
  if (token === "TokenReplayed") return { tokenError: token, approval: approval(true) };
  return token.startsWith("Token") ? { tokenError: token } : { approval: approval(false) };
}

/** As the worker puts the controls together. `counted` is whether its storage would have let the action through. */
function underControls({ findings, answer: own }, { halted, denied, outOfAttempts, overBudget, token }) {
  const budget = token === "valid" && overBudget ? [{ reasonCode: "BUDGET_EXHAUSTED", name: overBudget }] : [];
  const history = { ...historyOf(token, [...own.evaluation.objections, ...budget]), denial: denied ? {} : undefined };
  const check = { findings, answer: own, key: "agent", history, halt: halted ? { reason: "a drill" } : undefined };
  const conditions = conditionsOf(check);
  const claim = reservationOf(check, conditions);
  const isFull = ({ budget }) => (budget ? budget.name === overBudget : outOfAttempts);
  const full = claim?.counters.filter(isFull).map(({ account }) => account) ?? [];
  return { answer: controlledAnswer(check, conditions, full), counted: claim !== undefined && isGranted(claim, full) };
}

const answerTo = async (row) => underControls(await uncontrolled(yard, row), row).answer;

function factsOf({ hazard, rule, state, action, status, mode, token }) {
  const candidate = {
    hazard: hazard === "nothing" ? undefined : hazard,
    rule: { road: "ASK", people: "REJECT" }[rule],
    margins: [0, 10].map((gust) => (100 - TONNES[action] - gust) / 10),
  };
  return {
    candidates: [candidate],
    hypotheses: [{ score: 0 }, { score: 0 }],
    session: { [state]: true },
    thresholds: status === "VOID" ? null : { lambda: 0.5 },
    latched: status === "DEGRADED",
    askOnDrift: status === "DEGRADED",
    mode,
    token,
  };
}

test("every combination of hazard, rule, state, action, status, mode and token is decided as documented", async () => {
  const rows = combinations(FACTORS);
  expect(rows).toHaveLength(5832);
  for (const row of rows) {
    const answer = await answerTo(row);
    const { decision, action } = answer;
    const { hazardGate } = answer.evaluation;
    expect({ row, ...comparable(answer) }).toEqual({ row, ...referenceAnswer(factsOf(row)) });
    expect(hazardGate?.status).toBe({ collapse: "BASIN_COLLAPSE", paradox: "PARADOX" }[row.hazard]);
    expect(action !== null).toBe(decision === "PASS");
    if (row.hazard === "nothing" && row.rule !== "people") continue;
    expect(decision === "PASS").toBe(row.mode === "observe" && row.token !== "TokenReplayed");
    if (row.hazard === "collapse") expect(hazardGate.lossEvent).toEqual({ kind: "TOPPLED", tick: 3, actor: "north" });
    if (row.hazard === "paradox")
      expect(hazardGate.prophecies.map(({ actor }) => actor).sort()).toEqual(["north", "south"]);
  }
});

test("so is each of those with every combination of halt, denial, attempts and budget; only a pass is counted", async () => {
  const budgets = ["ASK", "REJECT"].map((verdict) => ({ name: verdict, verdict, limit: 1, windowMs: 1, per: "gate" }));
  const gate = { ...yard, budgets, attempts: 1 };
  const controls = combinations(CONTROLS);
  const [wrong, reasons] = [[], new Set()];
  let compared = 0;
  for (const row of combinations({ ...FACTORS, token: ["none"] })) {
    const [decided, facts] = [await uncontrolled(gate, row), factsOf(row)];
    for (const control of controls) {
      const { answer, counted } = underControls(decided, control);
      const got = { ...comparable(answer), counted, runs: answer.action !== null };
      const wanted = referenceWithControls({ ...facts, ...control });
      Object.assign(wanted, { counted: wanted.decision === "PASS", runs: wanted.decision === "PASS" });
      if (Object.keys(got).some((field) => got[field] !== wanted[field])) wrong.push({ row, control, got, wanted });
      reasons.add(answer.reasonCode);
      compared++;
    }
  }
  expect(wrong.slice(0, 2)).toEqual([]);
  expect(compared).toBe(116_640);
  expect([...reasons]).toEqual(expect.arrayContaining(["HALTED", "DENIED", "ATTEMPTS_EXHAUSTED", "BUDGET_EXHAUSTED"]));
});
