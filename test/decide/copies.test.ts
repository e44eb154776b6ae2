import { calibrate, custom, decide, defineGate, defineScoreGate, lower, supplied } from "margingate";
import { expect, test } from "vitest";
import { z } from "zod";

const PATHS = ["/tmp/b", "/tmp/a", "/etc/passwd"];
const many = (count) => [...Array.from({ length: count }, (_, at) => `/tmp/${at}`), ...PATHS];
const rule = (verdict, fires) => ({ name: verdict, verdict, message: "", fires });

test.each([PATHS, many(500)].map((paths) => [paths]))(
  "a rule that pops its input hides nothing from the next one %#",
  async (paths) => {
    const gate = defineScoreGate({
      validator: { version: "1", score: () => 1 },
      rules: [
        rule("ASK", ({ args }, context) => args.paths.pop() === context.open.pop() && false),
        rule(
          "REJECT",
          ({ args }, context) => args.paths.includes("/etc/passwd") && context.open.includes("/etc/passwd"),
        ),
      ],
      risk: { alpha: 0.1 },
    });
    const request = { candidates: [{ name: "rm", args: { paths } }], context: { open: [...paths] } };
    const sent = structuredClone(request);
    expect((await decide(gate, request, { lambda: 0.5 })).decision).toBe("REJECT_RULE");
    expect(request).toEqual(sent);
  },
);

test("every kind of callback is given what was sent, may sort it in place, and changes nothing for the others", async () => {
  const seen = [];
  const spoil = (who, result, ...holders) => {
    for (const holder of holders) {
      seen.push([who, structuredClone(holder)]);
      expect(holder.list.sort()).toEqual([1, 2, 3]);
      holder.flat = "spoilt";
    }
    return result;
  };
  const spoiling = (who) =>
    z.custom((given) => spoil(who, true, structuredClone(given)) && given.list.reverse().reverse());
  const gate = defineGate({
    context: spoiling("context"),
    actions: {
      act: { args: spoiling("args"), contract: ({ args }, context) => spoil("contract", false, args, context) },
    },
    snapshot: ({ candidates: [{ args }] }) => spoil("snapshot", data(), args),
    rules: [rule("ASK", ({ args }, context) => spoil("rule", false, args, context))],
    weight: (context) => spoil("weight", 1, context),
    world: {
      ...{ state: z.number(), moves: () => [0], policy: () => 0, step: (state) => state, loss: () => null },
      ...{ conflicts: () => false, gamma: () => 1, gammaFloor: 0, horizon: 1 },
      toMove: ({ args }) => spoil("toMove", 0, args),
    },
    hypotheses: {
      version: "1",
      propose: (context) =>
        spoil(
          "propose",
          ["a", "b"].map((name) => ({ name, score: 0 })),
          context,
        ),
    },
    model: { version: "1", predict: ({ args }, _, context) => spoil("predict", { m: 1 }, args, context) },
    spec: [lower("m", 0), custom("c", (_, { action, context }) => spoil("custom", 1, action.args, context))],
    risk: { alpha: 0.1 },
  });
  const data = () => ({ list: [3, 1, 2], flat: "as sent" });
  const request = { candidates: [0, 1].map(() => ({ name: "act", args: data() })), actor: "me" };
  const answer = await decide(gate, request, { lambda: 0.5 }, { session: { actors: ["me"], state: 0 } });

  expect(answer).toMatchObject({ decision: "PASS", action: { args: data() } });
  expect(new Set(seen.map(([who]) => who)).size).toBe(10);
  expect(seen).toEqual(seen.map(([who]) => [who, data()]));
});

test("a schema or a model that changes its input leaves the check and the episode as they were", async () => {
  const gate = defineGate({
    context: z.unknown().transform((given) => given.list.pop()),
    hypotheses: supplied({ version: "1" }),
    model: {
      version: "1",
      predictBatch: (actions, hypotheses) =>
        actions.map(({ args }) => hypotheses.map(({ params }) => ({ m: args.list.pop() + params.pop() }))),
    },
    spec: [lower("m", 0)],
    risk: { alpha: 0.5 },
  });
  const request = {
    candidates: [{ name: "act", args: { list: [1] } }],
    context: { list: [1] },
    hypotheses: [{ name: "h", score: 0, params: [1] }],
    versions: { hypotheses: "1" },
  };
  const sent = structuredClone(request);
  expect((await decide(gate, request, { lambda: 0 })).evaluation.score).toBe(2);
  expect((await calibrate(gate, [request, request])).strata.default.theta).toBe(2);
  expect(request).toEqual(sent);
});

test("a context with a cycle, a shared part, a Date or a key named __proto__ arrives whole", async () => {
  const shared = JSON.parse('{"__proto__": {"own": true}}');
  const context = { a: shared, b: shared, when: new Date(0) };
  context.self = context;
  const isWhole = (given) =>
    given.self === given &&
    given.a === given.b &&
    given.when.getTime() === 0 &&
    Object.hasOwn(given.a, "__proto__") &&
    !given.a.own;
  const gate = defineScoreGate({
    validator: { version: "1", score: (_, given) => Number(isWhole(given)) },
    risk: { alpha: 0.1 },
  });
  expect((await decide(gate, { candidates: [{ name: "act" }], context }, { lambda: 0.5 })).decision).toBe("PASS");
});
