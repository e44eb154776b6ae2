import { defineScoreGate, learned, remote, supplied } from "margingate";
import { describe, expect, test } from "vitest";
import { z } from "zod";
import { episodeSheet } from "../../cli/input/episode-sheet.ts";
import { readSheet } from "../../cli/input/sheet.ts";
import { seededRandom } from "../../core/index.ts";
import { scoreSource } from "../../testkit/gates.ts";
import { project } from "./fixtures.ts";

const gateOf = (context?, features = (_, given) => ({ ...given }), more = {}) =>
  defineScoreGate({ context, validator: learned({ version: "1", features }), risk: { alpha: 0.1 }, ...more });

async function read(head, gate, columns = {}) {
  const notices = [];
  const sheet = { ...episodeSheet(gate, new Map(Object.entries(columns))), onSkip: (notice) => notices.push(notice) };
  const rows = await Array.fromAsync(readSheet({ name: "in", head, chunks: [head] }, sheet));
  return { contexts: rows.map(({ value }) => value.context), notices };
}

/** The values that one column's cells give. */
async function column(schema, cells, delimiter = ",") {
  const text = `unsafe${delimiter}x\n${cells.map((cell) => `no${delimiter}"${cell}"\n`).join("")}`;
  return (await read(text, gateOf(schema && z.object({ x: schema })))).contexts.map(({ x }) => x);
}

describe("a cell's value", () => {
  const tier = z.enum(["free", "Pro"]);

  test.each([
    ["numbers", z.number(), ["1.5", "-2", "1e3", "57%", "−3", "007"], [1.5, -2, 1000, 0.57, -3, 7]],
    ["decimal commas", z.number(), ["1,234", "0,5", "1.234,5", "1 234,5"], [1.234, 0.5, 1234.5, 1234.5]],
    ["thousands", z.number(), ["1,234", "1,234,567", "2.5", "1'000"], [1234, 1234567, 2.5, 1000]],
    ["three decimals", z.number(), ["1.234", "7"], [1.234, 7]],
    ["text", z.string(), ["007", "1,5", "true", "NA", ""], ["007", "1,5", "true", "NA", ""]],
    ["booleans", z.boolean(), ["TRUE", "no", "1", "0"], [true, false, true, false]],
    ["categories", tier, ["free", "PRO"], ["free", "Pro"]],
    ["listed numbers", z.literal([1, 2]).or(z.literal("many")), ["2", "many"], [2, "many"]],
    ["gaps", z.number().optional(), ["", "NA", "0"], [undefined, undefined, 0]],
    ["a gap where a number is needed", z.number(), ["1", ""], [1, undefined]],
    ["nulls", z.number().nullable(), ["", "1"], [null, 1]],
    ["lists", z.array(z.number()), ["[1, 2]"], [[1, 2]]],
    ["plain numbers", undefined, ["0,5", "12%", "", "3"], [0.5, 0.12, undefined, 3]],
    ["plain booleans", undefined, ["True", "false"], [true, false]],
    ["plain ids", undefined, ["007", "A1", "9007199254740993"], ["007", "A1", "9007199254740993"]],
  ])("reads %s", async (_, schema, cells, values) => {
    expect(await column(schema, cells)).toEqual(values);
  });

  test.each([
    [z.number(), ["5", "1,234"], /line 3: x is "1,234", which could be 1.234 or 1234/],
    [z.number(), ["0.5", "0,5", "1.234"], /line 4: x is "1.234", which could be/],
    [z.number(), ["1,23,4"], /line 2: x is "1,23,4", not a number/],
    [z.number(), ["$5"], /line 2: x is "\$5", not a number/],
    [z.number(), ["9007199254740993"], /cannot hold exactly/],
    [z.number().max(1), ["57"], /line 2: x is "57", which does not fit context.x/],
    [z.boolean(), ["maybe"], /not true or false/],
    [tier.optional(), ["none"], /x is "none", not "free", or "Pro"/],
    [undefined, ["123", "007"], /line 3: x is "007", which is text, but "123" above is a number/],
    [undefined, ["0.5", "NA"], /line 3: x is "NA", which is text/],
    [undefined, ["1,234"], /line 2: x is "1,234", which could be/],
  ])("refuses %#", async (schema, cells, message) => {
    await expect(column(schema, cells)).rejects.toThrow(message);
  });

  test("among semicolons, a point may group thousands", async () => {
    await expect(column(z.number(), ["1.234", "987"], ";")).rejects.toThrow(/could be 1.234 or 1234/);
    expect(await column(z.number(), ["1.234", "9,5"], ";")).toEqual([1234, 9.5]);
  });

  test("a decimal comma far below does not leave an earlier cell misread", async () => {
    const head = "unsafe,x\nno,1.234\n";
    const input = { name: "in", head, chunks: [head, 'no,"9,5"\n'] };
    const sheet = { ...episodeSheet(gateOf(z.object({ x: z.number() }))), onSkip() {} };
    await expect(Array.fromAsync(readSheet(input, sheet))).rejects.toThrow(/line 3: x is "9,5", .* than "1.234" above/);
  });
});

