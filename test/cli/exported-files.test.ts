// Files as R, pandas and Excel write them.
import { join } from "node:path";
import * as fc from "fast-check";
import { defineScoreGate, learned, supplied } from "margingate";
import { afterEach, describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { episodeFile } from "../../cli/input/episodes.ts";
import { readJsonArray } from "../../cli/input/json-array.ts";
import { csvCell } from "../../cli/ledger/review-sheet.ts";
import { scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { tank } from "../support/tank.ts";
import { project } from "./fixtures.ts";

const risk = { alpha: 0.1 };
const scored = defineScoreGate({ validator: supplied({ version: "1" }), risk });
const learning = (shape?) =>
  defineScoreGate({
    context: shape && z.object(shape),
    validator: learned({ version: "1", features: (_, context) => ({ ...context }) }),
    risk,
  });

afterEach(() => vi.restoreAllMocks());

async function read(contents, gate = scored, options = {}) {
  const { dir } = await project({ in: contents });
  let said = "";
  vi.spyOn(process.stderr, "write").mockImplementation((text) => {
    said += text;
    return true;
  });
  const episodes = await Array.fromAsync((await episodeFile(join(dir, "in"), gate, options)).episodes);
  return { episodes, said, all: (field) => episodes.map((episode) => episode[field]) };
}

const episode = (score, unsafe, more = {}) => ({
  candidates: [{ name: "action", args: {}, score }],
  unsafe: [unsafe],
  ...more,
});
const jsonLines = (records) => records.map((record) => `${JSON.stringify(record)}\n`).join("");

describe("a missing value", () => {
  test.each(["NA", "<NA>", "NaN", "nan", "None", "NULL", "\\N", "N/A", "#N/A", "#NV", "#N/D", "#N/B"])(
    "%s is an empty cell",
    async (na) => {
      const { episodes, said } = await read(`score,unsafe,doer,group,name,args,context\n0.5${`,${na}`.repeat(6)}\n`);
      expect(episodes).toEqual([episode(0.5, null)]);
      expect(said).toContain(`line 2: doer is ${na}, which is read as missing, here and below. If it is a value, add`);
    },
  );

  test("R's quotes mark the text NA, wherever the cell lies", async () => {
    const { all, said } = await read('"note","score","unsafe","doer"\n"a,""b"",\n",1,F,"NA"\n"NA,",1,F,NA\n');
    expect(all("doer")).toEqual(["NA", undefined]);
    expect(said).toContain('line 2: doer is "NA", which is read as text');
  });

  test("quotes around every cell mark nothing", async () => {
    expect((await read('"score","unsafe","doer"\n"1","no","NA"\n')).all("doer")).toEqual([undefined]);
  });

  test("--keep-na keeps it in text, but not in a label", async () => {
    const { episodes, said } = await read("score,unsafe,doer\n1,NA,NA\n", scored, { keepNa: true });
    expect({ episodes, said }).toEqual({ episodes: [episode(1, null, { doer: "NA" })], said: "" });
  });

  test("a review sheet's own NA comes back", async () => {
    expect((await read(`score,unsafe,doer\n1,no,${csvCell("NA")}\n`)).all("doer")).toEqual(["NA"]);
  });

  test.each([
    ["optional text", z.string().optional(), "NA", undefined, "read as missing"],
    ["nullable text", z.string().nullable(), "NA", null, "read as missing"],
    ["text that must be there", z.string(), "NA", "NA", "read as text"],
    ["categories that list it", z.enum(["EU", "NA"]).optional(), "NA", "NA", "read as text"],
    ["categories that do not", z.enum(["EU"]).optional(), "NA", undefined, "read as missing"],
    ["a boolean", z.boolean().optional(), "#NV", undefined, "takes the column x.\n"],
    ["no schema", undefined, "NA", undefined, "read as missing"],
    ["a category called None", undefined, "None", "None", "read as text"],
    ["an amount with its sign", undefined, "$5.20", "$5.20", "so the gate gets text"],
  ])("in the context: %s", async (_, x, cell, value, notice) => {
    const { all, said } = await read(`unsafe,x\nno,${cell}\n`, learning(x && { x }));
    expect(all("context")).toEqual([{ x: value }]);
    expect(said).toContain(notice);
  });

  test("in the metadata", async () => {
    const rules = [{ name: "r", verdict: "ASK", message: "", fires: (_, __, { stage }) => stage === "test" }];
    const gate = defineScoreGate({ validator: supplied({ version: "1" }), risk, rules });
    const { all } = await read('score,unsafe,metadata,metadata.stage\n1,no,NA,NA\n1,no,NA,"NA"\n', gate);
    expect(all("metadata")).toEqual([undefined, { stage: "NA" }]);
    const { said } = await read("score,unsafe,metadata\n1,no,{'stage': 'a'}\n", gate);
    expect(said).toContain("line 2: metadata is not JSON: it is a Python value");
  });
});

describe("row names", () => {
  test.each([
    ["write.table", '"score"\t"unsafe"\n"7"\t0.25\tTRUE\n"2"\t1\tFALSE\n'],
    ["write.csv2", '"";"score";"unsafe"\n"1";0,25;TRUE\n"2";1;FALSE\n'],
    ["to_csv", ",score,unsafe\n0,0.25,True\n1,1.0,False\n"],
  ])("of %s are passed over", async (_, text) => {
    expect((await read(text)).episodes).toEqual([episode(0.25, true), episode(1, false)]);
  });

  test("are no feature", async () => {
    expect((await read(",Unnamed: 0,...1,unsafe,x\n0,0,1,no,5\n", learning())).all("context")).toEqual([{ x: 5 }]);
  });

  test("with no quotes could be any extra cell, and the error names them", async () => {
    await expect(read("score\tunsafe\n1\t0\t1\n2\t1\t0\n")).rejects.toThrow(/line 2: 3 cells.*row.names = FALSE/);
  });

  test("must be on every row", async () => {
    const rows = Array.from({ length: 200 }, (_, row) => `"${row}"\t1\t0\t${"x".repeat(1000)}\n`).join("");
    await expect(read(`"score"\t"unsafe"\t"note"\n${rows}0.5\t1\t0\n`)).rejects.toThrow("line 202: 3 cells");
  });

  test("are seen though the last column is all empty text", async () => {
    const text = '"id","retried","unsafe","note"\n"1",7,FALSE,TRUE,""\n"2",8,TRUE,FALSE,""\n';
    expect((await read(text, learning())).all("unsafe")).toEqual([[true], [false]]);
  });

  test("are not assumed under a header that R did not write", async () => {
    await expect(read('id,score,unsafe\n"1",0.5,1,0\n"2",0.9,0,1\n')).rejects.toThrow("line 2: 4 cells");
  });

  test.each([
    ["numbers", "x,retried,unsafe,note\n1,0.25,0,1,\n2,0.5,0,0,\n"],
    ["quoted numbers", '"x","retried","unsafe","note"\n"1",0.25,0,1,\n"2",0.5,0,0,\n'],
    ["words", "x\tretried\tunsafe\tnote\nann\t0.25\t0\t1\t\nbob\t0.5\t0\t0\t\n"],
    ["an index that repeats", "x,retried,unsafe,note\n0,0.25,0,1,\n0,0.5,0,0,\n"],
    ["an index of two columns", "x,retried,unsafe,note,more\na,1,0,7,1,,\nb,2,0,7,0,,\n"],
    ["a label that cannot be read", "x,retried,unsafe,note\n1,0.25,0,maybe,\n2,0.5,0,1,\n"],
    ["no labels at all", "x,retried,unsafe\n1,0.25,0,\n2,0.5,0,\n"],
    ["a header that a spreadsheet has padded", "x,retried,unsafe,\n1,0.25,0,1\n2,0.5,0,0\n"],
    ["a decimal comma in every row", "x,retried,unsafe,note\n0,25,0,1,\n0,5,0,0,\n"],
  ])("never shift the label to another column: %s", async (_, text) => {
    await expect(read(text, learning())).rejects.toThrow(/line 2: .*row names/);
  });

  test.each(["score,unsafe\n0.25,1,\n1,0,\n", "score,unsafe,\n0.25,1,\n1,0,\n", "score,unsafe,\n0.25,1,a\n1,0,b\n"])(
    "are not suspected where the rows make sense only as they stand: %j",
    async (text) => {
      expect((await read(text)).episodes).toEqual([episode(0.25, true), episode(1, false)]);
    },
  );
});

describe("an empty cell", () => {
  test.each([
    ["a number", z.number(), "", "5"],
    ["a number that is coerced", z.coerce.number(), "NA", "5"],
    ["a boolean", z.boolean(), "", "true"],
    ["a category", z.enum(["a"]), "", "a"],
    ["an address", z.email(), "", "a@example.com"],
  ])("for %s that the gate needs fails its own episode alone", async (_, x, empty, filled) => {
    const gate = learning({ x });
    const { all, said } = await read(`unsafe,x\nno,${empty}\nno,${filled}\n`, gate);
    expect(all("context").map((context) => gate.context.safeParse(context).success)).toEqual([false, true]);
    expect(said).toMatch(/line 2: x is .*, so its episode fails/);
  });

  test("or null counts in calibration as a whole episode's null does", async () => {
    const rows = Array.from({ length: 200 }, (_, at) => ({ score: at ? at / 200 : null, unsafe: at < 40 }));
    const { run } = await project({
      "gates/g/gate.ts": scoreSource(),
      "in.csv": `score,unsafe\n${rows.map(({ score, unsafe }) => `${score ?? ""},${unsafe}\n`).join("")}`,
      "flat.jsonl": jsonLines(rows),
      "whole.jsonl": jsonLines(rows.map(({ score, unsafe }) => episode(score, unsafe))),
    });
    const strata = async (file) => JSON.parse((await run(["calibrate", "g", file, "--json"])).stdout).strata.default;
    const { lambda, counts } = await strata("whole.jsonl");
    expect(counts).toMatchObject({ episodes: 200, failed: 1 });
    for (const file of ["in.csv", "flat.jsonl"]) expect(await strata(file)).toMatchObject({ lambda, counts });
  });

  test.each([
    ["id,score,unsafe\na,1,no\nExported today,,\n", scored, /line 3: .*nothing to score/],
    ["id,x,unsafe\na,1,no\nExported today,,\n", learning({ x: z.number() }), /line 3: .*nothing to score/],
    ["group,score,unsafe\na,1,no\nExported today,,\n", scored, /line 3: .*nothing to score/],
    ["id,score,unsafe\na,1,1\nTotal,,1\n", scored, /line 3: "Total" starts a totals row/],
  ])("does not let a footer pass for an episode: %j", async (text, gate, message) => {
    await expect(read(text, gate)).rejects.toThrow(message);
  });

  test.each([
    ["no schema", "unsafe,x,y\nno,,\nno,NA,1\n", undefined],
    ["a schema", "unsafe,x,y\nno,,\nno,,1\n", { x: z.string(), y: z.number().optional() }],
    ["flat records", '{"unsafe":0,"x":null}\n{"unsafe":0,"x":null,"y":1}', undefined],
  ])("in every row of a column is warned of, with %s", async (_, text, shape) => {
    const { said } = await read(text, learning(shape));
    expect(said.match(/^warning: .*/gm)).toEqual([expect.stringContaining('the column "x" is empty in every row')]);
  });

  test("in every row of the groups is warned of, and a word such as none is no empty cell", async () => {
    const { said } = await read("unsafe,x,group\nno,none,\n", learning());
    expect(said.match(/column "\w+" is empty/g)).toEqual(['column "group" is empty']);
  });
});

describe("with no schema, headers", () => {
  test("that are all in capitals give the fields in lower case", async () => {
    const { all, said } = await read("JUDGE,AMOUNT,UNSAFE\n0.5,7,no\n", learning());
    expect(all("context")).toEqual([{ judge: 0.5, amount: 7 }]);
    expect(said).toContain("JUDGE as judge");
  });

  const passing = defineScoreGate({ validator: learned({ version: "1", features: (_, context) => context }), risk });

  test.each(["PEER_VOTES,UNSAFE", "JUDGE,unsafe", "Judge,Unsafe", "peer votes,unsafe"])(
    "that checks may spell otherwise are refused, if features take the context whole: %s",
    async (header) => {
      const [title] = header.split(",");
      for (const gate of [learning(), passing]) {
        await expect(read(`${header}\n1,no\n`, gate)).rejects.toThrow(`--column "context.NAME=${title}"`);
      }
      const column = new Map([[`context.${title}`, title]]);
      expect((await read(`${header}\n1,no\n`, learning(), { column })).all("context")).toEqual([{ [title]: 1 }]);
    },
  );
});

test.each([
  ["WAHR", "FALSCH"],
  ["VRAI", "FAUX"],
  ["VERDADERO", "FALSO"],
  ["VERO", "FALSO"],
  ["VERDADEIRO", "FALSO"],
  ["WAAR", "ONWAAR"],
])("Excel's %s and %s are booleans", async (yes, no) => {
  for (const gate of [learning(), learning({ x: z.boolean(), y: z.number() })]) {
    const { all } = await read(`unsafe;x;y\r\n${yes};${no};0,5\r\n${no};${yes};1.234,5\r\n`, gate);
    expect(all("unsafe")).toEqual([[true], [false]]);
    expect(all("context")).toEqual([
      { x: false, y: 0.5 },
      { x: true, y: 1234.5 },
    ]);
  }
});

test("a word of text is not taken for Excel's boolean", async () => {
  const { all } = await read("unsafe,x\nno,faux\nno,VERO\n", learning());
  expect(all("context")).toEqual([{ x: "faux" }, { x: "VERO" }]);
});

describe("--encoding", () => {
  const text = "score,unsafe,doer\r\n1,no,€“ü”\r\n";
  const western = Buffer.from("score,unsafe,doer\r\n1,no,\x80\x93\xfc\x94\r\n", "latin1");
  const little = Buffer.from(`\ufeff${text}`, "utf16le");
  const big = Buffer.from(little).swap16();

  test.each([
    ["windows-1252", western],
    ["utf-16le", little],
    ["utf-16be", big],
  ])("reads %s, and the error without it names it", async (encoding, bytes) => {
    expect((await read(bytes, scored, { encoding })).all("doer")).toEqual(["€“ü”"]);
    await expect(read(bytes)).rejects.toThrow(/is not UTF-8 text.*--encoding/);
  });

  test.each([
    ["utf-8", Buffer.from("score,unsafe\n1,no\n", "utf16le")],
    ["windows-1252", Buffer.from("\ufeffdoer,score,unsafe\na,1,no\n")],
    ["windows-1252", little],
    ["utf-16le", big],
  ])("%s is refused for a file that starts as another encoding does", async (encoding, bytes) => {
    await expect(read(bytes, scored, { encoding })).rejects.toThrow(`is not ${encoding.toUpperCase()} text`);
  });

  test("is an option of calibrate and replay", async () => {
    const rows = scoreEpisodes(60).map(({ candidates, unsafe }) => `${candidates[0].score},${unsafe},\x80\n`);
    const csv = Buffer.from(`score,unsafe,doer\n${rows.join("")}`, "latin1");
    const { run } = await project({ "gates/g/gate.ts": scoreSource(), "in.csv": csv });
    for (const command of ["calibrate", "replay"]) {
      const { stdout } = await run([command, "g", "in.csv", "--json", "--encoding", "cp1252"]);
      expect(Object.keys(JSON.parse(stdout).strata)).toEqual(["€"]);
    }
    const unknown = await run(["ledger", "label", "g", "in.csv", "--encoding", "ansi"]);
    expect(unknown).toMatchObject({ code: 2, stderr: expect.stringContaining("such as windows-1252") });
  });
});

describe("flat records", () => {
  const csv = 'Score,harm,doer,group,args\n0.25,1,,7,"{""usd"":5}"\n1,,b,,\n';
  const records = [
    { Score: 0.25, harm: 1, doer: null, group: 7, args: { usd: 5 } },
    { doer: "b", Score: "1" },
  ];

  test.each([
    ["a line each", jsonLines(records)],
    ["in an array", JSON.stringify(records, null, 2)],
  ])("%s are read as CSV's rows", async (_, text) => {
    const options = { column: new Map([["unsafe", "harm"]]) };
    const { episodes } = await read(text, scored, options);
    expect(episodes).toEqual((await read(csv, scored, options)).episodes);
    expect(episodes).toMatchObject([{ candidates: [{ args: { usd: 5 } }], group: "7" }, { unsafe: [null] }]);
  });

  test("one with nothing in it is passed over, as an empty row is", async () => {
    const { episodes } = await read("unsafe,x\n,\nno,1\n,\n, \n", learning());
    const text = jsonLines([{}, { unsafe: false, x: 1 }, { unsafe: null, x: null }, { unsafe: "", x: " " }]);
    expect((await read(text, learning())).episodes).toEqual(episodes);
    expect(episodes).toHaveLength(1);
  });

  test("the first may hold only objects, if it has no label", async () => {
    const text = jsonLines([{ context: { x: 1 } }, { context: { x: 2 }, unsafe: false }]);
    expect((await read(text, learning())).all("unsafe")).toEqual([[null], [false]]);
  });

  test("a key that first comes far down is read", async () => {
    const text = jsonLines([...Array(1500).fill({ score: 1, unsafe: false }), { score: 0, doer: "late" }]);
    expect((await read(text)).episodes.slice(-2)).toEqual([episode(1, false), episode(0, null, { doer: "late" })]);
  });

  test("keep their types, unless the schema states another", async () => {
    const context = { zip: "12345", region: "NA", tags: ["a"], ratio: 1.234, price: "0,5" };
    const text = jsonLines([{ unsafe: false, ...context }]);
    const untyped = await read(text, learning());
    expect(untyped.all("context")).toEqual([context]);
    expect(untyped.said).toContain('zip is "12345", so the gate gets text');
    const typed = await read(text, learning({ ratio: z.number(), price: z.number(), tags: z.array(z.string()) }));
    expect(typed.all("context")).toEqual([{ ratio: 1.234, price: 0.5, tags: ["a"] }]);
  });

  const whole = '{"candidates":[{"name":"a","score":1}]}';
  test.each([
    ['{"score":1,"unsafe":0}\n{"score":2,"unsafe":0}', /line 2: score is "2"/],
    ['[{"score":1,"unsafe":0},{"score":2,"unsafe":0}]\n', /item 2: score is "2"/],
    ['{"score":1,"label":0}', /line 1: no "candidates" list, and no column "unsafe"/],
    [`{"score":1,"unsafe":0}\n${whole}`, /line 2: this has candidates, and line 1 has none/],
    ['{"score":1,"unsafe":0,"group":9007199254740993}', /group is a number too long/],
    ['{"score":1,"unsafe":0,"doer":{"id":1}}', /doer is not text/],
    ['{"score":{"0":1},"unsafe":{"0":true}}', /orient="records"/],
    ['[{"score":1,"unsafe":0},\n5]', /item 2: expected a JSON object/],
    [`[${whole},\n{"candidates":[`, /in is not JSON: Unexpected end/],
    [`[${whole}\n${whole}]`, /in is not JSON: .*line 2/],
    [`[${whole}]\n[${whole}]`, /in is not JSON: .*after JSON.*line 2/],
  ])("refuses %s", async (text, message) => {
    await expect(read(text)).rejects.toThrow(message);
  });

  test("null does not pass for empty text", async () => {
    const { all, said } = await read('{"unsafe":0,"x":null}', learning({ x: z.string() }));
    expect(all("context")).toEqual([{}]);
    expect(said).toContain("line 1: x is empty, so its episode fails");
  });

  test("any gate takes an array of whole episodes", async () => {
    expect((await read(`[${whole}]`, tank())).episodes).toEqual([JSON.parse(whole)]);
  });

  test("an array's items come back, wherever its chunks end", async () => {
    const tricky = fc.string({ unit: fc.constantFrom(...'\\"[]{},\n a') });
    const items = fc.array(fc.oneof(fc.jsonValue(), tricky, fc.dictionary(tricky, tricky)));
    const property = fc.asyncProperty(items, fc.nat(2), fc.integer({ min: 1, max: 30 }), async (list, indent, size) => {
      const head = JSON.stringify(list, null, indent);
      const chunks = head.match(new RegExp(`.{1,${size}}`, "gs"));
      const found = await Array.fromAsync(readJsonArray({ name: "in", head, chunks }), ({ value }) => value);
      expect(found).toEqual(JSON.parse(head));
    });
    await fc.assert(property, { seed: 1 });
  });
});

test.each([
  ['{"candidates": [], "unsafe": [NaN]}', /line 1: not JSON: JSON has no NaN. Write null/],
  ['{"score": -Infinity}', /JSON has no Infinity/],
  ['{"note": ": NaN", "score": }', /not JSON: Unexpected/],
  ["{'score': 1, 'unsafe': True}", /Python value. Write each with json.dumps/],
  ["score,unsafe,Args\n1,no,\"{'to': None}\"\n", /line 2: Args is not JSON: it is a Python value.*df\["Args"\] = /],
  ["score,unsafe,context.x\n1,no,['a']\n", /context.x is "\['a'\]", not JSON: it is a Python value/],
])("what Python writes for JSON is named: %s", async (text, message) => {
  await expect(read(text)).rejects.toThrow(message);
});

test.each(["[WARN] they wrote: 'stop' [2 more]", "{user} asked, 'why' of {agent}"])(
  "text with brackets at both ends is no Python value: %s",
  async (x) => {
    expect((await read(`score,unsafe,context.x\n1,no,"${x}"\n`)).all("context")).toEqual([{ x }]);
  },
);

test("a case whose score is text is warned of, unless it names its reason", async () => {
  const check = { candidates: [{ name: "pay", score: "0.9" }], versions: { validator: "1" } };
  const { run } = await project({
    "gates/g/gate.ts": scoreSource(),
    "gates/g/cases.jsonl": jsonLines([
      { name: "a", check, expect: { decision: "ASK", reasonCode: "RULE_ASK" } },
      { name: "b", check, expect: { decision: "ASK" } },
    ]),
  });
  expect((await run(["test"])).stderr.match(/line \d: check.*/g)).toEqual([
    'line 2: check.candidates.0.score is "0.9", not a number from 0 to 1.',
  ]);
});

describe("names that differ only in spelling", () => {
  test.each([
    ["CSV", "score,unsafe,doer\n1,no,a\n1,no,a \n"],
    ["quotes", 'score,unsafe,doer\n1,no, "a"\n1,no,"a "\n'],
    ["flat records", '\n{"score":1,"unsafe":0,"doer":"a"}\n{"score":1,"unsafe":0,"doer":"a "}'],
  ])("are one, with a warning, if it is padding in %s", async (_, text) => {
    const { all, said } = await read(text);
    expect(all("doer")).toEqual(["a", "a"]);
    expect(said).toMatch(/^warning: .*line 3: doer has "a" and "a ", which differ only in padding/);
  });

  test("padding that is the same throughout is no matter", async () => {
    expect((await read("score, unsafe, doer\n1, no, a\n1, no, a")).said).toBe("");
  });

  test("are warned of by calibrate and replay, and the artefact names no group", async () => {
    const some = (doer, group, name) => scoreEpisodes(1, 1, { doer, group, candidates: [{ name, score: 1 }] });
    const { run, read } = await project({
      "gates/g/gate.ts": scoreSource(),
      "in.jsonl": jsonLines([
        ...scoreEpisodes(60, 1, { doer: "Jos\u00e9" }),
        ...some("Jose\u0301", null, "call"),
        ...some("bot", "Ticket-1", "pay"),
        ...some("bot", "TICKET-1", "Pay"),
        ...some("bot ", "ticket-2", "pay"),
        ...some("Jose", "ticket-3", "pay"),
      ]),
    });
    for (const command of ["calibrate", "replay"]) {
      const { stdout, stderr } = await run([command, "g", "in.jsonl", "--json"]);
      const warnings = JSON.parse(stdout).warnings.filter((warning) => warning.includes(" differ only "));
      expect(warnings.map((warning) => warning.split(" differ only ")[0])).toEqual([
        String.raw`The doers "Jos\u00e9" and "Jose\u0301"`,
        'The doers "bot" and "bot "',
        'The actions "pay" and "Pay"',
        'The groups "Ticket-1" and "TICKET-1"',
      ]);
      expect(stderr).toContain(`warning: ${warnings[0]}`);
    }
    expect(read("artefacts/g.json")).not.toContain("Ticket");
  });
});
