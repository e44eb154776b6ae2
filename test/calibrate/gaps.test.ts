/** @module-tag long */
import { calibrate, decide, defineScoreGate, learned } from "margingate";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { episodeSheet } from "../../cli/input/episode-sheet.ts";
import { readSheet } from "../../cli/input/sheet.ts";
import { LedgerEpisodes } from "../../core/episodes/ledger-episodes.ts";
import { dollars, inProduction, meanLoss, outsideProduction, past, requestOf, ruled } from "../support/refunds.ts";
import { scoreGate, times } from "../support/scored.ts";

const stratumOf = async (...inputs) => (await calibrate(...inputs)).strata.default;
const episodes = (more = {}) => past.map((each) => ({ ...requestOf(each), unsafe: each.unsafe, ...more }));
const unruled = await stratumOf(scoreGate({ alpha: 0.02 }), episodes());
const withoutRefunds = await stratumOf(
  ruled(({ name }) => name === "refund"),
  episodes(),
);

/** `columns` gives each header's cell, or a function of the call that does. */
async function fromSheet(gate, columns) {
  const all = { score: ({ score }) => score, unsafe: ({ unsafe }) => unsafe, ...columns };
  const row = (each) => Object.values(all).map((cell) => (typeof cell === "function" ? cell(each) : cell));
  const head = [Object.keys(all), ...past.map(row)].join("\n");
  const rows = await Array.fromAsync(
    readSheet({ name: "in", head, chunks: [head] }, { ...episodeSheet(gate), onSkip() {} }),
  );
  return stratumOf(
    gate,
    rows.map(({ value }) => value),
  );
}
const name = (each) => each.name;
const json = (value) => `"${JSON.stringify(value).replaceAll('"', '""')}"`;

describe("a rule that reads metadata", () => {
  const gate = ruled(outsideProduction);

  test("keeps α on episodes that have none, and says what they lack", async () => {
    const stratum = await stratumOf(gate, episodes());
    expect(await meanLoss(gate, stratum, inProduction)).toBeCloseTo(0.02, 2);
    expect(stratum.warnings).toContainEqual(
      expect.stringMatching(/^In \d+ episodes the rule "production only" reads metadata.stage.*optionalMetadata/),
    );
  });

  test("keeps it on ledger entries from before the harness sent any", async () => {
    const records = [];
    for (const each of past) {
      const request = requestOf(each);
      const stored = {
        key: "k",
        doer: "default",
        stage: 1,
        candidates: 1,
        valid: [true],
        label: { unsafe: [each.unsafe] },
      };
      records.push({ ...(await decide(gate, request)), ...stored, request });
    }
    const today = { name: "g", gate, fingerprint: { hash: "now", files: {} }, env: {} };
    const ledger = new LedgerEpisodes([{ took: {}, records: () => records, pruned: 0 }], today);
    expect((await stratumOf(gate, ledger)).lambda).toBe(unruled.lambda);
  });

  test.each([
    ["other fields", outsideProduction, { cwd: "/" }],
    ["a default parameter", (action, _, metadata = {}) => outsideProduction(action, _, metadata)],
    ["rest parameters", (...inputs) => outsideProduction(...inputs)],
    ["a bound function", ((action, _, metadata = {}) => outsideProduction(action, _, metadata)).bind(null)],
    [
      "`arguments`",
      function (action) {
        // biome-ignore lint/complexity/noArguments: this is the way of reading that is tested.
        return outsideProduction(action, null, arguments[2]);
      },
    ],
    ["`in`", ({ name }, _, metadata) => name === "refund" && !("stage" in metadata)],
    ["hasOwn", ({ name }, _, metadata) => name === "refund" && !Object.hasOwn(metadata, "stage")],
    ["all the values", ({ name }, _, all) => name === "refund" && !Object.values(all).includes("production")],
    ["a spread", (action, _, sent) => outsideProduction(action, _, { stage: "test", ...sent }), { cwd: "/" }],
    ["a clone", (action, _, sent) => outsideProduction(action, _, structuredClone(sent)), { cwd: "/" }],
    ["a read that throws", (_, __, { stage }) => !stage.startsWith("prod")],
  ])("is not taken to fire on what is missing: %s", async (_, fires, metadata?) => {
    expect((await stratumOf(ruled(fires), episodes({ metadata }))).lambda).toBe(unruled.lambda);
  });

  test("fires on what is there, and on the lack of what it calls optional", async () => {
    const optional = ruled(outsideProduction, { optionalMetadata: ["stage"] });
    expect(withoutRefunds.lambda).toBeLessThan(unruled.lambda - 0.2);
    expect(await stratumOf(optional, episodes())).toEqual(withoutRefunds);
    expect(await stratumOf(gate, episodes({ metadata: { stage: "test" } }))).toEqual(withoutRefunds);
  });

  test.each([
    ["lists", (sent) => ({ ...sent })],
    ["clones", structuredClone],
  ])("with optionalMetadata, is taken to have all of it when it %s it", async (_, copy) => {
    const whole = ruled((action, _, sent) => outsideProduction(action, _, copy(sent)), { optionalMetadata: [] });
    expect(await stratumOf(whole, episodes())).toEqual(withoutRefunds);
  });

  test("refuses metadata that no check could send, however it takes its parameters", async () => {
    const defaulted = ruled((action, _, metadata = {}) => outsideProduction(action, _, metadata));
    const logged = episodes({ metadata: { stage: "production", turn: 3 } });
    await expect(calibrate(defaulted, logged)).rejects.toThrow("episode 1: metadata.turn");
  });

  test("may have removed the first candidate, so the second counts", async () => {
    const candidates = [
      { name: "refund", score: 0.9 },
      { name: "reply", score: 0.6 },
    ];
    const both = times(99, () => ({ candidates, unsafe: [false, true] }));
    const inTests = ruled((_, __, { stage }) => stage === "test");
    expect([(await stratumOf(gate, both)).theta, (await stratumOf(inTests, both)).theta]).toEqual([0.6, 0.6]);
  });

  test("may hold back the safe calls, which then earn ofCertified nothing", async () => {
    const limited = ruled(({ name }, _, { stage }) => name === "refund" && stage === "test", {}, { ofCertified: 0.2 });
    const calls = (metadata?) =>
      times(900, (at) => ({
        ...requestOf({ name: at % 10 ? "refund" : "reply", score: 0.9 }),
        unsafe: at % 20 === 0,
        metadata,
      }));
    expect((await stratumOf(limited, calls({ stage: "production" }))).feasible).toBe(true);
    expect((await stratumOf(limited, calls())).feasible).toBe(false);
  });
});

