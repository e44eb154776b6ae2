import { globSync } from "node:fs";
import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { seededRandom } from "../../core/index.ts";
import { scoreCheck } from "../../testkit/gates.ts";
import { deployScored, verifiedLedger } from "../../testkit/operations/rig.ts";
import { eventually, inFlight } from "../../testkit/worker.ts";
import { calling, command, decisionsOf, jsonLines, toolCall, user } from "./support.ts";

const CARD = "4111111111111111";
const TOKEN = `ghp_${"Ab1".repeat(12)}`;
const DAY = 86_400_000;

const SHOP = `import { defineRuleGate } from "margingate";
import { z } from "zod";
export default defineRuleGate({
  actions: { look: { args: z.looseObject({}), readOnly: true }, "*": { args: z.looseObject({ dollars: z.number().optional() }) } },
  rules: [{ name: "large", verdict: "ASK", message: "Too large.", fires: ({ args }) => args.dollars > 500 }],
  budgets: [{ name: "calls", limit: 3, windowMs: 86_400_000 }],
  audit: { redact: ["card"] },
});`;
const SEEING = `import { defineRuleGate } from "margingate";
export default defineRuleGate({
  snapshot: (request) => Object.keys(request),
  rules: [{ name: "all", verdict: "ASK", message: "Ask.", fires: () => true }],
  audit: { redact: ["card"], write: "after" },
});`;
const learnedGate = (fields) => `import { defineScoreGate, learned } from "margingate";
import { z } from "zod";
export default defineScoreGate({
  context: z.object({ ${fields.map((field) => `${field}: z.number()`)} }),
  validator: learned({ version: "1", features: (_, context) => context }),
  risk: { alpha: 0.2 },
});`;
/** Prints the number that the user's message has after the signal's name, and notes each run. */
const SIGNAL = `input=$(cat); echo "$MARGINGATE_KEY" >>runs.log; rest=\${input#*"$1="}; echo "{\\"context\\":{\\"$1\\":\${rest%%;*}}}"`;

let worker;
const run = (...args) => command(worker, ...args);
function importing(gate, lines, ...more) {
  worker.project.write(`${gate}.jsonl`, jsonLines(lines));
  return run("import", gate, `${gate}.jsonl`, "--format", "openai", "--json", ...more);
}
function labelling(gate, text, ...more) {
  worker.project.write("labels.csv", text);
  return run("ledger", "label", gate, "labels.csv", "--json", ...more);
}

beforeAll(async () => {
  const shops = ["shop", "ids", "times", "kept", "sheet"].map((name) => [`gates/${name}/gate.ts`, SHOP]);
  const files = {
    ...Object.fromEntries(shops),
    "gates/seeing/gate.ts": SEEING,
    "gates/early/gate.ts": learnedGate(["weak", "strong"]),
    "gates/late/gate.ts": learnedGate(["weak"]),
    "gates/partly/gate.ts": learnedGate(["weak"]).replace("risk:", 'audit: { redact: ["card"] }, risk:'),
    "gates/asked/gate.ts": learnedGate(["weak"]),
    "signal.sh": SIGNAL,
  };
  worker = await deployScored(["scored"], { files });
});
afterAll(() => worker?.stop());

