import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { fillCheck, scoreCheck, scoreEpisodes, scoreSource, tankEpisodes, tankSource } from "../../testkit/gates.ts";
import { command } from "../../testkit/ledger.ts";
import { diffTrial } from "../../testkit/simulations/diff-trial.ts";
import { eventually } from "../../testkit/worker.ts";
import { lift } from "../../testkit/yard.ts";
import { deployYard, YARD_SOURCE } from "../../testkit/yard-worker.ts";

const RULE = `rules: [{ name: "no drops", verdict: "REJECT", message: "No.", fires: ({ name }) => name === "never" }],`;
const SNAPSHOT = `snapshot: ({ callId }) => { if (callId === "down") throw new Error("down"); return { level: 50, flow: 15 }; },`;

let worker;
let judge;
let reply = { status: 200, score: 0.99 };

beforeAll(async () => {
  judge = createServer((_, response) => {
    response.writeHead(reply.status).end(JSON.stringify({ version: "1", scores: [reply.score] }));
  }).listen(0, "127.0.0.1");
  await once(judge, "listening");
  const remote = `remote({ version: "1", url: "http://127.0.0.1:${judge.address().port}/" })`;
  worker = await deployYard({
    "gates/tank/gate.ts": tankSource('audit: { redact: ["note"] },').replace(
      "risk:",
      'probes: [{ name: "readGauge" }], risk:',
    ),
    "gates/snap/gate.ts": tankSource(SNAPSHOT),
    "gates/scored/gate.ts": scoreSource(`drift: { block: 1, tolerance: 0 }, ${RULE}`),
    "gates/judged/gate.ts": scoreSource(RULE)
      .replace('supplied({ version: "1" })', remote)
      .replace("supplied", "remote"),
    "gates/dice/gate.ts": scoreSource(RULE.replace('name === "never"', 'typeof WebSocketPair === "undefined"')),
  });
  await worker.calibrate("tank", tankEpisodes(400));
  await worker.calibrate("snap", tankEpisodes(400));
  await worker.calibrate("scored", scoreEpisodes(600));
  const unscored = scoreEpisodes(40).map(() => ({ candidates: [{ name: "call" }], unsafe: [false] }));
  await worker.calibrate("judged", unscored);
  await worker.redeploy();
});
afterAll(async () => {
  judge?.close();
  await worker?.stop();
});

function edit(gate, from, to) {
  const path = `gates/${gate}/gate.ts`;
  expect(worker.project.read(path)).toContain(from);
  worker.project.write(path, worker.project.read(path).replace(from, to));
}

async function diff(line) {
  const { code, stdout, stderr } = await command(worker, `diff ${line} --json`);
  expect(code, stderr).toBe(0);
  const result = JSON.parse(stdout);
  const causes = Object.fromEntries(result.whyUnjudged.map(({ why, count }) => [why, count]));
  return { ...result, ids: result.changes.map(({ id }) => id), causes };
}

test("it lists exactly the decisions that the edited gate answers differently in workerd", {
  tags: ["long"],
}, async () => {
  const { expected, found, summary } = await diffTrial(500, 1);
  expect(found).toEqual(expected);
  expect(expected.changes.length).toBeGreaterThan(30);
  expect(Object.keys(expected.unjudged).sort()).toEqual(["cut", "otherVersion", "redacted"]);
  expect(summary.changed + summary.unchanged + summary.unjudged).toBe(500);
});

test("modes, tokens and sessions are no change, and an edited rule shows through them", async () => {
  await worker.ok("admin", "PUT /admin/gates/yard/enforcement", { mode: "observe", doer: "ruled" });
  const byToken = await worker.check(await worker.approved(await worker.scene({ over: "road" })));
  const heavyFirst = { doer: "ruled", candidates: [lift({ tonnes: 500 }), lift({ bay: 2 })] };
  const observed = await worker.check({ ...(await worker.scene()), ...heavyFirst });
  const busy = await worker.scene();
  await worker.check(busy);
  const others = [busy, { ...busy, session: "none" }, await worker.scene({}, { ahead: "collapse" })];
  const reasons = [];
  for (const request of others) reasons.push((await worker.check(request)).reasonCode);
  expect(reasons).toEqual(["MOVE_IN_FLIGHT", "UNKNOWN_SESSION", "TOTAL_FUTURE_COLLAPSE"]);
  expect([byToken.override.accepted, observed.reasonCode, observed.candidate]).toEqual([true, "CERTIFIED", 0]);

  worker.project.write("gates/yard/gate.ts", `// edited\n${YARD_SOURCE}`);
  const quiet = await diff("yard");
  expect(quiet).toMatchObject({ decisions: 7, unchanged: 7, changes: [] });
  expect(quiet.notes).toEqual([expect.stringMatching(/must be calibrated again.*gates\/yard\/gate.ts changed/)]);

  edit("yard", 'name: "road", verdict: "ASK"', 'name: "road", verdict: "REJECT"');
  const { changes, kinds } = await diff("yard");
  expect(kinds).toMatchObject([{ before: { reasonCode: "RULE_ASK" }, after: { decision: "REJECT_RULE" }, count: 2 }]);
  expect(changes[1]).toMatchObject({ id: byToken.id, served: "PASS", after: { cause: "road" } });
  expect(await diff("yard --doer ruled")).toMatchObject({ decisions: 1, changed: 0 });
});