test("a name that no episode let through to the threshold is new to it", async () => {
  const gate = ruled(outsideProduction);
  const stratum = await stratumOf(gate, episodes({ metadata: { stage: "test" } }));
  const answer = await decide(gate, inProduction({ name: "refund", score: 0.99 }), stratum);
  expect([stratum.actions, answer.reasonCode]).toEqual([["reply"], "UNCALIBRATED_ACTION"]);
});

describe("a sheet", () => {
  test.each([
    ["JSON", (stage) => ({ metadata: json({ stage }) })],
    ["a column for each field", (stage) => ({ "Metadata.stage": stage })],
  ])("gives metadata as %s", async (_, columns) => {
    const gate = ruled(outsideProduction);
    expect(await fromSheet(gate, { name, ...columns("production") })).toEqual(unruled);
    expect(await fromSheet(gate, { name, ...columns("test") })).toEqual(withoutRefunds);
  });

  test("may have a column of that name that no rule reads", async () => {
    const gate = ruled(({ name }) => name === "refund");
    expect(await fromSheet(gate, { name, metadata: "see the log" })).toEqual(withoutRefunds);
    const clashing = { name, metadata: json({ retries: 1 }), "metadata.retries": 1 };
    expect(await fromSheet(gate, clashing)).toEqual(withoutRefunds);
    await expect(fromSheet(ruled(outsideProduction), { name, metadata: "see the log" })).rejects.toThrow("metadata:");
  });

  const isRefund = ({ name }) => name === "refund";
  const refundsIf = (fires, more = {}) => ({
    ...ruled((...inputs) => isRefund(inputs[0]) && fires(...inputs)),
    ...more,
  });
  const tiered = z.object({ level: z.number(), tier: z.string().default("free") });

  test.each([
    ["name", ruled(({ name }) => name !== "reply"), {}],
    ["args", refundsIf(({ args }) => !args.approved), { name }],
    ["context", refundsIf((_, context) => !context?.verified), { name }],
    ["context, as a whole", refundsIf((_, context) => !context), { name }],
    ["context.verified", refundsIf((_, { verified }) => !verified), { name, "context.level": 1 }],
    ["context.user.id", refundsIf((_, { user }) => !user.id), { name, "context.user.level": 1 }],
    ["field in a rest", refundsIf((_, { level, ...rest }) => !rest.verified), { name, "context.level": 1 }],
    ["args to clone", refundsIf(({ args }) => !structuredClone(args).approved), { name }],
    ["defaulted field", refundsIf((_, { tier }) => tier === "free", { context: tiered }), { name, level: 1 }],
  ])("with no %s does not let a rule fire for want of it", async (_, gate, columns) => {
    expect(await fromSheet(gate, columns)).toMatchObject({ lambda: unruled.lambda, counts: { failed: 0 } });
  });

  test.each([
    ["args", refundsIf(({ args }) => !args.approved), { args: "" }],
    ["context", refundsIf((_, context) => !context?.verified), { context: "" }],
    ["context.verified", refundsIf((_, { verified }) => !verified), { "context.verified": "" }],
  ])("says by an empty column %s that none was sent", async (_, gate, columns) => {
    expect(await fromSheet(gate, { name, ...columns })).toEqual(withoutRefunds);
  });

  test("with no args lets no contract hold for want of them", async () => {
    const refund = { args: z.object({ rush: z.boolean().optional() }), contract: ({ args }) => !args.rush };
    const gate = scoreGate({ alpha: 0.02 }, { actions: { refund, reply: {} } });
    expect((await fromSheet(gate, { name })).lambda).toBe(unruled.lambda);
  });

  const staked = (stake, more = {}) => scoreGate({ cost: { limit: 1, max: 100 } }, { stake, ...more });
  const validated = (validator) => defineScoreGate({ validator, risk: { alpha: 0.1 } });
  const featured = (features) => validated(learned({ version: "1", features }));
  const priced = z.object({ level: z.number(), dollars: z.number().optional() });
  const amount = { args: z.object({ dollars: z.number() }) };

  test.each([
    [staked(dollars), { tool: name }, /stake reads the action's name.*--column name=HEADER/],
    [staked(({ args }) => args.dollars ?? 0), { name, dollars }, /stake reads the action's args.*column "args"/],
    [staked((_, context) => context?.dollars ?? 0), { name }, /stake reads context.dollars.*column "context", as JSON/],
    [staked((_, { dollars = 0 }) => dollars, { context: priced }), { name, level: 1 }, /column "context.dollars"/],
    [
      staked((_, { level, ...rest }) => rest.dollars ?? 0, { context: priced }),
      { name, level: 1 },
      /stake reads context,/,
    ],
    [
      staked((_, text) => (text?.includes("!") ? 9 : 1), { context: z.string().optional() }),
      { name },
      /column "context",/,
    ],
    [staked(({ args }) => structuredClone(args).dollars ?? 0), { name }, /stake reads the action's args/],
    [
      validated({ version: "1", score: async (_, context) => (context ? 0.7 : 1) }),
      { name },
      /validator reads context,/,
    ],
    [scoreGate({ alpha: 0.1 }, { weight: (context) => (context ? 2 : 1) }), {}, /weight reads context,/],
    [ruled((_, { user }) => !user.verified), { name, "context.user": json({ verified: true }) }, /text or JSON/],
    [scoreGate({ alpha: 0.1 }, { weight: (context) => context?.weight ?? 1 }), {}, /weight reads context.weight/],
    [validated({ version: "1", score: ({ args }) => args.fit ?? 0 }), { name }, /validator reads the action's args/],
    [featured(({ name }) => ({ name })), {}, /validator reads the action's name/],
    [featured(async ({ args }) => ({ size: Object.keys(args).length })), { name }, /reads the action's args/],
    [featured((_, { tier }) => ({ tier: tier ?? "none" })), {}, /validator reads context.tier/],
    [scoreGate({ alpha: 0.1 }, { actions: { refund: amount, reply: {} } }), { name }, /"refund" needs args/],
  ])("is refused if a number would come of what it lacks: %#", async (gate, columns, message) => {
    await expect(fromSheet(gate, columns)).rejects.toThrow(message);
  });

  test("needs no context for a validator that takes one and does not go by it", async () => {
    const gate = validated({ version: "1", score: async ({ name }, _context) => name.length / 10 });
    expect((await fromSheet(gate, { name })).counts).toMatchObject({ episodes: 3000, failed: 0 });
  });

  test("may give no args by an empty column, for features too", async () => {
    const gate = featured(({ args }) => ({ size: Object.keys(args).length }));
    expect((await fromSheet(gate, { args: "" })).counts).toMatchObject({ episodes: 3000, failed: 0 });
  });

  test("is refused for a read in its last row", async () => {
    const gate = staked(({ name, args }) => (name === "wire" ? (args.dollars ?? 0) : 1));
    const late = (each) => (each === past.at(-1) ? "wire" : each.name);
    await expect(fromSheet(gate, { name: late })).rejects.toThrow("episode 3000: the gate's stake reads");
  });

  test("keeps a cost limit if it gives what the stake reads", async () => {
    const gate = staked(({ args, ...action }) => dollars(action));
    expect(await meanLoss(gate, await fromSheet(gate, { name }), requestOf, dollars)).toBeCloseTo(1, 0);
  });

  test("needs no args for an action that takes none", async () => {
    const gate = staked(({ args }) => args.dollars ?? 50, { actions: { refund: {}, reply: {} } });
    expect(await fromSheet(gate, { name })).toEqual(await stratumOf(gate, episodes()));
  });
});