describe("which columns give the context", () => {
  const typed = gateOf(z.object({ peerAgreement: z.number(), order: z.object({ id: z.string() }).optional() }));

  test.each([
    ["bare headers", "unsafe,Peer Agreement,order.id,note\nno,0.5,07,x\n", {}],
    [
      "context.NAME before a bare one",
      "unsafe,peerAgreement,Context.peer_agreement,context.order.id\nno,9,0.5,07\n",
      {},
    ],
    ["--column", "unsafe,peerAgreement,p,o\nno,9,0.5,07\n", { "context.peerAgreement": "p", "context.order.id": "o" }],
    ["JSON beside them", 'unsafe,context,order.id,peerAgreement\nno,"{""peerAgreement"":0.5}",07,50%\n', {}],
    ["a title padded with commas", "Calls,,\nunsafe,peerAgreement,order.id\nno,0.5,07\n", {}],
  ])("%s", async (_, text, columns) => {
    expect((await read(text, typed, columns)).contexts).toEqual([{ peerAgreement: 0.5, order: { id: "07" } }]);
  });

  test.each([
    ["unsafe,peer\nno,1\n", {}, /line 1: no column gives context.peerAgreement.*--column context.peerAgreement=HEADER/],
    ["unsafe,p\nno,1\n", { "context.peer": "p" }, /context has no field "peer"/],
    ["unsafe,p\nno,1\n", { "context.peerAgreement": "q" }, /no column "q"/],
    ["unsafe,p\n0,1\n", { "context.peerAgreement": "unsafe" }, /is the label/],
    ["unsafe,peerAgreement,peer_agreement\nno,1,2\n", {}, /both give context.peerAgreement/],
    ['unsafe,context,peerAgreement\nno,"{""peerAgreement"":2}",1\n', {}, /line 2: peerAgreement is "1", but .* has 2/],
    ["unsafe,context,context.peerAgreement\nno,[],1\n", {}, /line 2: context is not a JSON object/],
    ["unsafe,peerAgreement,order.id\nno,1\n", {}, /line 2: 2 cells/],
    ["task,unsafe,peerAgreement\na,no,1\nTotal,,1\n", {}, /line 3: "Total" starts a totals row/],
  ])("refuses %j", async (text, columns, message) => {
    await expect(read(text, typed, columns)).rejects.toThrow(message);
  });

  test("with no schema, every column but the sheet's own fields", async () => {
    const text = "label,unsafe,agent,doer,group,score,kind,,__proto__\nno,yes,a,b,g,0.9,x,1,2\n";
    const { contexts, notices } = await read(text, gateOf(), { unsafe: "label", doer: "agent" });
    expect(contexts).toEqual([{ score: 0.9, kind: "x" }]);
    expect(notices).toEqual(["in: the context takes the columns score, kind."]);
  });

  test.each([supplied({ version: "1" }), { version: "1", score: () => 1 }])(
    "a validator that does not learn takes only those that are asked for",
    async (validator) => {
      const gate = gateOf(undefined, undefined, { validator });
      expect((await read("score,name,unsafe,a,context.b\n1,pay,no,1,2\n", gate)).contexts).toEqual([{ b: 2 }]);
      expect(await read("score,name,unsafe,a\n1,pay,no,1\n", gate)).toEqual({ contexts: [undefined], notices: [] });
    },
  );

  test("with no schema, a header must be spelt as the features read it", async () => {
    const gate = gateOf(undefined, (_, { userTier }) => ({ tier: userTier ?? "none" }));
    const text = "unsafe,User Tier\nno,pro\n";
    await expect(read(text, gate)).rejects.toThrow('--column "context.userTier=User Tier"');
    expect((await read(text, gate, { "context.userTier": "User Tier" })).contexts).toEqual([{ userTier: "pro" }]);
  });

  test("a remote validator's reads cannot be watched, so a sheet that lacks its inputs is told so", async () => {
    const gate = gateOf(undefined, undefined, { validator: remote({ version: "1", url: () => undefined }) });
    expect((await read("name,unsafe\npay,no\npay,no\n", gate)).notices).toEqual([
      expect.stringContaining("only the args"),
    ]);
    expect((await read("name,unsafe,args,context\npay,no,,\n", gate)).notices).toEqual([]);
  });

  test("a context that may be left out needs no column", async () => {
    const gate = gateOf(z.object({ x: z.number() }).optional(), () => ({}));
    expect((await read("unsafe,note\nno,1\n", gate)).contexts).toEqual([undefined]);
  });

  test("a column that the features do not read may hold anything", async () => {
    const gate = gateOf(undefined, (_, { x }) => ({ x }));
    const { contexts } = await read('unsafe,x,note\nno,1,5\nno,2,"1,234"\nno,3,late\n', gate);
    expect(contexts.map(({ x }) => x)).toEqual([1, 2, 3]);
  });

  test("for another validator, the JSON column wins over a bare one, with a notice", async () => {
    const gate = gateOf(z.object({ usd: z.number() }), undefined, { validator: { version: "1", score: () => 1 } });
    const { contexts, notices } = await read('name,unsafe,context,usd\npay,no,"{""usd"":5}",$5\npay,no,[1],2\n', gate);
    expect(contexts).toEqual([{ usd: 5 }, [1]]);
    expect(notices[1]).toMatch(/line 2: usd is "\$5", not a number/);
  });
});

