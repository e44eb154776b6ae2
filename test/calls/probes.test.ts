import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { clear, guard, Refusal } from "../../client/index.ts";
import { leaks } from "./gates.ts";
import { serveGates } from "./served.ts";

// A probe must not be a way to roll a refused call again. The caller's hypotheses stand in for a noisy score.

const served = serveGates();
const ROLLS = { safe: leaks(30), unsafe: leaks(0), unsure: leaks(0, 30) };

/** The checks come out as `rolls` say. */
function optionsWith(rolls, options = {}) {
  let readings = 0;
  return {
    ...{ gate: served.client().gate("gauged"), action: "fill", group: crypto.randomUUID(), waitMs: 0 },
    fields: () => ROLLS[rolls.shift()],
    probes: { readGauge: () => ++readings },
    context: ({ probe }) => ({ level: 50, leak: probe?.result }),
    ...options,
  };
}

const said = (result) => (result instanceof Refusal ? result.details.decision.reasonCode : "ran");

function toolWith(rolls, options) {
  const tool = guard(() => "ran", optionsWith(rolls, options));
  return async () => said(await tool({ litres: 60 }));
}

test.each([
  ["unsafe", "unsure safe"],
  ["unsure unsafe", "unsure safe"],
  ["unsure unsafe", "safe"],
])("after checks that were %s, a repeat that is %s reaches a person", async (first, repeat) => {
  const tool = toolWith(`${first} ${repeat}`.split(" "));
  expect([await tool(), await tool()]).toEqual(["ACTION_PREVIEW_UNSAFE", "ATTEMPTS_EXHAUSTED"]);
});

test("a second stage's refusal holds for a repeat that has kept the reading", async () => {
  let leak;
  const keeping = { probes: { readGauge: () => (leak = 15) }, context: () => ({ level: 50, leak }) };
  const tool = toolWith(["unsure", "unsafe", "safe"], keeping);
  expect([await tool(), await tool()]).toEqual(["ACTION_PREVIEW_UNSAFE", "ATTEMPTS_EXHAUSTED"]);
});

test("a call that is told to probe, and does not, is not rolled again", async () => {
  const tool = toolWith(["unsure", "safe"], { probes: {} });
  expect([await tool(), await tool()]).toEqual(["PROBE_FIRST", "ATTEMPTS_EXHAUSTED"]);
});

test("a call that passed after its probe may do so again, even if the reading leaves its context alone", async () => {
  const tool = toolWith(["unsure", "safe", "unsure", "safe"], { context: () => ({ level: 50 }) });
  expect([await tool(), await tool()]).toEqual(["ran", "ran"]);
});

describe.concurrent("a second stage's pass that has waited too long is renewed as a second stage", () => {
  test.each([
    ["by its score", ["unsure", "safe", "safe"]],
    ["by approval", ["unsure", "unsure", "unsure", "unsure"]],
  ])("%s", async (_, rolls) => {
    const passes = [];
    const tool = toolWith(rolls, {
      waitMs: 5000,
      onApproval: (approval) => served.answer(approval, "approve"),
      onDecision: ({ decision, id }) => decision === "PASS" && passes.push(id) === 1 && sleep(5200),
    });
    expect(await tool()).toBe("ran");
    const { stage, renews } = await served.ok("admin", `GET /admin/gates/gauged/decisions/${passes[1]}`);
    expect([stage, renews, rolls]).toEqual([2, passes[0], []]);
  });
});

test.each([
  [["unsure", "safe", "safe"], ["ran"]],
  [
    ["unsure", "safe", "unsafe", "unsure", "safe"],
    ["ACTION_PREVIEW_UNSAFE", "ATTEMPTS_EXHAUSTED"],
  ],
])("so is an adapter's, and a refusal then holds through another probe: %j", async (rolls, ends) => {
  const [options, attempt] = [optionsWith(rolls), { name: "fill", args: { litres: 60 }, callId: "call_0" }];
  const pass = { ...(await clear(options, attempt)), at: 0 };
  const results = [await clear(options, { ...attempt, pass })];
  if (rolls.length > 0) results.push(await clear(options, attempt));
  expect(results.map(said)).toEqual(ends);
});
