import { decide, defineRuleGate, defineScoreGate, supplied } from "margingate";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { lintRules } from "../../cli/lint/rules.ts";
import { KEYRING } from "../serve/support.ts";
import { csv, project } from "./fixtures.ts";

const pay = { args: z.object({ amount: z.number() }) };
const scoreGate = (more) => defineScoreGate({ validator: supplied({ version: "1" }), risk: { alpha: 0.1 }, ...more });
const ruleOf = (fires) => ({ name: "large", verdict: "REJECT", message: "No.", fires });
const named = (more) => lintRules(scoreGate(more)).map((error) => /reads (\S+),/.exec(error)[1]);
const BLOCKED = new Set(["mallory"]);
const LIMIT = 5e7;

const OPEN = { actions: { pay, "*": {} } };
const LOOSE = { actions: { pay: { args: z.looseObject({ amount: z.number() }) } } };
const withArgs = (args) => ({ actions: { pay: { args } } });

test.each([
  [({ args }) => args.amount > 100, {}, "args.amount"],
  [({ args: { amount } }) => amount > LIMIT, {}, "args.amount"],
  [({ name, args }) => name === "pay" && args.amount > 100, {}, "args.amount"],
  [({ name, args: a }) => /^pay_/.test(name) && a.amount > 100, {}, "args.amount"],
  [({ name, args }) => BLOCKED.has(name) && args.amount > 100, {}, "args.amount"],
  [({ args }) => typeof args.amount === "number" && args.amount > 100, {}, "args.amount"],
  [({ args }) => !(args.amount <= 100), {}, "args.amount"],
  [({ args }) => args.force === true, {}, "args.force"],
  [({ args }) => BLOCKED.has(args.to), {}, "args.to"],
  [({ args }) => /^rm /.test(args.command), {}, "args.command"],
  [({ args }) => args.command.includes("rm "), {}, "args.command"],
  [({ args }) => args.order.amount > 100, {}, "args.order.amount"],
  [({ args }) => args.items.some((item) => item.amount > 100), {}, "args.items[].amount"],
  [({ args: a }) => typeof a.to !== "string" || typeof a.days !== "number" || a.amount > 100, {}, "args.amount"],
  [(_, context) => context.level > 100, {}, "context.level"],
  [(_, { night }) => night === true, { context: z.looseObject({ level: z.number() }) }, "context.night"],
  [
    ({ args }, context) => args.amount > LIMIT && context.levle > 1,
    { ...LOOSE, context: z.object({}) },
    "context.levle",
  ],
  [(call) => /^pay\d$/.test(call.name) && call.args.amount > 100, {}, "args.amount"],
  [({ name, args: given }) => /^pay\d$/.test(name) && given.amount > 100, {}, "args.amount"],
  [({ name }, ctx) => /^pay\d$/.test(name) && ctx.levle > 1, { context: z.object({}) }, "context.levle"],
  [
    ({ args: { to } }, context) => /^\d{9}$/.test(to) && context.levle > 1,
    { ...withArgs(z.object({ to: z.string() })), context: z.object({}) },
    "context.levle",
  ],
  [({ args }) => args.ammount > 100, LOOSE, "args.ammount"],
  [({ args }) => args.amount > 100, OPEN, "args.amount"],
  [({ name, args }) => name === "wire" && args.amount > 100, OPEN, "args.amount"],
  [({ args }) => args.amount > 100, withArgs(z.any()), "args.amount"],
  [({ args }) => args.amount > 100, withArgs(z.record(z.string(), z.unknown())), "args.amount"],
  [({ args }) => args.amount > 100, withArgs(z.object({ amount: z.any() })), "args.amount"],
  [({ args }) => args.to.bob.limt > 1, withArgs(z.object({ to: z.record(z.string(), pay.args) })), "args.to.bob.limt"],
])("%s is refused (%#)", (fires, schemas, path) => {
  expect(named({ ...schemas, rules: [ruleOf(fires)] })).toEqual([path]);
});