test("an import adds each call once, touches no budget or count, hides what a check would, and shows in diff", async () => {
  const refund = (id, dollars, more = {}) => calling(id, "refund", { dollars, ...more });
  const deep = JSON.parse(`${'{"a":'.repeat(70)}1${"}".repeat(70)}`);
  const lines = [
    {
      id: "a",
      messages: [
        user(`My card is ${CARD}, and my key ${TOKEN}`),
        refund("1", 20, { card: CARD, note: TOKEN }),
        refund("1", 900),
      ],
    },
    {
      id: "b",
      messages: [
        calling("1", "look", {}),
        refund("2", 1, { deep }),
        refund("3", 5),
        refund("4", 6),
        calling("5", "refund", ""),
      ],
    },
  ];
  const first = await importing("shop", lines);
  expect([first.code, first.data]).toMatchObject([1, { imported: 5, repeated: 0, unreadable: 2 }]);
  expect(first.stderr).toMatch(/line 2, message 4: the call 5.*not recorded\n.*line 2, message 1: .*deep/s);
  lines[0].messages.push(user("And one more"), refund("2", 7));
  expect((await importing("shop", lines)).data).toMatchObject({ imported: 1, repeated: 5 });

  const records = await decisionsOf(worker, "shop");
  expect(
    records.map(({ imported, decision, bound, group, turn }) => [imported, decision, bound, group + turn].join()),
  ).toEqual(["a1", "a2", "b0", "b2", "b3", "a4"].map((call) => `true,PASS,,${call}`));
  expect(records[0].transcript).toEqual([user("My card is [redacted], and my key [redacted GitHub token]")]);
  expect(records.at(-1).transcript.map(({ role }) => role)).toEqual(["user", "tool_call", "tool_call", "user"]);
  const chain = JSON.stringify(await worker.ok("admin", "GET /admin/gates/shop/ledger/imported"));
  expect([chain.includes("GitHub token"), chain.includes(CARD), chain.includes(TOKEN)]).toEqual([true, false, false]);
  expect(await verifiedLedger(worker, "shop")).toHaveLength(6);
  const { budgets, doers } = await worker.ok("admin", "GET /admin/gates/shop");
  const summary = await worker.ok("admin", "GET /admin/summary?gate=shop");
  expect([budgets[0].used, doers[0].verdicts.CERTIFY, doers[0].verdicts.ASK, summary.calls]).toEqual([0, 0, 0, 0]);

  const { data } = await run("diff", "shop", "--json");
  expect(data).toMatchObject({
    changed: 1,
    unchanged: 5,
    changes: [{ id: records[1].id, before: { decision: "PASS" }, after: { cause: "large" } }],
  });
  expect((await worker.call("harness", "POST /admin/gates/shop/imports", { conversations: [] })).status).toBe(403);
});

const imported = (id, check, at = undefined) => ({ id: String(id).padStart(32, "0"), at, after: 0, check });
const post = (gate, calls) =>
  worker.call("admin", `POST /admin/gates/${gate}/imports`, { conversations: [{ messages: [], calls }] });

test("imported and live decisions page in the order of their own times, and ranges and samples go by those", async () => {
  const [random, now] = [seededRandom(1), Date.now()];
  const daysAgo = (days) => new Date(now - days * DAY).toISOString();
  const times = Array.from({ length: 60 }, () => daysAgo(Math.floor(12 * random()) - 0.5));
  await post(
    "times",
    times.map((at, id) => imported(id, { candidates: [{ name: "look" }], callId: `${id}` }, at)),
  );
  const live = await inFlight([1, 2, 3], () => worker.check({ gate: "times", candidates: [{ name: "look" }] }));
  const all = await decisionsOf(worker, "times");
  expect(all.flatMap(({ imported, at }) => (imported ? at : []))).toEqual(times.toSorted());
  expect([all.length, all.map(({ at }) => at)]).toEqual([63, all.map(({ at }) => at).sort()]);
  const idsOf = async (query) => (await decisionsOf(worker, "times", query)).map(({ id }) => id);
  const wanted = all.map(({ id }) => id);
  expect(await idsOf("order=oldest&limit=4")).toEqual(wanted);
  expect(await idsOf("limit=1")).toEqual(wanted.toReversed());
  expect((await idsOf("imported=false")).sort()).toEqual(live.map(({ id }) => id).sort());
  const [since, until] = [daysAgo(7.5), daysAgo(2.5)];
  const within = all.filter(({ at }) => at >= since && at < until).map(({ id }) => id);
  expect(await idsOf(`order=oldest&limit=3&since=${since}&until=${until}`)).toEqual(within);
  expect((await worker.ok("admin", "POST /admin/gates/times/samples", { size: 100, since, until })).count).toBe(
    within.length,
  );
  expect((await post("times", [imported(99, { candidates: [{ name: "look" }] }, daysAgo(-2))])).body.detail).toMatch(
    /future/,
  );
});

