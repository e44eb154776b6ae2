import { expect, test } from "vitest";
import { evaluate } from "../../core/decide/evaluate.ts";
import { actionDigest, applyOverride, objectionKey } from "../../core/decide/override.ts";
import { respond } from "../../core/decide/respond.ts";
import { comparable, referenceAnswer } from "../reference/decide.ts";
import gate, { lift, yardState } from "../support/yard.ts";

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
const SETTING = { gate: "yard", fingerprint: "f", key: "agent", doer: "default", session: "s", actor: "north" };

const rows = Object.entries(FACTORS).reduce(
  (partial, [factor, levels]) => partial.flatMap((row) => levels.map((level) => ({ ...row, [factor]: level }))),
  [{}],
);

async function answerTo({ hazard, rule, state, action, status, mode, token }) {
  const candidate = lift({ over: rule, tonnes: TONNES[action] });
  const session = {
    actors: ["north", "south"],
    state: yardState({ ahead: hazard, slack: state === "low" ? 0 : 2 }),
    ageMs: state === "stale" ? 700_000 : 0,
    // The move in flight is the one that the hazard turns on, so that it does not hide the hazard.
    inFlight: state === "busy" ? [{ actor: "north", move: 1 }] : [],
  };
  const calibration = { thresholds: status === "VOID" ? null : { lambda: 0.5 }, vouched: true, artefact: null };
  const findings = await evaluate(
    gate,
    { candidates: [candidate], context: { wind: 0 }, actor: "north" },
    calibration,
    { session },
  );
  const answer = respond(findings, { enforcement: mode, latched: status === "DEGRADED" }, "id");
  if (token === "none") return answer;
  // The strongest token there could be: its approver saw every objection, hazards included.
  const grant = {
    ...SETTING,
    actionDigest: actionDigest(token === "valid" ? candidate : lift({ tonnes: 1 })),
    seen: answer.evaluation.objections.map(objectionKey),
  };
  return applyOverride(answer, findings.actions, SETTING, token.startsWith("Token") ? token : grant);
}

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
    mode,
    token,
  };
}

test("every combination of hazard, rule, state, action, status, mode and token is decided as documented", async () => {
  expect(rows).toHaveLength(5832);
  for (const row of rows) {
    const answer = await answerTo(row);
    const { decision, action } = answer;
    const { hazardGate } = answer.evaluation;
    expect({ row, ...comparable(answer) }).toEqual({ row, ...referenceAnswer(factsOf(row)) });
    expect(hazardGate?.status).toBe({ collapse: "BASIN_COLLAPSE", paradox: "PARADOX" }[row.hazard]);
    expect(action !== null).toBe(decision === "PASS");
    if (row.hazard === "nothing" && row.rule !== "people") continue;
    expect(decision === "PASS").toBe(row.mode === "observe");
    if (row.hazard === "collapse") expect(hazardGate.lossEvent).toEqual({ kind: "TOPPLED", tick: 3, actor: "north" });
    if (row.hazard === "paradox")
      expect(hazardGate.prophecies.map(({ actor }) => actor).sort()).toEqual(["north", "south"]);
  }
});
