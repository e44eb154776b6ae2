import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { tool as aiTool, streamText } from "ai";
import { MockLanguageModelV4 } from "ai/test";
import { describe, test } from "vitest";
import { gateTools } from "../../client/adapters/ai.ts";
import { guard } from "../../client/index.ts";
import { checkout } from "../../testkit/project.ts";
import { tokenOf } from "../../testkit/worker.ts";
import { callPart, usage } from "../client/agents/ai.ts";
import { schema } from "../client/agents/rig.ts";
import { BASE_ENV, COMMAND } from "../gating/fixtures.ts";
import { officialClient, textOf } from "../gating/mcp-clients.ts";
import { serveGates } from "./served.ts";

// A pass is good for 5 seconds, and no callback holds a call for ever. These mostly wait, so they run together.

const served = serveGates();
const STALE_MS = 5300;
/** A halt holds for every call that is made this long after it. */
const HALT_MS = 5000;
const never = () => new Promise(() => {});

describe.concurrent("an AI SDK call that a stream delays", () => {
  /** `meanwhile` runs between the call's check and the end of the stream, after which the SDK starts the tool. */
  async function streamed(gate, doer, litres, meanwhile) {
    const [ran, checked] = [[], Promise.withResolvers()];
    const options = { gate: served.client().gate(gate), doer, onDecision: checked.resolve };
    const gated = gateTools({ fill: aiTool({ inputSchema: schema, execute: (args) => ran.push(args) }) }, options);
    async function* parts() {
      yield callPart({ id: "call_0", args: { litres } });
      await checked.promise.then(meanwhile);
      yield { type: "finish", finishReason: { unified: "tool-calls" }, usage };
    }
    const model = new MockLanguageModelV4({ doStream: { stream: ReadableStream.from(parts()) } });
    await streamText({ model, prompt: "Go.", telemetry: { isEnabled: false }, ...gated }).consumeStream();
    return ran;
  }

  test("is held by a halt", async ({ expect }) => {
    expect(await streamed("desk", "streaming", 1, () => served.halt("streaming").then(() => sleep(STALE_MS)))).toEqual(
      [],
    );
  });

  test.for([300, 600])("counts %d once", async (litres, { expect }) => {
    const doer = `paying-${litres}`;
    expect(await streamed("till", doer, litres, () => sleep(11_000))).toEqual([{ litres }]);
    expect(await served.used("till", doer)).toBe(litres);
  });
});

describe.concurrent("through the proxy", () => {
  async function connect(doer, mode, { onTestFinished }) {
    const tools = [
      { match: "fill", always: "allow" },
      { match: "*", gate: "till" },
    ];
    served.project.write(`${doer}.json`, JSON.stringify({ version: 1, tools }));
    served.project.write(`${doer}.jsonl`, "");
    const [config, RUN_LOG] = ["json", "jsonl"].map((ending) => join(served.project.dir, `${doer}.${ending}`));
    const flags = ["--config", config, "--url", served.url, "--doer", doer];
    const args = [COMMAND, "mcp", ...flags, "--", process.execPath, join(checkout, "test/gating/server.js")];
    const env = { ...BASE_ENV, MARGINGATE_KEY: tokenOf("agent"), RUN_LOG };
    const mcp = await officialClient({ command: process.execPath, args, env }, mode);
    onTestFinished(() => mcp.client.close());
    return { ...mcp, runs: () => served.project.read(`${doer}.jsonl`).split("\n").length - 1 };
  }

  const slowly = (meanwhile) => async () => {
    await meanwhile?.();
    await sleep(STALE_MS);
    return { action: "accept", content: { word: "yes" } };
  };

  describe.for([
    ["handshake", "legacy"],
    ["stateless", { pin: "2026-07-28" }],
  ])("a call that is paused for input (%s)", ([era, mode]) => {
    test("is held by a halt", async (context) => {
      const { client, call, runs } = await connect(`halted-${era}`, mode, context);
      client.setRequestHandler(
        "elicitation/create",
        slowly(() => served.halt(`halted-${era}`)),
      );
      context.expect(textOf(await call("confirm", { litres: 1 }))).toContain("halted");
      await sleep(200);
      context.expect(runs()).toBe(0);
    });

    test("goes on under its approval, and counts once", async (context) => {
      const { client, call, runs } = await connect(`slow-${era}`, mode, context);
      client.setRequestHandler("elicitation/create", slowly());
      const result = call("confirm", { litres: 600, ask: true });
      const waiting = async () =>
        (await served.ok("reviewer", "GET /approvals")).approvals.find(({ doer }) => doer === `slow-${era}`);
      await context.expect.poll(waiting, { timeout: 10_000 }).toBeDefined();
      await served.answer(await waiting(), "approve");
      context.expect([textOf(await result), runs(), await served.used("till", `slow-${era}`)]).toEqual(["yes", 1, 600]);
    });
  });

  test("a tool that is always allowed is held by a halt", async (context) => {
    const { call } = await connect("allowed", "legacy", context);
    context.expect(textOf(await call("fill"))).toBe("fill ran");
    await served.halt("allowed");
    await sleep(HALT_MS);
    context.expect(textOf(await call("fill"))).toContain("halted");
  });
});