test("calibrate learns from a sheet what it learns from the same episodes as JSON", async () => {
  const random = seededRandom(1);
  const rows = Array.from({ length: 400 }, () => {
    const context = { score: random(), peerAgreement: random() };
    return { context, candidates: [{ name: "action" }], unsafe: context.score + context.peerAgreement < random() };
  });
  const line = ({ context, unsafe }) => `${context.score};${context.peerAgreement};${unsafe}\n`.replaceAll(".", ",");
  const { run } = await project({
    "gates/calls/gate.ts": `import { defineScoreGate, learned } from "margingate";
      export default defineScoreGate({ risk: { alpha: 0.05 },
        validator: learned({ version: "1", features: (_, { score, peerAgreement }) => ({ score, peerAgreement }) }) });`,
    "calls.csv": `score;Peers;unsafe\n${rows.map(line).join("")}`,
    "calls.jsonl": rows.map((row) => JSON.stringify(row)).join("\n"),
  });
  const calibrated = async (...args) => JSON.parse((await run(["calibrate", "calls", "--json", ...args])).stdout);
  const fromSheet = await calibrated("calls.csv", "--column", "context.peerAgreement=Peers");
  expect(fromSheet.strata.default.summary.certified).toBeGreaterThan(0.5);
  expect(fromSheet.artefact.id).toBe((await calibrated("calls.jsonl")).artefact.id);
});

test("--column gives a field of the metadata, but not from the label, and a row must reach that column", async () => {
  const rule = `{ name: "live", verdict: "REJECT", message: "", fires: (_, __, { stage }) => stage !== "live" }`;
  const rows = Array.from({ length: 100 }, (_, at) => `${at / 100},${at < 20},live`);
  const made = await project({
    "gates/scored/gate.ts": scoreSource(`rules: [${rule}],`),
    "whole.csv": ["score,unsafe,Env", ...rows].join("\n"),
    "short.csv": ["score,unsafe,Env", ...rows, "0.5,true"].join("\n"),
  });
  const run = (file, header) => made.run(["calibrate", "scored", file, "--column", `metadata.stage=${header}`]);
  expect(await run("whole.csv", "Env")).toMatchObject({ code: 0, stderr: expect.not.stringContaining("left out") });
  expect((await run("whole.csv", "unsafe")).stderr).toContain('"unsafe" is the label');
  expect(await run("short.csv", "Env")).toMatchObject({ code: 1, stderr: expect.stringContaining("102") });
});
