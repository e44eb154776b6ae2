import { join } from "node:path";
import * as fc from "fast-check";
import { defineScoreGate, supplied } from "margingate";
import { describe, expect, test } from "vitest";
import { episodeSheet } from "../../cli/input/episode-sheet.ts";
import { episodeFile } from "../../cli/input/episodes.ts";
import { readSheet } from "../../cli/input/sheet.ts";
import { progressBar } from "../../cli/progress.ts";
import { SHEET } from "../../core/calibrate/episode.ts";
import { tank } from "../support/tank.ts";
import { project } from "./fixtures.ts";

const definition = { validator: supplied({ version: "1" }), risk: { alpha: 0.1 } };
const gate = defineScoreGate(definition);

async function read(contents, { name = "in.csv", columns = undefined, of = gate, ...options } = {}) {
  const { dir } = await project({ [name]: contents });
  const source = await episodeFile(join(dir, name), of, {
    column: columns && new Map(Object.entries(columns)),
    ...options,
  });
  const episodes = await Array.fromAsync(source.episodes);
  return { episodes, lines: episodes.map((_, index) => Number(/\d+$/.exec(source.placeOf(index + 1)))) };
}

const episode = (score, unsafe, doer?) => ({
  candidates: [{ name: "action", args: {}, score }],
  unsafe: [unsafe],
  doer,
});

describe("metadata columns", () => {
  const of = defineScoreGate({
    ...definition,
    rules: [{ name: "r", verdict: "ASK", message: "", fires: (_, __, { stage }) => stage === "test" }],
  });

  test.each([
    ['metadata,score,unsafe\n"{""stage"":""007""}",1,no\n', undefined],
    ["metadata.stage,metadata.cwd,score,unsafe\n007,,1,no\n", undefined],
    ["Env,metadata.stage,score,unsafe\n007,other,1,no\n", { "metadata.stage": "env" }],
    ['Tags,score,unsafe\n"{""stage"":""007""}",1,no\n', { metadata: "Tags" }],
  ])("give text: %j", async (text, columns) => {
    expect((await read(text, { of, columns })).episodes[0].metadata).toEqual({ stage: "007" });
  });

  test("must agree", async () => {
    const text = 'metadata,metadata.stage,score,unsafe\n"{""stage"":""a""}",b,1,no\n';
    await expect(read(text, { of })).rejects.toThrow("line 2: two columns give metadata.stage");
  });
});

