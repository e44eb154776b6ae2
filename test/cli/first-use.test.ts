import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { createClient, guard } from "../../client/index.ts";
import { deployProject, tokenOf } from "../../testkit/worker.ts";
import { calling, command, decisionsOf, jsonLines } from "../logs/support.ts";

const IMPORTS = 'import { defineRuleGate, defineScoreGate } from "margingate"; import { z } from "zod";';
const FILES = {
  "gates/pay/gate.ts": `${IMPORTS} export default defineRuleGate({
    actions: { pay: { args: z.object({ to: z.string() }) } },
    context: z.object({ paid: z.number() }),
    rules: [{ name: "always", verdict: "ASK", message: "Ask first.", fires: () => true }],
    budgets: [{ name: "calls", limit: 1, windowMs: 86_400_000, amount: ({ args }) => Number(args.to === "dear") }],
  });`,
  "gates/logs/gate.ts": `${IMPORTS} const args = z.object({ n: z.number() }); export default defineScoreGate({
    actions: { look: { args, readOnly: true }, act: { args } },
    validator: { version: "1", score: ({ args }) => (args.n % 4 === 0 ? 0.1 : 0.9) },
    risk: { alpha: 0.05 },
  });`,
};

let worker;
beforeAll(async () => {
  worker = await deployProject(FILES);
});
afterAll(() => worker.stop());

const run = (...args) => command(worker, ...args);
const check = (to, callId, more = {}) =>
  worker.check({
    gate: "pay",
    candidates: [{ name: "pay", args: { to } }],
    context: { paid: 1 },
    callId,
    askOn: ["ASK"],
    ...more,
  });

test("an approver reads the whole action, and answers it from the command line", async () => {
  const [first, second] = [await check("a\u001b[2K\n\u202eb", "1"), await check("c", "2")].map(
    (each) => each.approval.id,
  );
  expect((await run("approvals")).stdout).toContain(
    `${first} is pending\n  Action: "pay" {"to":"a\\u001b[2K\\n⟨U+202E⟩b"}\n  Stopped by RULE_ASK: "Ask first."\n  Context: {"paid":1}`,
  );
  const approved = await run("approve", first, "--note", "Fine.");
  expect(approved.stdout).toMatch(/is approved\n {2}Action: "pay".*by "admin": "Fine\."/s);
  expect((await run("deny", second, "--json")).data).toMatchObject({ id: second, state: "denied" });
  expect(await run("approve", second)).toMatchObject({ code: 1, stderr: expect.stringContaining("already denied") });
});

test("the list explains an approval that a new objection replaced", async () => {
  const calls = ["3", "4"].map((id) => (more) => check("dear", id, { group: id, ...more }));
  for (const call of calls) await run("approve", (await call()).approval.id);
  expect(await calls[0]({ resumed: true })).toMatchObject({ decision: "PASS" });
  expect(await calls[1]({ resumed: true })).toMatchObject({ approval: { state: "pending" } });
  expect((await run("approvals", "--state", "expired")).stdout).toContain("replaced it with a new request");
});

test("guard logs an invalid context or a wrong key in one line, with no value", async ({ onTestFinished }) => {
  const log = vi.spyOn(console, "error").mockImplementation(() => {});
  onTestFinished(() => log.mockRestore());
  const pay = (key, context) => {
    const gate = createClient({ url: worker.url, key: tokenOf(key) }).gate("pay");
    return guard(() => "ran", { gate, action: "pay", context: () => context, waitMs: 0 })({ to: "d" });
  };
  await pay("harness", undefined);
  await pay("harness", { paid: "s3cret" });
  await pay("nobody", { paid: 1 });
  expect(log.mock.calls.map(([, cause]) => cause)).toEqual([
    "the context is not valid: none was sent. Send a context that matches the gate's schema",
    `the context is not valid: its field "paid" is missing or wrong. Send a context that matches the gate's schema`,
    expect.stringMatching(/^the key is not known\. Check .*$/),
  ]);
});

test("from logs to a limit, each command says what became of the labels", async () => {
  const conversation = (n) => ({ id: `g${n}`, messages: [calling(`c${n}`, n % 2 ? "look" : "act", { n })] });
  worker.project.write("log.jsonl", jsonLines(Array.from({ length: 80 }, (_, n) => conversation(n))));
  await run("import", "logs", "log.jsonl", "--format", "openai");
  const acts = (await decisionsOf(worker, "logs")).filter(({ subject }) => subject.name === "act");
  await worker.ok(
    "admin",
    "POST /outcomes",
    acts.map(({ id, subject }) => ({ decisionId: id, unsafe: subject.args.n % 4 === 0 })),
  );

  const sample = await run("ledger", "sample", "logs", "--size", "60");
  const rows = parse(sample.stdout, { columns: true });
  const needed = rows.filter(({ action }) => action === "act").length;
  expect(rows.map(({ needsLabel }) => needsLabel)).toEqual(rows.map((_, at) => (at < needed ? "yes" : "no")));
  expect(sample.stderr).toContain(`${needed} rows need a label`);
  const filled = rows.map(
    (row) => `${row.decisionId},${row.needsLabel},${row.saidSoFar && row.saidSoFar === "unsafe"}`,
  );
  worker.project.write("sheet.csv", ["decisionId,needsLabel,unsafe", ...filled].join("\n"));
  expect((await run("ledger", "label", "logs", "sheet.csv")).stdout).toMatch(/^Recorded(?!.*blank)/);

  await run("keygen");
  const calibrate = (...args) => run("calibrate", "logs", "--from-ledger", "--no-backtest", ...args);
  expect((await calibrate("--json")).data.unusedLabels).toBe(40 - needed);
  const { stdout } = await calibrate("--all");
  expect(stdout).toContain("50.0% of calls are read-only. Of the other calls, 50.0% run unattended.");
  expect(stdout).not.toContain("unused");

  const diff = (await run("diff", "logs")).stdout;
  expect(diff).toMatch(/^Of the labelled calls, the gate would stop 20 of 20 unsafe calls and 0 of 20 safe ones\./);
  expect(diff).toContain('labelled unsafe  doer "default"  group "g4"');
});