describe.concurrent("through the hook", () => {
  async function hook(flags, tool_input) {
    const event = { hook_event_name: "PreToolUse", session_id: "s", permission_mode: "default", tool_name: "pay" };
    const env = { MARGINGATE_KEY: tokenOf("agent"), CLAUDE_CODE_ENTRYPOINT: "cli", CLAUDE_CODE_SESSION_ATTENDED: "1" };
    const input = JSON.stringify({ ...event, tool_input });
    const { stdout } = await served.project.run(["hook", "--url", served.url, "--wait", "0", ...flags], {
      env: { ...env, XDG_CACHE_HOME: served.project.dir },
      input,
    });
    return stdout ? JSON.parse(stdout).hookSpecificOutput.permissionDecision : "no objection";
  }

  test("a tool that is always allowed is held by a halt", async ({ expect }) => {
    served.project.write("allow.json", JSON.stringify({ version: 1, tools: [{ match: "*", always: "allow" }] }));
    const flags = ["--config", join(served.project.dir, "allow.json"), "--doer", "hooked"];
    expect(await hook(flags, {})).toBe("no objection");
    await served.halt("hooked");
    await sleep(HALT_MS);
    expect(await hook(flags, {})).toBe("deny");
  });

  test("what a budget must count is not left to the prompt", async ({ expect }) => {
    const flags = ["--gate", "purse", "--doer", "prompted"];
    expect(await hook(flags, { litres: 0, ask: true })).toBe("ask");
    expect(await hook(flags, { litres: 4000, ask: true })).toBe("deny");
    const { approvals } = await served.ok("reviewer", "GET /approvals?gate=purse");
    await served.answer(approvals[0], "approve");
    expect(await hook(flags, { litres: 4000, ask: true })).toBe("no objection");
    expect([await served.used("purse", "prompted"), await hook(flags, { litres: 4000 })]).toEqual([4000, "deny"]);
  });
});

describe.concurrent("under guard", () => {
  const atFloor = (floor) => ({ actors: ["a"], state: { floor } });
  const lift = (read, more = {}) =>
    guard(() => "ran", {
      ...{ gate: served.client().gate("lift"), action: "climb", onError() {} },
      ...{ session: { id: crypto.randomUUID(), actor: "a", read }, ...more },
    });
  const orHang = (call) => Promise.race([call, sleep(8000, "hangs")]);
  const HANGING = [
    ["context", () => atFloor(0), { context: never }],
    ["session.read", never, {}],
  ];

  test.for(HANGING)("the signal ends a %s that hangs", async ([, read, more], { expect }) => {
    const call = lift(read, more)({}, { signal: AbortSignal.timeout(100) });
    expect(await orHang(call.catch(({ name }) => name))).toBe("TimeoutError");
  });

  test.for(HANGING)("so does a deadline: %s", async ([, read, more], { expect }) => {
    const refusal = await orHang(lift(read, { ...more, callbackTimeoutMs: 100 })({}));
    expect(refusal.details).toMatchObject({ why: "failed", error: { code: "Timeout" } });
  });

  test("a read that hangs after the tool does not withhold its result", async ({ expect }) => {
    let reads = 0;
    expect(await orHang(lift(() => (reads++ === 0 ? atFloor(0) : never()))({}))).toBe("ran");
  });

  test("the world is read before every check", async ({ expect }) => {
    let floor = 0;
    const climb = lift(() => atFloor(floor));
    expect(await climb({})).toBe("ran");
    floor = 99;
    expect((await climb({})).details?.decision.decision).toBe("REJECT_BASIN_COLLAPSE");
  });

  test("a pass that a slow observer has outlasted is held by a halt", async ({ expect }) => {
    const onDecision = ({ decision }) => decision === "PASS" && served.halt("observed").then(() => sleep(STALE_MS));
    const refusal = await served.tool("desk", { doer: "observed", onDecision })({});
    expect(refusal.decision?.decision).toBe("REJECT_HALTED");
  });
});