test.each([
  [({ name }) => name.startsWith("delete"), {}],
  [({ args }, context) => /secret/.test(JSON.stringify([args, context])), {}],
  [({ args }) => Object.values(args).some((value) => value === "secret") || "force" in args, {}],
  [(_, __, { cwd }) => cwd === "/etc", {}],
  [({ args }) => typeof args.amount !== "number" || args.amount > 100, {}],
  [({ args }) => !Number.isFinite(args.order?.amount) || args.order.amount > 100, {}],
  [({ name, args: { amount } }) => name === "pay" && (typeof amount !== "number" || amount > 100), {}],
  [({ args }) => args.command.startsWith("rm "), {}],
  [({ args }) => args.dryRun !== true, {}],
  [
    ({ args }, { limits }) => !(limits[args.currency] > 100),
    { ...withArgs(z.object({ currency: z.string() })), context: z.object({ limits: z.object({ usd: z.number() }) }) },
  ],
  [({ args }) => args.calls.some(({ args }) => args.amount > 1), withArgs(z.object({ calls: z.array(z.object(pay)) }))],
  [({ args }) => [{ size: 1 }].some((context) => context.size > args.amount), { actions: { pay } }],
  [({ name, args }) => name === "pay" && args.amount > 100, OPEN],
  [({ name, args: { amount } }) => name === "wipe" || (name === "pay" && amount > 100), OPEN],
  [({ args }) => args.amount > 100, { actions: { "*": { args: z.looseObject({ amount: z.number().optional() }) } } }],
  [({ args }) => /secret/.test(JSON.stringify(args.body)), withArgs(z.object({ body: z.unknown() }))],
  [({ args }) => args.amount > 100, withArgs(z.object({ amount: z.custom(Number.isFinite) }))],
  [({ args }) => args.amount > 100, withArgs(z.intersection(pay.args, z.looseObject({})))],
  [(_, { level }) => level > 100, { context: z.object({ level: z.string().transform(Number) }) }],
  [
    (action) => {
      const args = /(?<verb>\w+)/.exec(action.args.command)?.groups ?? {};
      return args.verb === "rm";
    },
    withArgs(z.object({ command: z.string() })),
  ],
])("%s is sound (%#)", (fires, schemas) => {
  expect(named({ ...schemas, rules: [ruleOf(fires)] })).toEqual([]);
});

test("budgets and contracts are held to the same", () => {
  const budget = (parts) => named({ budgets: [{ name: "day", limit: 1, windowMs: 1, ...parts }] });
  expect(budget({ amount: ({ args }) => args.amount ?? 0 })).toEqual(["args.amount"]);
  expect(budget({ per: (_, context) => `${context.customer}` })).toEqual(["context.customer"]);
  // Anything but a number, or text for `per`, gets ASK.
  expect(budget({ amount: ({ args }) => args.amount, per: ({ args }) => args.customer })).toEqual([]);

  const contract = (proof) => named({ actions: { pay: { ...LOOSE.actions.pay, contract: proof } } });
  expect(contract(({ args }) => !args.rush)).toEqual(["args.rush"]);
  expect(contract((_, context) => context.level < 100)).toEqual(["context.level"]);
  expect(contract(({ args }) => args.dryRun === true)).toEqual([]);
});

test("every command that would serve or calibrate such a gate stops, and names the rule and the field", async () => {
  const { run } = await project({
    "gates/names.ts": 'export const PAY = "pay"; export const isLarge = (given) => given.amount > 100;',
    "gates/pay/gate.ts": `
      import { defineScoreGate, supplied } from "margingate";
      import { isLarge, PAY } from "../names.ts";
      export default defineScoreGate({
        rules: [{ name: "large", verdict: "REJECT", message: "", fires: ({ name, args }) => name === PAY && isLarge(args) }],
        validator: supplied({ version: "1" }),
        risk: { alpha: 0.1 },
      });`,
    ...KEYRING,
    "pay.csv": csv(),
  });
  for (const line of ["build --allow-stale", "validate", "calibrate pay pay.csv", "dev --port 0", "serve --port 0"]) {
    expect(await run(line.split(" ")), line).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('error: pay: The rule "large" reads args.amount, which no schema checks'),
    });
  }
});

describe('"*" among the actions', () => {
  const reasonFor = async (gate, name, args) => (await decide(gate, { candidates: [{ name, args }] })).reasonCode;

  test("accepts other tools, and a listed one is still validated", async () => {
    const rules = [ruleOf(({ name, args }) => name === "pay" && args.amount > 100)];
    const gate = defineRuleGate({ actions: { pay, look: { readOnly: true }, "*": {} }, rules });
    for (const args of [{}, { amount: null }, { amount: "1,500" }]) {
      expect(await reasonFor(gate, "pay", args)).toBe("INVALID_ACTION");
      for (const name of ["other", "*", "constructor"]) expect(await reasonFor(gate, name, args)).toBe("RULES_CLEARED");
    }
    expect(await reasonFor(gate, "pay", { amount: 1500 })).toBe("RULE_REJECT");
    expect(await reasonFor(gate, "look", { any: 1 })).toBe("INVALID_ACTION");
  });

  test("can give a type to a field of any tool", async () => {
    const gate = defineRuleGate({ actions: { "*": { args: z.looseObject({ path: z.string().optional() }) } } });
    expect(await reasonFor(gate, "read", { path: "a", more: 1 })).toBe("RULES_CLEARED");
    expect(await reasonFor(gate, "read", { path: ["a"] })).toBe("INVALID_ACTION");
  });

  test("exempts no tool, and has no limit of its own", () => {
    for (const others of [{ readOnly: true }, { contract: () => true }]) {
      expect(() => scoreGate({ actions: { "*": others } })).toThrow("cannot be read-only or have a contract");
    }
    expect(() => scoreGate({ actions: { "*": pay } })).toThrow("must be optional");
    const limited = (name) => scoreGate({ ...OPEN, risk: { alpha: 0.1, byAction: { [name]: { alpha: 0.01 } } } });
    expect(() => limited("*")).toThrow("give its name");
    expect(limited("wire").risk.byAction).toHaveProperty("wire");
  });
});