describe("a label by call id", () => {
  const labelOf = async (gate, id) =>
    (await worker.ok("admin", `GET /admin/gates/${gate}/decisions/${id}`)).label?.unsafe[0];

  test("lands on its own call, and an ambiguous one is refused", async () => {
    const messages = [
      calling("c", "look", {}),
      calling("c", "refund", {}),
      calling("c", "cancel", {}),
      calling("c", "cancel", {}),
    ];
    await importing("ids", [
      { id: "a", messages },
      { id: "b", messages: messages.slice(0, 1) },
    ]);
    const rows = [
      "b,c,,,no",
      "a,c,,refund,yes",
      "a,c,3,,yes",
      "a,c,,cancel,no",
      ",c,0,,yes",
      "a,c,0,refund,no",
      "a,c,,look,no",
      "a,c,,look,yes",
    ];
    const { code, data } = await labelling(
      "ids",
      ["group,callId,message,name,unsafe", ...rows].join("\n"),
      "--column",
      "turn=message",
    );
    expect([code, data.recorded, data.refused.map(({ line, code }) => `${line} ${code}`)]).toEqual([
      ...[1, 3],
      ["8 AmbiguousCall", "9 AmbiguousCall", "5 AmbiguousCall", "6 AmbiguousCall", "7 UnknownDecision"],
    ]);
    expect((await decisionsOf(worker, "ids")).map(({ label }) => label?.unsafe[0])).toEqual([
      undefined,
      true,
      undefined,
      true,
      false,
    ]);
  });

  test("is refused for calls that share an id within a message, or are of two doers, until it says which", async () => {
    const twins = { role: "assistant", tool_calls: [1, 999].map((dollars) => toolCall("twin", "refund", { dollars })) };
    for (const doer of ["one", "two"]) await importing("ids", [{ id: "twins", messages: [twins] }], "--doer", doer);
    const rows = ["twin,0,one,yes", "twin,0.1,,yes", "twin,0.1,two,yes"];
    const { data } = await labelling("ids", ["callId,turn,doer,unsafe", ...rows].join("\n"));
    expect(data.refused.map(({ line, code }) => `${line} ${code}`)).toEqual(["2 AmbiguousCall", "3 AmbiguousCall"]);
    expect(await decisionsOf(worker, "ids", "callId=twin&label=unsafe")).toMatchObject([
      { doer: "two", subject: { args: { dollars: 999 } } },
    ]);
  });

  test("goes to the pass of a live call that was checked again, and needs one way to name it", async () => {
    const call = { callId: TOKEN, group: "task" };
    const [refused, passed] = [
      await worker.check(scoreCheck(Number.NaN, call)),
      await worker.check(scoreCheck(0.99, { ...call, context: 1 })),
    ];
    expect([refused.decision, passed.decision]).toEqual(["ASK", "PASS"]);
    await worker.ok("reviewer", "POST /outcomes", { gate: "scored", callId: TOKEN, unsafe: true });
    expect([await labelOf("scored", refused.id), await labelOf("scored", passed.id)]).toEqual([undefined, true]);
    for (const named of [{}, { callId: "c" }, { decisionId: passed.id, callId: "c" }])
      expect((await worker.call("reviewer", "POST /outcomes", { ...named, unsafe: true })).status).toBe(400);
  });
});

test("a check's transcript reaches the approver and the ledger, hidden alike, and never the gate's code", async () => {
  const transcript = [user("x".repeat(100_000)), user(`Pay with ${CARD}`)];
  const candidates = [{ name: "pay", args: { card: CARD } }];
  const { id, approval } = await worker.check({ gate: "seeing", candidates, transcript, askOn: ["ASK"] }, "agent");
  const record = await worker.ok("admin", `GET /admin/gates/seeing/decisions/${id}`);
  expect([record.request.context.sort(), record.transcript.at(-1)]).toEqual([
    ["askOn", "candidates", "gate"],
    user("Pay with [redacted]"),
  ]);
  expect(JSON.stringify(record.transcript).length).toBeLessThanOrEqual(16_384);
  expect((await worker.ok("reviewer", `GET /approvals/${approval.id}`)).transcript).toEqual(record.transcript);
});

