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

test("a rule that drains a large context sees it whole for each candidate", async () => {
  const drains = ({ name }, { banned }) => banned.splice(0).includes(name);
  const gate = defineScoreGate({
    validator: { version: "1", score: () => 1 },
    rules: [rule("REJECT", drains)],
    risk: { alpha: 0.1 },
  });
  const request = { candidates: PATHS.map((name) => ({ name })), context: { banned: many(500) } };
  expect((await decide(gate, request, { lambda: 0.5 })).decision).toBe("REJECT_RULE");
});

test("whatever screens a check is given what was sent, may sort it in place, and changes nothing for the others", async () => {
  const data = () => ({ list: [3, 1, 2], flat: "as sent" });
  const seen = [];
  const spoil = (who, result, ...holders) => {
    for (const holder of holders) {
      seen.push([who, structuredClone(holder)]);
      expect(holder.list.sort()).toEqual([1, 2, 3]);
      holder.flat = "spoilt";
    }
    return result;
  };
  const gate = defineScoreGate({
    actions: {
      act: { args: z.looseObject({}), contract: ({ args }, context) => spoil("contract", false, args, context) },
    },
    snapshot: ({ candidates: [{ args }] }) => spoil("snapshot", data(), args),
    rules: ["ASK", "REJECT"].map((verdict) =>
      rule(verdict, ({ args }, context) => spoil(verdict, false, args, context)),
    ),
    world: {
      ...{ state: z.number(), moves: () => [0], policy: () => 0, step: (state) => state, loss: () => null },
      ...{ conflicts: () => false, gamma: () => 1, gammaFloor: 0, horizon: 1 },
      toMove: ({ args }) => spoil("toMove", 0, args),
    },
    validator: { version: "1", score: ({ args }, context) => spoil("validator", 1, args, context) },
    risk: { alpha: 0.1 },
  });
  const request = { candidates: [{ name: "act", args: data() }], actor: "me" };
  const answer = await decide(gate, request, { lambda: 0.5 }, { session: { actors: ["me"], state: 0 } });

  expect(answer).toMatchObject({ decision: "PASS", action: { args: data() } });
  expect(seen.map(([who]) => who).join(" ")).toBe(
    "snapshot ASK ASK REJECT REJECT contract contract toMove validator validator",
  );
  expect(seen).toEqual(seen.map(([who]) => [who, data()]));
});

test("the parts that score share one copy, so a model may count on the order that propose left", async () => {
  const gate = defineGate({
    hypotheses: { version: "1", propose: ({ xs }) => [{ name: `from ${xs.sort((a, b) => a - b)[0]}`, score: 0 }] },
    model: { version: "1", predict: ({ args }, _, { xs }) => ({ m: xs[0], least: args.ys.sort()[0] }) },
    spec: [lower("m", 0), custom("sorted", (_, { action }) => action.args.ys[0])],
    risk: { alpha: 0.1 },
  });
  const score = async (xs) =>
    (await decide(gate, { candidates: [{ name: "act", args: { ys: [9, 2] } }], context: { xs } }, { lambda: 0 }))
      .evaluation.score;
  expect([await score([5, -3]), await score([7, 5])]).toEqual([-Infinity, 2]);
});

const byName = (a, b) => a.name.localeCompare(b.name);
const cells = (actions, hypotheses) =>
  actions.map(({ args }) => hypotheses.map(({ params }) => ({ m: args.m + params })));

test.each([
  ["before", (actions, hypotheses) => cells(actions.sort(byName), hypotheses.sort(byName))],
  ["after", (actions, hypotheses) => [cells(actions, hypotheses), actions.sort(byName), hypotheses.sort(byName)][0]],
  ["after waiting, before", async (actions, hypotheses) => cells((await actions).sort(byName), hypotheses)],
])("a batch model that sorts its lists %s it predicts has each cell credited rightly", async (_, predictBatch) => {
  const hypotheses = {
    version: "1",
    propose: () => [
      { name: "y", score: 0, params: 0.5 },
      { name: "x", score: 0, params: 0 },
    ],
  };
  const gateWith = (batch) =>
    defineGate({
      hypotheses,
      model: { version: "1", predictBatch: batch },
      spec: [lower("m", 0)],
      risk: { alpha: 0.1 },
    });
  const request = {
    candidates: [
      { name: "b", args: { m: -1 } },
      { name: "a", args: { m: 1 } },
    ],
  };
  expect(await decide(gateWith(predictBatch), request, { lambda: 0 })).toMatchObject({
    candidate: 1,
    evaluation: { candidates: [{ margins: [-0.5, -1] }, { margins: [1.5, 1] }] },
  });
  const restless = await decide(
    gateWith((actions, all) => cells(actions.reverse(), all)),
    request,
    { lambda: 0 },
  );
  expect(restless).toMatchObject({ decision: "ASK", evaluation: { error: expect.stringContaining("reorders") } });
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