test("a redacted value counts only once the gate reads it, and a second stage stays one", async () => {
  const unsure = fillCheck(54, { level: 60, flow: 7.5 });
  const first = await worker.check(unsure);
  const second = await worker.check({ ...unsure, stage: 2, parent: first.id });
  expect([first.probe?.name, second.probe]).toEqual(["readGauge", null]);
  const noted = { ...fillCheck(20), candidates: [{ name: "fill", args: { litres: 20, note: "urgent" } }] };
  const { id } = await worker.check(noted);

  edit("tank", "args.litres < 0", "args.litres < 25");
  expect(await diff("tank")).toMatchObject({ ids: [id], unchanged: 2, unjudged: 0 });
  edit("tank", "args.litres < 25", 'args.note === "urgent"');
  expect(await diff("tank")).toMatchObject({ ids: [], unchanged: 2, causes: { redacted: 1 } });
});

test("the recorded context stands in for the snapshot, and the text leads with the summary", async () => {
  const fill = (litres, note) => ({ gate: "snap", candidates: [{ name: "fill", args: { litres, note } }] });
  await worker.check(fill(20));
  const { id } = await worker.check(fill(30, "a\nb\u009b"));
  await worker.check({ ...fill(20), callId: "down" });
  edit("snap", "level: 50, flow: 15", "level: 99, flow: 0");
  edit("snap", "args.litres > 80", "args.litres > 25");
  const { stdout } = await command(worker, "diff snap");
  expect(stdout).toMatch(/^Of 3 decisions of snap, 1 would change, 1 would not, and 1 could not be judged/);
  expect(stdout).toMatch(
    /PASS \(CERTIFIED\) +ASK \(RULE_ASK\) +1\n[\s\S]*1: storage, the snapshot[\s\S]*calibrated again/,
  );
  expect(stdout.split("\n").at(-2)).toMatch(
    new RegExp(String.raw`^${id} .* → ASK \(RULE_ASK "large fill"\) .*"note":"a\\nb\\x9b"}$`),
  );
  edit("snap", "flow: z.number()", "flow: z.number(), age: z.number()");
  expect((await diff("snap")).causes).toEqual({ noContext: 2, outage: 1 });
});

test("a drift latch is no change, and a new or missing calibration is", async () => {
  const middling = await worker.check(scoreCheck(0.6));
  await eventually(async () => (await worker.check(scoreCheck(0.999))).reasonCode === "DRIFT_ALARM");
  const raised = await worker.check(scoreCheck(0.6));
  expect([middling.decision, raised.reasonCode]).toEqual(["PASS", "SCORE_TOO_LOW"]);
  edit("scored", '"never"', '"drop"');
  const { decisions, unchanged } = await diff("scored");
  expect(unchanged).toBe(decisions);

  edit("scored", "alpha: 0.05", "alpha: 0.005");
  await worker.calibrate("scored", scoreEpisodes(600));
  const stricter = await diff("scored");
  expect(stricter).toMatchObject({ ids: [middling.id], notes: [] });
  expect(Object.keys(stricter.causes)).toEqual(["drift"]);
  rmSync(join(worker.project.dir, "artefacts/scored.json"));
  expect(await diff("scored")).toMatchObject({ changed: decisions, notes: [expect.stringContaining("is VOID")] });
});

test("a remote part that is down or answers otherwise, and code that does not repeat itself, are not judged", async () => {
  const check = { gate: "judged", candidates: [{ name: "call" }] };
  expect((await worker.check(check)).decision).toBe("PASS");
  reply = { status: 503 };
  await worker.check(check);
  edit("judged", '"never"', '"drop"');
  expect((await diff("judged")).causes).toEqual({ outage: 1, failsNow: 1 });

  await worker.check(scoreCheck(0.9, { gate: "dice" }));
  expect(await diff("dice")).toMatchObject({ changed: 0, causes: { unrepeatable: 1 } });
});
