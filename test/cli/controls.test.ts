import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, expect, test } from "vitest";
import { scoreCheck, scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { command } from "../../testkit/ledger.ts";
import { deployProject, eventually, SHORT_LEASE, tokenOf } from "../../testkit/worker.ts";
import { DEPOT, depotCheck, NOTE } from "../support/depot.ts";

const SCORED = scoreSource(
  `attempts: 1, rules: [{ name: "r", verdict: "REJECT", message: "No.", fires: () => false }],`,
);

let worker;
beforeAll(async () => {
  const files = { "gates/depot/gate.ts": DEPOT, "gates/scored/gate.ts": SCORED };
  worker = await deployProject(files, {
    ...SHORT_LEASE,
    episodes: { scored: scoreEpisodes(400) },
    keys: [{ name: "on-call", scopes: ["operate"], gates: ["depot"] }],
  });
});
afterAll(() => worker?.stop());

const run = (...args) =>
  worker.project.run(args, { env: { MARGINGATE_KEY: tokenOf("admin"), MARGINGATE_URL: worker.url } });
const diff = async (gate) => JSON.parse((await run("diff", gate, "--json")).stdout);
const edit = (gate, source, from, to) => worker.project.write(`gates/${gate}/gate.ts`, source.replace(from, to));

test("a key for one gate is told to name it in a halt", async () => {
  const { code, stderr } = await command(worker, "halt --reason drill", { key: "on-call" });
  expect([code, stderr]).toEqual([1, expect.stringContaining("so name a gate (--gate): depot")]);
});

test("halt stops the agents, status says who did and why, and resume lets them go on", async () => {
  const halted = await run("halt", "--doer", "night", "--reason", "bad\u001b release");
  expect(halted.stdout).toContain(`Halted the doer "night" at every gate of ${worker.url}.`);
  expect(halted.stderr).toContain('no check by "night" has been counted');
  expect((await worker.check(depotCheck(20, { doer: "night" }))).decision).toBe("REJECT_HALTED");
  expect((await worker.check(scoreCheck(0.99, { doer: "night" }))).decision).toBe("REJECT_HALTED");
  expect((await run("status", "depot")).stdout).toMatch(
    /^depot is VALID, with rules alone\n {2}HALTED: the doer "night" at every gate, by "admin" at \S+: "bad\\u001b release"\n/,
  );
  expect(await run("resume", "--gate", "depot", "--doer", "night", "--reason", "x")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("every gate is halted"),
  });
  expect((await run("resume", "--doer", "night", "--reason", "mended")).stdout).toMatch(
    /^Lifted the halt of the doer "night"[^\n]*\nThat takes up to 5 seconds[^\n]*\n$/,
  );
  await eventually(async () => (await worker.check(depotCheck(0, { doer: "night" }))).decision === "PASS");
});

test.each([
  ["halt", 2, /--reason/],
  ["halt depot --reason x", 2, /too many arguments/],
  ["halt --gate depot --gate scored --reason x", 2, /give --gate once/],
  ["halt --gate deppot --reason x", 1, /deppot/],
  ["budget depot litres/task 8,000 --reason x", 2, /plain number/],
  ["budget depot litres 8 --reason x", 1, /no budget called "litres"/],
  ["status deppot", 1, /This key sees: depot, scored/],
])("%s is refused", async (line, code, message) => {
  expect(await command(worker, line)).toMatchObject({ code, stdout: "", stderr: expect.stringMatching(message) });
});

test("budget changes a limit and restores it", async () => {
  await worker.check(depotCheck(12.5));
  expect((await run("budget", "depot", "all litres", "20", "--reason", "drought")).stdout).toBe(
    'Budget "all litres", 20 in any day: 12.5 used, 7.5 left\n  set by "admin" in place of 5,000: "drought"\n',
  );
  expect((await worker.check(depotCheck(20))).decision).toBe("REJECT_BUDGET");
  const { stdout } = await run("budget", "depot", "all litres", "default", "--reason", "rain", "--json");
  expect(JSON.parse(stdout)).toMatchObject({ limit: 5000, changed: null });
});

