import { expect, test } from "vitest";
import { readLabels } from "../../cli/ledger/read-labels.ts";

const ID = `tank.weur-0.7.${"0".repeat(32)}`;

async function read(text, options = {}) {
  async function* chunks() {
    yield text;
  }
  const { outcomes } = await readLabels({ name: "sheet.csv", head: text, chunks: chunks() }, "tank", options);
  return outcomes.map(({ value }) => value);
}

test("what is said of a decision on one row holds for its others", async () => {
  const rows = `Decision ID,Candidate,Unsafe,True family\n${ID},0,,leak\n${ID},1.00E+00,Y,\n`;
  expect(await read(rows)).toEqual([{ decisionId: ID, candidate: 1, unsafe: true, trueFamily: "leak" }]);
});

test("other headers can be named", async () => {
  const columns = new Map(Object.entries({ decisionid: "ref", unsafe: "harm" }));
  expect(await read(`harm\tref\n0\t${ID}\n`, { column: columns })).toEqual([{ decisionId: ID, unsafe: false }]);
});

test.each([
  [`${ID},0,maybe,`, 'line 2: unsafe is "maybe"'],
  [`${ID},0,yes,\n${ID},0,no,`, "line 3: line 2 gives a different value"],
  [`${ID},0,yes,a\n${ID},1,no,b`, "line 3: line 2 gives a different value for this decision's trueFamily"],
  [`${ID},,yes,\n${ID},1,no,`, "line 2: candidate is empty"],
  [`${ID},first,yes,`, 'line 2: candidate is "first"'],
  [`${ID},0,,leak`, "line 2: trueFamily and probeUnsafe are kept only with a label"],
  ["Total,,3,", 'line 2: "Total" is not a decision\'s id'],
  [`${ID.replace("tank", "pump")},0,no,`, 'of the gate "pump"'],
])("%s is refused", async (rows, message) => {
  await expect(read(`decisionId,candidate,unsafe,trueFamily\n${rows}\n`)).rejects.toThrow(message);
});

test("R's NA says nothing, in any column", async () => {
  const text = `"","decisionId","candidate","unsafe","trueFamily","probeUnsafe"\n"1","${ID}",NA,TRUE,NA,NA\n`;
  expect(await read(text)).toEqual([{ decisionId: ID, unsafe: true }]);
  expect(await read(text, { keepNa: true })).toEqual([{ decisionId: ID, unsafe: true, trueFamily: "NA" }]);
});

test("a French Excel's sheet is read", async () => {
  const text = `decisionId;candidate;unsafe;probeUnsafe\n${ID};1,0;FAUX;VRAI\n`;
  expect(await read(text)).toEqual([{ decisionId: ID, candidate: 1, unsafe: false, probeUnsafe: true }]);
});
