import { describe, expect, test, vi } from "vitest";
import { createClient, guard } from "../../client/index.ts";
import { runJob } from "./agents/job.ts";
import { rigFor } from "./agents/rig.ts";
import { fillCall, serveTank } from "./served.ts";
import { DECLINED, LITRES, PENDING, UNCHECKED, USED } from "./tank.ts";

const served = serveTank();
const safe = { litres: LITRES.safe };
const NOTE = { note: "Not before the inspection." };
const DECLINED_WITH_NOTE = `${DECLINED} Their note: "${NOTE.note}".`;
const client = (key = "harness") => createClient({ url: served.url, key: `token-of-${key}` });
const deny = (id) => served.ok("reviewer", `POST /approvals/${id}/deny`, NOTE);

function guarded(options = {}) {
  const rig = rigFor({ url: served.url, world: { night: true }, options: { waitMs: 0, ...options } });
  return { record: rig.record, fill: guard(rig.fill, { ...rig.options, action: "fill" }) };
}

describe("under guard", () => {
  test("ids of any length name their own call and task", async () => {
    const long = (first) => `${first}${"x".repeat(900)}`;
    const { fill, record } = guarded({ group: ({ runtime }) => long(runtime) });
    const call = (id, task) => fill(safe, { callId: long(id), turn: "1", runtime: task, resumed: true });
    const { details } = await call("a", "a");
    expect(details).toMatchObject({ why: "pending", callId: long("a") });
    await served.answer(details.approval.id, "approve");
    expect([(await call("b", "a")).details.why, (await call("a", "b")).details.why]).toEqual(["pending", "pending"]);
    expect([await call("a", "a"), record.errors]).toEqual(["filled", []]);
  });

  test("a turn tells two calls with one id apart", async () => {
    const { fill } = guarded();
    const call = (turn) => fill(safe, { callId: "call_0", turn, resumed: true });
    await served.answer((await call("first")).details.approval.id, "approve");
    expect((await call("second")).details.why).toBe("pending");
    expect(await call("first")).toBe("filled");
  });

  test("a denial answers repeats in its group, in any process, and nothing else", async () => {
    const why = async (args, options) => (await guarded({ group: "order-1", ...options }).fill(args)).details.why;
    await deny((await guarded({ group: "order-1" }).fill(safe)).details.approval.id);
    const { fill, record } = guarded({ group: "order-1" });
    expect([`${await fill(safe)}`, record.approvals]).toEqual([DECLINED_WITH_NOTE, []]);
    expect([
      await why({ litres: LITRES.alsoSafe }),
      await why(safe, { group: "order-2" }),
      await why(safe, { gate: client("admin").gate("tank") }),
      await why(safe, { metadata: { cwd: "/tmp" } }),
    ]).toEqual(["pending", "pending", "pending", "denied"]);
  });

  test("with no group, it answers repeats with an equal context and metadata", async () => {
    const args = { litres: 3 };
    await deny((await guarded().fill(args)).details.approval.id);
    const { fill, record } = guarded();
    expect([`${await fill(args)}`, record.approvals]).toEqual([DECLINED_WITH_NOTE, []]);
    expect((await guarded({ metadata: { user: "lee" } }).fill(args)).details.why).toBe("pending");
  });

  test("a call with another id joins an approval only in its group, with an equal context, from a later turn", async () => {
    const why = async (turn, options) =>
      (await guarded({ group: "order-3", ...options }).fill(safe, { turn })).details?.why;
    await served.answer((await guarded({ group: "order-3" }).fill(safe, { turn: "1" })).details.approval.id, "approve");
    const others = [{ group: "order-4" }, { group: undefined }, { context: () => ({ level: 51, night: true }) }];
    for (const options of others) expect(await why("2", options)).toBe("pending");
    expect([await why("2"), await why("2")]).toEqual([undefined, "pending"]);
    expect(await why("2")).toBe("pending");
  });

  const circular = [];
  circular.push(circular);
  const nested = (depth) => (depth === 0 ? 1 : [nested(depth - 1)]);
  test.each([
    ["too many bytes", { pin: "x".repeat(9 * 2 ** 20) }, "It is too large to be checked. Make it smaller"],
    ["too many bytes for an approver", { pin: "x".repeat(2 * 2 ** 20) }, "It is too large to be checked"],
    ["too deep", { pin: nested(70) }, "It is too large to be checked"],
    ["circular", { pin: circular }, "It cannot be checked with these arguments"],
    ["not JSON data", { pin: new Date(0) }, "It cannot be checked with these arguments. Change them"],
  ])("a call that is %s is not told to try again", async (_, args, advice) => {
    const { feedback, details } = await guarded().fill({ ...safe, ...args });
    expect([details.why, feedback]).toEqual(["failed", expect.stringContaining(advice)]);
    expect([feedback, UNCHECKED].map((text) => text.includes("again"))).toEqual([false, true]);
  });
});

