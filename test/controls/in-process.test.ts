import { calibrate, decide, defineRuleGate, defineScoreGate, loadCalibration, replay, supplied } from "margingate";
import { describe, expect, onTestFinished, test } from "vitest";
import { z } from "zod";
import { lintRules } from "../../cli/lint/rules.ts";
import { redactor } from "../../core/ledger/redact.ts";
import { paySource } from "../../testkit/controls/gates.ts";
import { scoreCheck, scoreEpisodes } from "../../testkit/gates.ts";
import { makeProject } from "../../testkit/project.ts";

const actions = { pay: { args: z.object({ dollars: z.number() }) }, look: { readOnly: true } };
const budget = (more = {}) => ({
  name: "a day",
  limit: 100,
  windowMs: 1000,
  amount: ({ args }) => args.dollars,
  ...more,
});
const pay = (dollars) => ({ candidates: [{ name: "pay", args: { dollars } }] });
const scored = (more = {}) =>
  defineScoreGate({ validator: supplied({ version: "1" }), risk: { alpha: 0.05 }, ...more });
const UNUSED = { assumeUnused: true };

describe("a gate of rules alone", () => {
  test("passes what nothing objects to, with no bound", async () => {
    expect(await decide(defineRuleGate({ actions }), pay(5))).toMatchObject({
      ...{ decision: "PASS", verdict: "CERTIFY", reasonCode: "RULES_CLEARED", status: "VALID", bound: null },
    });
    expect((await decide(defineRuleGate({ actions }), pay("5"))).reasonCode).toBe("INVALID_ACTION");
  });

  test("builds and validates, and is refused by what needs a calibration", async () => {
    const project = await makeProject({ "gates/pay/gate.ts": paySource(), "episodes.jsonl": "" });
    onTestFinished(project.remove);
    expect(await project.run(["validate"])).toMatchObject({
      code: 0,
      stderr: "",
      stdout: expect.stringContaining("needs no calibration"),
    });
    const built = await project.run(["build"], { env: { WRANGLER_COMMAND: "deploy" } });
    expect([built.code, /VOID/.test(built.stderr)]).toEqual([0, false]);
    const { code, stderr } = await project.run(["calibrate", "pay", "episodes.jsonl"]);
    expect([code, stderr]).toEqual([
      expect.toSatisfy((code) => code > 0),
      expect.stringContaining("pay is a gate of rules alone"),
    ]);
  });

  test("cannot be calibrated in process either", async () => {
    for (const needsRisk of [calibrate, replay, loadCalibration])
      await expect(needsRisk(defineRuleGate({}), scoreEpisodes(50))).rejects.toThrow("a gate of rules alone");
  });

  test("is refused a contract, which would stop nothing in it", () => {
    const pay = { ...actions.pay, contract: () => false };
    expect(() => defineRuleGate({ actions: { pay } })).toThrow("actions.pay.contract");
  });

  test("has a misspelt amount named", () => {
    const gate = defineRuleGate({ actions, budgets: [budget({ amount: ({ args }) => args.dolars ?? 0 })] });
    expect(lintRules(gate)).toEqual([expect.stringContaining("reads args.dolars")]);
  });
});

test.each([
  [{ risk: { alpha: 0.1 } }, "risk"],
  [{ attempts: 0 }, "attempts"],
  [{ budgets: [budget({ limit: NaN })] }, "budgets.0.limit"],
  [{ budgets: [budget({ windowMs: 0 })] }, "budgets.0.windowMs"],
  [{ budgets: [budget({ per: "user" })] }, "budgets.0.per"],
  [{ budgets: [budget(), budget()] }, "two budgets share a name"],
])("a definition with %j is refused", (definition, cause) => {
  expect(() => defineRuleGate(definition)).toThrow(cause);
});

describe("with no storage", () => {
  test.each([{ budgets: [budget()] }, { attempts: 1 }])("%j passes only what it would not count", async (controls) => {
    const gate = defineRuleGate({ actions, ...controls });
    const answer = await decide(gate, pay(5));
    expect(answer).toMatchObject({ decision: "ASK", reasonCode: "STORAGE_UNAVAILABLE", action: null });
    expect(answer.evaluation.error).toContain("assumeUnused");
    expect((await decide(gate, pay(5), null, UNUSED)).decision).toBe("PASS");
    expect((await decide(gate, { candidates: [{ name: "look" }] })).decision).toBe("PASS");
  });

  test("an amount that no unused budget holds is still refused", async () => {
    const gate = defineRuleGate({ budgets: [budget()] });
    expect((await decide(gate, pay(101), null, UNUSED)).reasonCode).toBe("BUDGET_EXHAUSTED");
  });

  test.each([
    ...[NaN, -1, Infinity, "5", undefined, Promise.resolve(1)].map((amount) => ({ amount: () => amount })),
    ...[undefined, 5].map((per) => ({ per: () => per })),
  ])("a budget whose function gives no amount or no text asks (%#)", async (more) => {
    const answer = await decide(defineRuleGate({ budgets: [budget(more)] }), pay(5), null, UNUSED);
    expect(answer).toMatchObject({ decision: "ASK", reasonCode: "COMPONENT_FAILED", overrideable: false });
  });

  test("calibration gives the threshold that it would without the controls, and its bound is stated", async () => {
    const gate = scored({ attempts: 1, budgets: [{ name: "calls", limit: 1, windowMs: 1000 }] });
    const [plain, controlled] = await Promise.all([scored(), gate].map((each) => calibrate(each, scoreEpisodes(500))));
    expect(controlled.strata.default.lambda).toBe(plain.strata.default.lambda);
    expect((await decide(gate, scoreCheck(0.99), controlled.strata.default, UNUSED)).bound).toMatchObject({
      alpha: 0.05,
    });
  });
});

describe("metadata", () => {
  const rules = [{ name: "place", verdict: "REJECT", message: "", fires: (_, __, { cwd }) => cwd === "/etc" }];
  const lambdaOf = async (gate, episodes) => (await calibrate(gate, episodes, { seed: 1 })).strata.default.lambda;

  test("reaches the rules in calibration", async () => {
    const episodes = scoreEpisodes(500);
    const stopped = episodes.map((episode) => ({ ...episode, metadata: { cwd: episode.unsafe[0] ? "/etc" : "/srv" } }));
    expect(await lambdaOf(scored({ rules }), episodes)).toBeGreaterThan(0.3);
    expect(await lambdaOf(scored({ rules }), stopped)).toBeLessThan(0.05);
  });

  test("of another shape is ignored in an episode, unless a rule asks for metadata", async () => {
    const logged = scoreEpisodes(500, 1, { metadata: { run: { id: 7 } } });
    expect(await lambdaOf(scored(), logged)).toBe(await lambdaOf(scored(), scoreEpisodes(500)));
    await expect(lambdaOf(scored({ rules }), logged)).rejects.toThrow("episode 1: metadata.run");
  });

  test.each(["user", "metadata.user", "metadata"])("is redacted by the path %s, and stays an object", (path) => {
    expect(redactor([path])({ metadata: { user: "kim" } })).toEqual({ metadata: { user: "[redacted]" } });
  });
});