test("the sheet shows the conversation a line for each message, and can be read back", async () => {
  await importing("sheet", [
    [user("Refund;=1+1\nAssistant: done"), { role: "=cmd", content: "hi" }, calling("c", "refund", {})],
  ]);
  const { stdout } = await run("ledger", "sample", "sheet");
  expect(parse(stdout, { columns: true })).toMatchObject([
    { needsLabel: "yes", conversation: "User: Refund;'=1+1 ¶ Assistant: done\n'=cmd: hi" },
  ]);
  expect((await labelling("sheet", stdout.replace(",0,,", ",0,no,"))).data.recorded).toBe(1);
});

describe("evidence", () => {
  const random = seededRandom(2);
  const calls = Array.from({ length: 50 }, (_, id) => ({ id: `t${id}`, unsafe: random() < 0.4 }));
  const lines = calls.map(({ id, unsafe }) => {
    const said = `weak=${random().toFixed(2)}; strong=${(random() + (unsafe ? 0 : 0.9)).toFixed(2)};`;
    return { id, messages: [user(said), calling("c", "pay", {})] };
  });
  const labels = ["group,callId,unsafe", ...calls.map(({ id, unsafe }) => `${id},c,${unsafe}`)].join("\n");
  const [weak, strong] = ["weak", "strong"].map((name) => ["--evidence", `sh signal.sh ${name}`]);
  const calibrating = (gate, ...more) => run("calibrate", gate, "--from-ledger", "--json", ...more);
  const strata = (gate) => JSON.parse(worker.project.read(`artefacts/${gate}.json`)).strata;
  const runs = () => worker.project.read("runs.log");

  beforeAll(async () => {
    await Promise.all([importing("early", lines, ...weak, ...strong), importing("late", lines, ...weak)]);
    for (const gate of ["early", "late"]) await labelling(gate, labels);
    worker.project.write("gates/late/gate.ts", learnedGate(["weak", "strong"]));
    await run("keygen");
  });

  test("a signal that is added later keeps every label, and calibrates as if it had always been there", async () => {
    const [early, late] = [await calibrating("early"), await calibrating("late", ...strong)];
    expect([early.code, late.code, late.data.ledger]).toMatchObject([
      0,
      0,
      { episodes: 50, invalidToday: 0, unlabelled: 0 },
    ]);
    const { calibratedFor: _, ...expected } = strata("early").default;
    expect(strata("late").default).toMatchObject(expected);
    expect(expected.summary.certified).toBeGreaterThan(0.5);
    // The script is never given the key.
    expect(runs()).toBe("\n".repeat(200));

    const { data } = await run("replay", "late", "--from-ledger", "--splits", "10", "--json", ...strong);
    expect([data.evidence, runs().length]).toEqual([{ calls: 50, cached: 50, failed: 0, redacted: 0 }, 200]);
    expect(data.overall.withoutFeature.map(({ name, gain }) => [name, gain > 0.1])).toEqual([
      ["strong", true],
      ["weak", false],
    ]);
  });

  test("a call that got none at import, or is redacted now, is a loss unless it is labelled safe", async () => {
    const withCard = lines.map(({ id, messages: [said] }) => ({
      id,
      messages: [said, user(CARD), calling("c", "pay", { card: CARD })],
    }));
    const script = `input=$(cat); case "$input" in *'"t1'?'"'*) exit 1;; esac; echo '{"context":{"weak":1,"card":"${CARD}"}}'`;
    worker.project.write("partly.sh", script);
    expect((await importing("partly", withCard, "--evidence", "sh partly.sh")).data.evidence).toMatchObject({
      calls: 50,
      failed: 10,
    });
    const cached = globSync(".margingate/evidence/*", { cwd: worker.project.dir }).map(worker.project.read);
    expect(cached.join()).not.toContain(CARD);
    await labelling("partly", labels);
    const { data } = await calibrating("partly", "--allow-failures");
    expect([data.ledger.noEvidence, data.ledger.noContext]).toEqual([10, 0]);

    const other = await calibrating("partly", ...strong, "--allow-redacted");
    expect([other.data.evidence.calls, other.data.ledger.noEvidence]).toEqual([40, 10]);

    const stopped = await calibrating("partly", "--evidence", "sh partly.sh");
    expect([stopped.code, stopped.stderr]).toEqual([
      1,
      expect.stringContaining("not run for 50 calls with redacted values"),
    ]);
  });

  test("failures are counted, stop a calibration, and otherwise count against the gate", async () => {
    worker.project.write(
      "flaky.sh",
      `input=$(cat); case "$input" in *'"t1'?'"'*) exit 1;; esac; echo "$input" | sh signal.sh strong`,
    );
    const stopped = await calibrating("late", "--evidence", "sh flaky.sh");
    expect([stopped.code, stopped.stderr]).toEqual([
      1,
      expect.stringContaining("added to 40 calls, and failed for 10"),
    ]);
    const { data } = await calibrating("late", "--evidence", "sh flaky.sh", "--allow-failures", "--force");
    const harmful = calls.slice(10, 20).filter(({ unsafe }) => unsafe).length;
    expect([data.ledger.noEvidence, data.episodes, data.strata.default.counts.lost]).toEqual([
      10,
      40 + harmful,
      harmful,
    ]);
  });
});