test("diff takes what a control stopped for no change, and shows an edit through it", async () => {
  // The halt comes last, so a shard that shows it has the switch too.
  await worker.ok("admin", "PUT /admin/gates/depot/enforcement", { mode: "observe", doer: "watched" });
  await worker.ok("admin", "POST /admin/halt", { reason: "x", gate: "depot", doer: "day" });
  await eventually(async () => (await worker.check(depotCheck(0, { doer: "day" }))).reasonCode === "HALTED");
  const since = new Date().toISOString();
  const asked = await worker.check(depotCheck(50, { group: "one" }));
  const { id } = await worker.ok("harness", "POST /approvals", { decisionId: asked.id });
  await worker.ok("reviewer", `POST /approvals/${id}/deny`, NOTE);
  const checks = [
    depotCheck(50, { group: "one" }),
    depotCheck(7, { doer: "day" }),
    depotCheck(5001),
    depotCheck(101, { doer: "watched" }),
    depotCheck(7, { metadata: { cwd: "/staging" } }),
    depotCheck(7, { doer: "day", metadata: { cwd: "/staging" } }),
  ];
  const replies = [];
  for (const check of checks) replies.push(await worker.check(check));
  expect(replies.map(({ reasonCode }) => reasonCode).join(" ")).toBe(
    "DENIED HALTED BUDGET_EXHAUSTED BUDGET_EXHAUSTED RULES_CLEARED HALTED",
  );
  edit("depot", DEPOT, '"/prod"', '"/staging"');
  const result = JSON.parse((await run("diff", "depot", "--json", "--since", since)).stdout);
  expect(result).toMatchObject({ unjudged: 0, artefact: null, notes: [expect.stringContaining("not counted again")] });
  const change = { before: { reasonCode: "RULES_CLEARED" }, after: { reasonCode: "RULE_ASK", cause: "production" } };
  expect(result.changes).toMatchObject([
    { id: replies[4].id, ...change },
    { id: replies[5].id, served: "REJECT_HALTED", ...change },
  ]);
});

test("diff sees the score beneath used-up attempts", async () => {
  const reasons = [];
  for (const score of [0.01, 0.99, 0.02])
    reasons.push((await worker.check(scoreCheck(score, { group: "g" }))).reasonCode);
  expect(reasons).toEqual(["SCORE_TOO_LOW", "ATTEMPTS_EXHAUSTED", "ATTEMPTS_EXHAUSTED"]);
  edit("scored", SCORED, "No.", "Never.");
  expect(await diff("scored")).toMatchObject({ changed: 0, unjudged: 0 });
  edit("scored", SCORED, "=> false", "=> true");
  const { changes } = await diff("scored");
  expect(changes.slice(-3).map(({ before }) => before.reasonCode)).toEqual([
    "SCORE_TOO_LOW",
    "CERTIFIED",
    "SCORE_TOO_LOW",
  ]);
});

test("cases run on a gate of rules alone, with metadata, and each starts with its budgets unused", async () => {
  const cases = [
    [depotCheck(60), "PASS", "RULES_CLEARED"],
    [depotCheck(60), "PASS", "RULES_CLEARED"],
    [depotCheck(5001), "REJECT_BUDGET", "BUDGET_EXHAUSTED"],
    [depotCheck(1, { metadata: { cwd: "/prod" } }), "ASK", "RULE_ASK"],
  ].map(([check, decision, reasonCode], name) =>
    JSON.stringify({ name: `${name}`, check: { ...check, group: "g" }, expect: { decision, reasonCode } }),
  );
  worker.project.write("gates/depot/gate.ts", DEPOT);
  worker.project.write("gates/depot/cases.jsonl", cases.join("\n"));
  expect(await run("test", "depot")).toMatchObject({ code: 0, stdout: "depot: 4 of 4 cases passed\n", stderr: "" });
});

test("a sheet of a rule gate's decisions says which rows a later calibration needs", async () => {
  const doer = "sheeted";
  for (const name of ["fill", "readGauge"])
    await worker.check(depotCheck(0, { doer, candidates: [{ name, args: name === "fill" ? { litres: 0 } : {} }] }));
  await worker.check(depotCheck(50, { doer }));
  const rows = parse((await run("ledger", "sample", "depot", "--doer", doer)).stdout, { columns: true });
  expect(rows.map(({ args, needsLabel }) => `${args} ${needsLabel}`).sort()).toEqual([
    '{"litres":0} yes',
    '{"litres":50} no',
    "{} no",
  ]);
});