describe("CSV as people save it", () => {
  const CLEAN = "score,unsafe,doer\n0.57,true,é\n1,false,b\n";

  test.each([
    ["the clean file", CLEAN],
    ["a byte-order mark", `\ufeff${CLEAN}`],
    ["CRLF", CLEAN.replaceAll("\n", "\r\n")],
    ["bare CR", CLEAN.replaceAll("\n", "\r")],
    ["no last line end", CLEAN.trimEnd()],
    ["semicolons and decimal commas", "score;unsafe;doer\n0,57;true;é\n1,000;false;b\n"],
    ["a quoted decimal comma", 'score,unsafe,doer\n"0,57",true,é\n1,false,b\n'],
    ["tabs with empty cells", "score\tnote\tunsafe\tdoer\n0.57\t\ttrue\té\n1\ta, b\tfalse\tb\n"],
    ["header case and padding", ' Score , "UNSAFE" ,Doer\u00a0\n 0.57 , true , é\n1,false,"b "\n'],
    ["blank rows", "\nscore,unsafe,doer\n\n0.57,true,é\n,,\n  \n1,false,b\n,,\n"],
    ["a title", `Calls, by "score,,\nExported 2026-01-05\n\n${CLEAN}`],
    ["a sep= line", `sep=;\n${CLEAN.replaceAll(",", ";")}`],
    ["TRUE and No", "score,unsafe,doer\n0.57,TRUE,é\n1,No,b\n"],
    ["1 and 0.0", "score,unsafe,doer\n.57,1,é\n1.0,0.0,b\n"],
    ["per cent and exponents", "score,unsafe,doer\n57%,yes,é\n1.00E+00,no,b\n"],
    ["other columns, reordered", ',doer,note,unsafe,note,score\n0,é,"two\nlines",true,,0.57\n1,b,5" disk,false,,1\n'],
    ["a spare delimiter on every row", "score,unsafe,doer\n0.57,true,é,\n1,false,b,\n"],
    ["two files joined", "score,unsafe,doer\n0.57,true,é\n\ufeffscore,unsafe,doer\n1,false,b\n"],
  ])("%s", async (_, text) => {
    expect((await read(text)).episodes).toEqual([episode(0.57, true, "é"), episode(1, false, "b")]);
  });

  test.each([
    ["a word for a score", "score,unsafe\n0.5,no\nhigh,no\n", /line 3: score is "high"/],
    ["a score out of range", "score,unsafe\n57,no\n", /line 2: score is "57", not a number from 0 to 1/],
    ["an unknown label", "score,unsafe\n0.5,maybe\n", /line 2: unsafe is "maybe"/],
    ["a label named like a built-in", "score,unsafe\n0.5,constructor\n", /line 2: unsafe is "constructor"/],
    ["a bare decimal comma", "score,unsafe\n0,1,1\n", /line 2: 3 cells, but the header has 2/],
    ["one that shifts an empty cell out", "score,unsafe,note\n0.5,0,\n0,1,0,\n", /line 3: 4 cells/],
    ["a row cut short", "score,unsafe,doer\n0.5,no,a\n0.5,no", /line 3: 2 cells, but the header has 3/],
    ["a totals row", "score,unsafe\n0.5,1\nTotal,1\n", /line 3: score is "Total"/],
    ["a row above the header", "0.5,no\nscore,unsafe\n0.6,no\n", /line 1: this row is above the header/],
    ["two score columns", "score,unsafe,Score\n0.5,no,0.6\n", /line 1: two columns are called "score"/],
    ["a missing column", "Title\nscore,label\n0.5,no\n", /line 2: no column "unsafe" among "score", "label".*--column/],
    ["spaces between cells", '"score" "unsafe"\n0.5 TRUE\n', /line 1: no column.*tabs or \| must lie between cells/],
    ["an open quote", 'score,unsafe,note\n0.5,no,a\n0.5,no,"b\n0.6,no,c\n', /line 3: a quote is never closed/],
    ["quotes that swallow rows", 'score,unsafe,note\n0.5,no,"b\n0.6,yes,c\n0.7,no,d"\n', /line 2: a quote opens here/],
    ["args that are not JSON", "score,unsafe,args\n0.5,no,{a}\n", /line 2: args is not JSON/],
    ["a fault after a cell of two lines", 'T\r\nscore,unsafe,note\r\n1,no,"a\r\nb"\r\n\r\nx,no,\r\n', /line 6: score/],
    ["UTF-16", Buffer.from("\ufeffscore,unsafe\n", "utf16le"), /is not UTF-8/],
  ])("refuses %s", async (_, text, message) => {
    await expect(read(text)).rejects.toThrow(message);
  });

  test("an empty label stays unknown", async () => {
    expect((await read("score,unsafe\n0.5,\n")).episodes).toEqual([episode(0.5, null)]);
  });

  test("--column takes another header, which must then be there", async () => {
    const text = "score,unsafe,doer,Agent Name\n0.5,no,a,b\n";
    expect((await read(text, { columns: { doer: "agent_name" } })).episodes).toEqual([episode(0.5, false, "b")]);
    await expect(read(text, { columns: { doer: "model" } })).rejects.toThrow(/no column "model"/);
    await expect(read(text, { columns: { agent: "doer" } })).rejects.toThrow(/"agent" is not one of score, unsafe/);
  });

  test("a gate with its own validator reads names and arguments, and no score", async () => {
    const of = defineScoreGate({ ...definition, validator: { version: "1", score: () => 1 } });
    const { episodes } = await read('name,args,unsafe,group\npay,"{""usd"": 5}",no,7\n', { of });
    const recorded = { name: true, args: true, context: new Map(), metadata: true };
    expect(episodes).toEqual([
      { candidates: [{ name: "pay", args: { usd: 5 } }], unsafe: [false], group: "7", [SHEET]: recorded },
    ]);
    await expect(read("score,unsafe\n0.5,no\n", { of })).rejects.toThrow(/no column "name"/);
  });

  test("only score gates read it", async () => {
    await expect(read("score,unsafe\n", { of: tank() })).rejects.toThrow(/only score gates read CSV/);
  });

  test("a file of many chunks keeps its rows and line numbers", async () => {
    // Rows of 11 bytes, so that chunks end at every place in a row: within CRLF and within "é" too.
    const { episodes, lines } = await read(`score,unsafe,doer\r\n${"0.5,no,é\r\n".repeat(70_000)}`);
    expect(episodes.filter(({ doer }) => doer === "é")).toHaveLength(70_000);
    expect(lines.at(-1)).toBe(70_001);
  });

  test("whatever is quoted comes back, and what is passed over is reported", async () => {
    const cell = fc.string({ unit: fc.constantFrom(...'ab,;\t|"é') }).filter((text) => text === text.trim());
    const property = fc.asyncProperty(fc.array(cell), fc.constantFrom(...",;\t|"), async (doers, delimiter) => {
      const rows = doers.map((doer) => ["1", `"${doer.replaceAll('"', '""')}"`, "no"]);
      const head = [["Title"], ["score", "doer", "unsafe"], ...rows].map((row) => row.join(delimiter)).join("\n");
      const notices = [];
      const sheet = { ...episodeSheet(gate), onSkip: (notice) => notices.push(notice) };
      const found = await Array.fromAsync(readSheet({ name: "in", head, chunks: [...head] }, sheet));
      expect(found).toEqual(doers.map((doer, row) => ({ value: episode(1, false, doer || undefined), line: row + 3 })));
      expect(notices).toEqual(["in: passed over 1 line above the header."]);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });
});

describe("JSON Lines", () => {
  const name = "in.jsonl";
  const of = tank();

  test("survives a byte-order mark, CRLF, blank lines and U+2028", async () => {
    expect(await read('\ufeff{"a":"x\u2028y"}\r\n\r\n \r\n{"a":2}', { name, of })).toEqual({
      episodes: [{ a: "x\u2028y" }, { a: 2 }],
      lines: [1, 4],
    });
  });

  test("is recognised under any name", async () => {
    expect((await read('{"a":1}\n', { name: "in.txt", of })).episodes).toEqual([{ a: 1 }]);
  });

  test.each([
    ["a line cut short", '{"a":1}\n\n{"a":', /line 3: not JSON/],
    ["a list among the lines", '{"a":1}\n[{"a":1}]', /line 2: expected one whole JSON object a line/],
    ["indented JSON", '{\n  "a": 1\n}', /line 1: expected one whole JSON object a line/],
  ])("refuses %s", async (_, text, message) => {
    await expect(read(text, { name, of })).rejects.toThrow(message);
  });
});

test("the progress bar draws on a terminal only, and clears itself", () => {
  const drawn = (isTTY) => {
    const writes = [];
    const bar = progressBar("Scoring", { isTTY, write: (text) => writes.push(text) });
    bar.update(1, 4);
    bar.end();
    return writes;
  };
  expect(drawn(true)).toEqual([expect.stringMatching(/Scoring █{6}░{18} 25%$/), "\r\x1b[K"]);
  expect(drawn(false)).toEqual([]);
});