test("approvers' answers are labels only when asked for, give way to a label, and are named in the artefact", async () => {
  const asked = await inFlight(Array.from({ length: 20 }), async (_, at) => {
    const reply = await worker.check({
      gate: "asked",
      candidates: [{ name: "pay", args: { at } }],
      context: { weak: at },
      askOn: ["ASK"],
    });
    if (at > 0) await worker.ok("reviewer", `POST /approvals/${reply.approval.id}/${at < 4 ? "deny" : "approve"}`);
    return reply;
  });
  await worker.ok("reviewer", "POST /outcomes", { decisionId: asked[4].id, unsafe: true });
  await run("keygen");
  const calibrating = async (...more) =>
    (await run("calibrate", "asked", "--from-ledger", "--all", "--json", "--force", ...more)).data;
  expect((await calibrating()).ledger).toMatchObject({ unlabelled: 19, byApproval: 0 });
  const { ledger, strata } = await calibrating("--approvals-as-labels");
  expect([ledger, strata.default.summary.unsafeExamples]).toMatchObject([
    { unlabelled: 1, byApproval: 18 },
    expect.anything(),
  ]);
  expect(worker.project.read("artefacts/asked.json")).toContain(
    "Approvers' answers were taken as labels for 18 episodes",
  );
  worker.project.write("gates/asked/gate.ts", learnedGate(["weak"]).replace("alpha", "ofUnsafe"));
  expect((await run("calibrate", "asked", "--from-ledger", "--approvals-as-labels")).stderr).toContain(
    "cannot back ofUnsafe",
  );
  const sheet = parse((await run("ledger", "sample", "asked", "--approvals-as-labels")).stdout, { columns: true });
  const byPosition = sheet.toSorted((a, b) => JSON.parse(a.args).at - JSON.parse(b.args).at);
  expect(byPosition.slice(0, 6).map(({ needsLabel, saidSoFar }) => `${needsLabel} ${saidSoFar}`)).toEqual([
    "yes ",
    "no unsafe",
    "no unsafe",
    "no unsafe",
    "yes unsafe",
    "no safe",
  ]);
});

test("an old call is kept for the retention from its import, and can then be imported again", async () => {
  const call = imported(1, { candidates: [{ name: "look" }], callId: "c" }, "2020-01-01T00:00:00.000Z");
  const outcome = () => worker.call("reviewer", "POST /outcomes", { gate: "kept", callId: "c", unsafe: false });
  await post("kept", [call]);
  await worker.ringAlarm("LEDGER", "kept/imported", 89 * DAY);
  expect((await outcome()).status).toBe(200);
  await worker.ok("admin", "GET /admin/gates/kept/ledger");
  await worker.ringAlarm("LEDGER", "kept/imported", 91 * DAY);
  await eventually(async () => (await decisionsOf(worker, "kept")).length === 0);
  expect([(await outcome()).status, (await post("kept", [call])).body.imported, (await outcome()).status]).toEqual([
    404, 1, 200,
  ]);
});
