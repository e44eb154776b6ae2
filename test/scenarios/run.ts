import { readFileSync } from "node:fs";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { z } from "zod";
import { scoreEpisodes } from "../../testkit/gates.ts";
import { deployProject, eventually, tokenOf } from "../../testkit/worker.ts";
import { episodes } from "../client/tank.ts";
import { GATE_FILES } from "./gates.ts";
import { startRelay } from "./relay.ts";

// Plays scenarios.json through an agent, which makes each call with its language's guard and says what happened.

const record = z.record(z.string(), z.unknown());
/** What a callback finds, unless it throws or hangs. */
const reading = z.union([record, z.enum(["throws", "hangs"])]);
const answerSchema = z.strictObject({
  act: z.enum(["approve", "deny"]),
  note: z.string().optional(),
  sees: record.default({}),
});

/** The options of `guard`, with data in place of callbacks. A list gives one item a use, and its last from then on. */
const callSchema = z
  .strictObject({
    gate: z.string(),
    action: z.string(),
    args: record,
    callId: z.string(),
    resumed: z.boolean(),
    turn: z.string(),
    /** How often the one guarded function is called. Each step guards it anew. */
    calls: z.number(),
    doer: z.string(),
    group: z.string(),
    metadata: record,
    fields: record,
    /** A probe's result is added to each as `leak`. */
    contexts: z.array(reading),
    probes: record,
    probeOnAsk: z.boolean(),
    /** What `read` finds. The session is the scenario's own, with one actor. */
    states: z.array(reading),
    refresh: z.enum(["always", "stale"]),
    askOn: z.array(z.string()),
    askIf: z.boolean(),
    waitMs: z.number(),
    timeoutMs: z.number(),
    callbackTimeoutMs: z.number(),
    runUncheckedWhenGateIsDown: z.boolean(),
    toolThrows: z.boolean(),
    observersThrow: z.boolean(),
    /** How long `onDecision` takes over the first decision. */
    observerMs: z.number(),
  })
  .partial();

const stepSchema = z.union([
  z.strictObject({
    call: callSchema,
    /** What a person says, each time the call waits. */
    answers: z.array(answerSchema).default([]),
    faults: record.default({}),
    expect: z.strictObject({
      /** "returned", "threw", or why the call was refused. */
      end: z.string(),
      /** The arguments of each run of the tool. */
      ran: z.array(record).default([]),
      sent: z.array(z.string()),
      decisions: z.array(z.string()).default([]),
      /** What `onError` got: a code, or else a message. */
      errors: z.array(z.string()).default([]),
      /** How often `onApproval` was called. */
      asked: z.number().default(0),
      feedback: z.string().optional(),
    }),
  }),
  // These are about the last approval, and the last decision.
  z.strictObject({ answer: answerSchema }),
  z.strictObject({ until: z.enum(["expired", "stale"]) }),
  z.strictObject({ outcome: record }),
  z.strictObject({ halt: record }),
  z.strictObject({ restart: z.literal(true) }),
]);

const scenarioSchema = z.strictObject({
  name: z.string(),
  /** For each of its calls. */
  given: callSchema,
  steps: z.array(stepSchema).min(1),
  /** All that the worker holds afterwards, oldest first, by the fields that are given. */
  ledger: z.array(record),
  approvals: z.array(record).default([]),
  session: record.optional(),
});

/** `{"repeat": "ab", "times": 2}` is "abab", followed by its `end` if it has one. A list is repeated likewise. */
function expand(_, value) {
  if (!value?.times) return value;
  if (!Array.isArray(value.repeat)) return value.repeat.repeat(value.times) + (value.end ?? "");
  return [...Array(value.times).fill(value.repeat), value.end ?? []].flat();
}
const scenarios = z
  .array(scenarioSchema)
  .parse(JSON.parse(readFileSync(new URL("scenarios.json", import.meta.url), "utf8"), expand));

async function play(worker, agent, key, { given, steps, ...after }) {
  const sessionPath = `GET /gates/${given.gate}/sessions/${key}`;
  let last;

  async function answer(id, { act, note, sees }) {
    expect(await worker.ok("reviewer", `GET /approvals/${id}`)).toMatchObject(sees);
    await worker.ok("reviewer", `POST /approvals/${id}/${act}`, { note });
  }

  async function call({ call, answers, faults, expect: { feedback, ...expected } }) {
    const unsaid = [...answers];
    const onWait = (id) => expected.end === "expired" || answer(id, unsaid.shift() ?? expect.fail("nobody answers"));
    const relay = await startRelay(worker.url, faults, onWait);
    try {
      last = await agent.call({ ...given, ...call, url: relay.url, key: tokenOf(key), session: key });
    } finally {
      relay.stop();
    }
    expect(relay.failures).toEqual([]);
    const { end, ran, decisions, errors, asked } = last;
    expect({ end, ran, decisions, errors, asked, sent: relay.sent }).toEqual(expected);
    if (feedback !== undefined) expect(last.feedback).toBe(feedback);
    expect(unsaid).toEqual([]);
  }

  const isSo = {
    expired: async () => (await worker.ok("reviewer", `GET /approvals/${last.approvalId}`)).state === "expired",
    stale: async () => (await worker.ok(key, sessionPath)).stale,
  };
  for (const step of steps) {
    if (step.call) await call(step);
    else if (step.answer) await answer(last.approvalId, step.answer);
    else if (step.until) await eventually(isSo[step.until]);
    else if (step.halt) await worker.ok("admin", "POST /admin/halt", step.halt);
    else if (step.restart) await agent.restart();
    else {
      const outcome = { decisionId: last.decisionId, ...step.outcome };
      const reply = await agent.report({ url: worker.url, key: tokenOf("reviewer"), outcome });
      expect(reply).toEqual({ recorded: 1, repeated: 0, refused: [] });
    }
  }

  const ledgerPath = `GET /admin/gates/${given.gate}/decisions?key=${key}&order=oldest&limit=200`;
  const { decisions } = await worker.ok("admin", ledgerPath);
  expect(decisions).toMatchObject(after.ledger);
  const { approvals } = await worker.ok("reviewer", `GET /approvals?gate=${given.gate}&state=all&limit=500`);
  expect(approvals.filter((approval) => approval.key === key).reverse()).toMatchObject(after.approvals);
  if (after.session) expect(await worker.ok(key, sessionPath)).toMatchObject(after.session);
}

/** `agents` are by name. Each scenario has a key of its own, and so its own part of the ledger. Gives the worker. */
export function playScenarios(agents) {
  const keyOf = (agent, position) => `${agent}-${position}`;
  let worker;
  beforeAll(async () => {
    const keys = Object.keys(agents).flatMap((agent) =>
      scenarios.map((_, position) => ({ name: keyOf(agent, position), scopes: ["check", "evidence"] })),
    );
    worker = await deployProject(GATE_FILES, { episodes: { tank: episodes(), scored: scoreEpisodes(2000) }, keys });
  });
  afterAll(() => worker?.stop());

  // Agents mostly wait, so they play side by side. Each makes one call at a time.
  describe.concurrent.each(Object.keys(agents))("%s", (name) => {
    for (const [position, scenario] of scenarios.entries())
      test(scenario.name, { concurrent: false }, () => play(worker, agents[name], keyOf(name, position), scenario));
  });
  return () => worker;
}
