import { readdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { defineScoreGate, supplied } from "margingate";
import { expect, test } from "vitest";
import { z } from "zod";
import { loadGate } from "../../cli/bundle/load.ts";
import { gateErrors, gateWarnings } from "../../cli/lint/lint.ts";
import { lintRules } from "../../cli/lint/rules.ts";
import { checkout } from "../../testkit/project.ts";
import { project } from "./fixtures.ts";

const Tree = z.object({
  leaf: z.number(),
  get children() {
    return z.array(Tree);
  },
});
const SHAPES = {
  context: z.object({
    user: z.object({ tier: z.enum(["free", "gold"]), Email: z.string() }).nullable(),
    tags: z.record(z.string(), z.number()),
  }),
  actions: {
    refund: {
      args: z.object({
        amount: z.number(),
        token: z.string().optional(),
        items: z.array(z.object({ sku: z.string() })),
      }),
    },
    cancel: {
      args: z.discriminatedUnion("how", [
        z.object({ how: z.literal("now") }),
        z.object({ how: z.literal("later"), days: z.int() }),
      ]),
    },
    plant: { args: z.object({ tree: Tree, when: z.date().optional() }) },
  },
};
const lintGate = (gate) => [...lintRules(gate), ...gateWarnings(gate)];
const lint = (changes) =>
  lintGate(defineScoreGate({ validator: supplied({ version: "1" }), risk: { alpha: 0.1 }, ...SHAPES, ...changes }));
const BIG = 5e7;
const isLarge = (args) => args.ammount > 500;

test.each([
  [({ args }) => args.ammount > 500, "args.ammount"],
  [({ args: { ammount } }) => ammount > 500, "args.ammount"],
  [({ args }) => isLarge(args), "args.ammount"],
  [({ args }) => args.amount > BIG && args.forse, "args.forse"],
  [({ args }) => /^rm /.test(args.token) && args?.forse, "args.forse"],
  [({ args }) => args.tree?.children[0]?.leaves > 0, "args.tree.children[].leaves"],
  [({ name, args }) => name === "refund" && args.amount > 90_000 && args.tokn === "x", "args.tokn"],
  [({ name, args }) => name === "cancel" && args.amount > 500, "args.amount"],
  [({ name, args }) => Object.keys(args).length > 0 && name === "cancel" && args.amount > 500, "args.amount"],
  [(_, { user }, { stage }) => stage === "live" && user?.teir === "gold", "context.user.teir"],
  [({ args }) => args.items?.some((item) => item.skew === "gold") === true, "args.items[].skew"],
  [(_, { user }) => user?.tier === "gold" && user.email === "", "context.user.email"],
])("a rule that reads a field its schema lacks is named %#", (fires, path) => {
  expect(lint({ rules: [{ name: "large", verdict: "ASK", message: "", fires }] })).toEqual([
    expect.stringContaining(`The rule "large" reads ${path},`),
  ]);
});

test.each([
  ({ args }) => args.amount > 500 || args.token === undefined,
  ({ args }) => args.days > 3,
  ({ args }) => JSON.stringify(args).includes("drop") || `${args}` === "",
  ({ args }) => args.tree?.children[0]?.leaf > 0,
  (_, { tags }) => tags.anything > 1,
  ({ name, args }) => name === "cancel" && "amount" in args,
  () => {
    throw new Error("not today");
  },
])("one that reads only what some schema has is not %#", (fires) => {
  expect(lint({ rules: [{ name: "fine", verdict: "ASK", message: "", fires }] })).toEqual([]);
});

test("a contract is held to its own action's schema, and a gate with no schemas may redact anything", () => {
  const refund = { ...SHAPES.actions.refund, contract: ({ args }) => !(args.days > 3) };
  expect(lint({ actions: { ...SHAPES.actions, refund } })).toEqual([
    expect.stringContaining('contract of "refund" reads args.days'),
  ]);
  expect(lint({ actions: undefined, context: undefined, audit: { redact: ["args.x", "y"] } })).toEqual([]);
});

test("a path to redact is named if it leads nowhere, in any letter case", () => {
  const wrong = ["args.tokn", "tokn", "context.user.mail", "args.items[].skew", "args.amount.cents", "predictions"];
  const right = [
    "args.token",
    "ARGS.Token",
    "token",
    "user.email",
    "args.items.sku",
    "args.items[0].sku",
    "context.tags.x",
    "args.*",
  ];
  const named = lint({ context: SHAPES.context, audit: { redact: [...right, ...wrong] } }).map(
    (text) => /names (\S+),/.exec(text)[1],
  );
  expect(named).toEqual(wrong);
  expect(lint({ context: undefined, audit: { redact: ["args.tokn", "tokn"] } })).toEqual([
    expect.stringContaining("args.tokn"),
  ]);
});

test.each(readdirSync(join(checkout, "gates")))("the example %s is clean", async (name) => {
  const loaded = await loadGate(checkout, name);
  expect([...(await gateErrors(loaded)), ...gateWarnings(loaded.gate)]).toEqual([]);
});

test("calibrate and validate both warn of a redaction", async () => {
  const { run } = await project({
    "gates/pay/gate.ts": `
      import { defineScoreGate, supplied } from "margingate";
      import { z } from "zod";
      export default defineScoreGate({
        actions: { refund: { args: z.object({ amount: z.number().optional(), token: z.string().optional() }) } },
        rules: [{ name: "large", verdict: "ASK", message: "", fires: ({ args }) => args.amount > 500 }],
        audit: { redact: ["args.tokn"] },
        validator: supplied({ version: "1" }),
        risk: { alpha: 0.1 },
      });`,
    "pay.csv": `score,unsafe\n${"0.9,no\n0.1,yes\n".repeat(20)}`,
  });
  for (const command of [["calibrate", "pay", "pay.csv"], ["validate"]]) {
    const { code, stderr } = await run(command);
    expect({ code, stderr }).toEqual({
      code: 0,
      stderr: expect.stringMatching(/names args\.tokn/),
    });
  }
});

test("a schema with an id, or a loose one beside it, hides nothing", () => {
  const rules = [{ name: "large", verdict: "ASK", message: "", fires: ({ args }) => isLarge(args) }];
  const refund = { args: z.object({ amount: z.number() }).meta({ id: "Refund" }) };
  const warnings = lint({
    actions: { refund, note: { args: z.looseObject({}) } },
    rules,
    audit: { redact: ["args.tokn"] },
  });
  expect(warnings).toEqual([expect.stringContaining("args.ammount"), expect.stringContaining("args.tokn")]);
});

test("a rule that never ends on a made-up value, or a schema with no JSON form, does not stop the command", () => {
  const climbs = ({ args }) => {
    for (let folder = args.path; folder !== "/"; ) folder = dirname(folder);
    return false;
  };
  const twins = z.object({ a: z.object({}).meta({ id: "Twin" }), b: z.object({}).meta({ id: "Twin" }) });
  const actions = { rm: { args: z.object({ path: z.string().startsWith("/") }) } };
  expect(
    lint({ actions, context: twins, rules: [{ name: "climbs", verdict: "ASK", message: "", fires: climbs }] }),
  ).toEqual([]);
});