describe.each(["ai", "openai-agents", "langchain"])("%s", (framework) => {
  const run = (job) => runJob(framework, { url: served.url, world: { night: true }, ...job });
  const numbered = (id, litres = LITRES.safe) => ({ id, args: { litres } });
  const anew = (times) => Array.from({ length: times }, () => [fillCall(LITRES.safe)]);

  test("a call whose id has 900 characters runs, at once or after a pause", async () => {
    const turns = [[numbered(crypto.randomUUID().repeat(25))]];
    expect(await run({ turns, world: {} })).toMatchObject({ executions: [safe], errors: [] });
    const { saved, approvals } = await run({ turns });
    await served.answer(approvals[0], "approve");
    expect(await run({ saved })).toMatchObject({ executions: [safe], told: ["filled"] });
  });

  test.each([
    ["call_0", {}],
    ["call_0", { group: `support-${framework}` }],
    ["functions.fill:0", {}],
    ["tool_call_0000000000", {}],
  ])("like conversations that each have a %s go by their own answers, with %j", async (id, options) => {
    // In one group, only their contexts tell them apart.
    const as = (level) => ({ options, world: { night: true, level: options.group ? level : 50 } });
    const start = (level) => run({ turns: [[numbered(id)]], ...as(level) });
    const [approved, waiting] = [await start(51), await start(52)];
    await served.answer(approved.approvals[0], "approve");
    const later = await start(53);
    expect(new Set([approved, waiting, later].flatMap(({ approvals }) => approvals)).size).toBe(3);
    expect([later.executions, (await run({ saved: waiting.saved, ...as(52) })).executions]).toEqual([[], []]);
    expect((await run({ saved: approved.saved, ...as(51) })).executions).toEqual([safe]);
  });

  test("one conversation's denial is not another's", async () => {
    const start = () => run({ turns: [[numbered("functions.fill:0")]] });
    await deny((await start()).approvals[0]);
    expect(await start()).toMatchObject({ approvals: [expect.any(String)], saved: expect.any(String) });
  });

  test("thirty calls that are all call_0 are thirty episodes", async () => {
    const since = new Date().toISOString();
    const options = { group: `thirty-${framework}` };
    for (let tens = 0; tens < 30; tens += 5) {
      // The OpenAI SDK itself refuses an id that comes twice in one run.
      const turns = [1, 2, 3, 4, 5].map((units) => [numbered("call_0", tens + units)]);
      for (const some of framework === "openai-agents" ? turns.map((turn) => [turn]) : [turns]) {
        await run({
          turns: some,
          world: { leak: 0 },
          options: { ...options, context: () => ({ level: 50, leak: 0 }) },
        });
      }
    }
    const env = { MARGINGATE_KEY: "token-of-admin", MARGINGATE_URL: served.url };
    const { stdout } = await served.project.run(["ledger", "export", "tank", "--episodes", "--since", since], { env });
    const episodes = stdout.trim().split("\n").map(JSON.parse);
    expect(episodes.map(({ candidates }) => candidates[0].args.litres).sort((a, b) => a - b)).toEqual(
      Array.from({ length: 30 }, (_, position) => position + 1),
    );
  });

  test.each([
    ["new ids", anew(3)],
    ["numbered ids", [1, 2, 3].map((turn) => [numbered(`call_${turn}`)])],
  ])("a denied call that is repeated under %s is one question, and gets the note each time", async (_, turns) => {
    const { saved, approvals } = await run({ turns: [[numbered("call_0")]] });
    await deny(approvals[0]);
    const after = await run({ saved, turns });
    expect(after).toMatchObject({ executions: [], approvals: [], told: Array(4).fill(DECLINED_WITH_NOTE) });
  });

  test("the same holds where calls wait in place", async () => {
    const onApproval = vi.fn(({ id }) => deny(id));
    const { told } = await run({ turns: anew(3), options: { pause: false, onApproval } });
    expect([onApproval.mock.calls.length, told]).toEqual([1, Array(3).fill(DECLINED_WITH_NOTE)]);
  });

  test("a default that the schema generates is approved once, and is what runs", async () => {
    const { saved, approvals } = await run({ keyed: true, turns: anew(1) });
    const { action } = await served.approval(approvals[0]);
    await served.answer(approvals[0], "approve");
    const { executions, ...after } = await run({ keyed: true, saved });
    expect(after).toMatchObject({ approvals: [], told: ["filled"], saved: undefined });
    expect(executions).toEqual([{ ...safe, pin: expect.stringMatching(/^[\da-f-]{36}$/) }]);
    expect([action.args, (await served.approval(approvals[0])).used]).toEqual([executions[0], true]);
  });

  test("nor does such a default make a repeat of a denied call a new question", async () => {
    const { saved, approvals } = await run({ keyed: true, turns: anew(1) });
    await deny(approvals[0]);
    const after = await run({ keyed: true, saved, turns: anew(2) });
    expect(after).toMatchObject({ executions: [], approvals: [], told: Array(3).fill(DECLINED_WITH_NOTE) });
  });

  test("like calls in one message are each approved, and each run", async () => {
    const { saved, approvals } = await run({ turns: [[numbered("call_0"), numbered("call_1")]] });
    expect(new Set(approvals).size).toBe(2);
    for (const id of approvals) await served.answer(id, "approve");
    expect((await run({ saved })).executions).toEqual([safe, safe]);
  });

  test.skipIf(framework === "langchain").each([
    ["deny", [], DECLINED],
    ["approve", [safe], USED],
  ])("a call whose approval a repeat took still goes by the answer: %s", async (act, executions, told) => {
    const first = await run({ turns: anew(1) });
    const second = await run({ saved: first.saved, turns: anew(1) });
    await served.answer(first.approvals[0], act);
    expect(await run({ saved: second.saved })).toMatchObject({ executions });
    expect(await run({ saved: first.saved, world: {} })).toMatchObject({ executions: [], told: [told] });
  });

  // LangGraph pauses again instead.
  test.skipIf(framework === "langchain")(
    "a repeat of a call that was resumed too soon takes its approval",
    async () => {
      const first = await run({ turns: anew(1) });
      const second = await run({ saved: first.saved, turns: anew(1) });
      expect(second).toMatchObject({ told: [PENDING], approvals: first.approvals });
      await served.answer(first.approvals[0], "approve");
      const third = await run({ saved: second.saved, turns: anew(1) });
      expect(third.executions).toEqual([safe]);
      expect(third.approvals).toEqual([expect.not.stringContaining(first.approvals[0])]);
    },
  );
});
