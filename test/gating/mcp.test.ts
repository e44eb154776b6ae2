import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { checkout } from "../../testkit/project.ts";
import { eventually, tokenOf } from "../../testkit/worker.ts";
import { lift } from "../../testkit/yard.ts";
import { BASE_ENV, brokenGate, COMMAND, deployGates, OUTAGES } from "./fixtures.ts";
import { officialClient, rawProxy, refusalOf, textOf } from "./mcp-clients.ts";

const SERVER = [process.execPath, join(checkout, "test/gating/server.js"), "--gate", "its own"];
const CALM = { context: { level: 10, flow: 15 } };

let worker;
beforeAll(async () => {
  worker = await deployGates("simple", "tank", "scored", "yard");
});
afterAll(() => worker?.stop());
beforeEach(() => {
  worker.project.write("runs.jsonl", "");
  worker.setEvidence(CALM);
});

const runs = () => worker.project.read("runs.jsonl").split("\n").slice(0, -1).map(JSON.parse);

function launch(flags, env = {}, server = SERVER) {
  return {
    command: process.execPath,
    args: [COMMAND, "mcp", "--url", worker.url, ...flags, "--", ...server],
    env: { ...BASE_ENV, RUN_LOG: join(worker.project.dir, "runs.jsonl"), MARGINGATE_KEY: tokenOf("harness"), ...env },
  };
}

const connect = (flags, env = {}, mode = "legacy") => officialClient(launch(flags, env), mode);

/** One connection for a group of tests. */
function connection(open) {
  const held = {};
  beforeAll(async () => void Object.assign(held, await open()));
  afterAll(() => held.client?.close());
  return held;
}

describe.each([
  ["with a handshake", "legacy"],
  ["at 2026-07-28", { pin: "2026-07-28" }],
])("a configured proxy, %s", (_, mode) => {
  const env = { GAUGE: "15", COPY: `Bearer ${tokenOf("harness")}`, MARGINGATE_SIGNING_KEY: "secret" };
  const mcp = connection(() => connect(["--config", worker.config, "--wait", "0"], env, mode));
  const fill = (litres) => mcp.call("fill", { litres });

  test("a call that passes runs once, and one that is rejected does not", async () => {
    expect(textOf(await fill(50))).toBe("fill ran");
    const rejected = await fill(-1);
    expect(refusalOf(rejected).why).toBe("blocked");
    expect(textOf(rejected)).toBe('Do not run "fill". Rule "no draining": Never drain. Choose a different action.');
    expect(runs()).toEqual([{ name: "fill", args: { litres: 50 } }]);
  });

  test("a probe is run on the server, and the call is checked again with what it shows", async () => {
    worker.setEvidence({ context: { level: 35, flow: 7.5 } });
    expect(textOf(await fill(79))).toBe("fill ran");
    expect(runs().map(({ name }) => name)).toEqual(["readGauge", "fill"]);
    const { decisions } = await worker.ok(
      "admin",
      `GET /admin/gates/tank/decisions?callId=${worker.lastAsked().callId}`,
    );
    expect(decisions.map(({ stage, decision }) => `${stage} ${decision}`)).toEqual(["2 PASS", "1 PROBE"]);
  });

  test("a pending approval is returned, and a retry runs once after it is approved", async () => {
    const first = await mcp.call("fill", { litres: 81, note: "a" });
    const { why, approvalId } = refusalOf(first);
    expect([why, textOf(first)]).toEqual(["pending", expect.stringContaining("exactly the same arguments")]);
    const retry = () => mcp.call("fill", { note: "a", litres: 81 });
    expect(refusalOf(await retry())).toMatchObject({ why: "pending", approvalId });
    await worker.answer(approvalId, "approve");

    const edited = refusalOf(await mcp.call("fill", { litres: 82, note: "a" }));
    expect(edited.why).toBe("pending");
    expect(edited.approvalId).not.toBe(approvalId);
    expect(runs()).toEqual([]);

    const retries = await Promise.all([retry(), retry(), retry()]);
    expect(retries.filter(({ isError }) => !isError)).toHaveLength(1);
    const again = refusalOf(await retry());
    expect(again.why).toBe("pending");
    expect(again.approvalId).not.toBe(approvalId);
    expect(runs()).toEqual([{ name: "fill", args: { litres: 81, note: "a" } }]);
  });

  test("a denial is final, even once the gate would pass the call", async () => {
    worker.setEvidence({ context: { ...CALM.context, night: true } });
    await worker.answer(refusalOf(await fill(51)).approvalId, "deny");
    worker.setEvidence(CALM);
    for (const result of [await fill(51), await fill(51)]) expect(textOf(result)).toContain("A person declined");
    expect(runs()).toEqual([]);
  });

  test("a score comes from the evidence command", async () => {
    for (const score of [0.99, 0.01]) {
      worker.setEvidence({ score, versions: { validator: "1" } });
      await mcp.call("scored", { score });
    }
    expect(runs()).toEqual([{ name: "scored", args: { score: 0.99 } }]);
    expect(worker.lastAsked()).toMatchObject({ version: 1, gate: "scored", action: { args: { score: 0.01 } } });
  });

  test("a move in a session is reported done when its tool ends", async () => {
    worker.setEvidence({ context: { wind: 0 } });
    for (const tonnes of [20, 21]) expect(textOf(await mcp.call("lift", lift({ tonnes }).args))).toBe("lift ran");
    expect((await worker.ok("harness", "GET /gates/yard/sessions/yard")).inFlight).toEqual([]);
  });

  test("a tool that is denied or unlisted does not run", async () => {
    for (const name of ["drop_table", "unlisted"]) expect(refusalOf(await mcp.call(name)).why).toBe("blocked");
    expect(runs()).toEqual([]);
  });

  test("the server and the evidence command get the environment without the key", async () => {
    await fill(-1);
    const server = JSON.parse(textOf(await mcp.call("whoami")));
    expect(server.argv).toEqual(["--gate", "its own"]);
    for (const { env } of [server, worker.lastAsked()]) {
      expect(env.GAUGE).toBe("15");
      expect(JSON.stringify(env)).not.toMatch(/token-of|MARGINGATE/);
    }
  });

  test("lists, resources, prompts, errors, progress and cancellation pass through", async () => {
    const { client } = mcp;
    expect(client.getInstructions()).toBe("Mind the tank.");
    expect((await client.listTools()).tools.map(({ name }) => name)).toContain("fill");
    expect((await client.readResource({ uri: "plant://manual" })).contents[0].text).toBe("é".repeat(1_000_000));
    await expect(client.readResource({ uri: "plant://none" })).rejects.toThrow("plant://none");
    const prompt = await client.getPrompt({ name: "greet", arguments: { who: "you" } });
    expect(prompt.messages[0].content.text).toBe("Hello, you");

    const caller = new AbortController();
    const onprogress = (progress) => caller.abort(new Error(`at ${progress.progress} of ${progress.total}`));
    await expect(mcp.call("slow", {}, { onprogress, signal: caller.signal })).rejects.toThrow("at 1 of 2");
    await eventually(() => runs().at(-1).name === "cancelled");
  });
});

describe.each([
  ["with a handshake", "legacy"],
  ["at 2026-07-28", { pin: "2026-07-28" }],
])("with only --gate, --url and an agent's key, %s", (era, mode) => {
  const mcp = connection(() => connect(["--gate", "simple"], { MARGINGATE_KEY: tokenOf("agent") }, mode));
  const opened = (tag) =>
    eventually(async () => (await worker.pending()).find(({ action }) => action.args.tag === tag));

  test("every tool is checked", async () => {
    await mcp.call("call", { score: 0.01 });
    await mcp.client.callTool({ name: "unlisted" });
    expect(runs()).toEqual([{ name: "unlisted", args: {} }]);
  });

  test("a prompt approval is waited for, and covers a tool that then asks the client for input", async () => {
    const result = mcp.call("confirm", { review: true, tag: era });
    const { id } = await opened(era);
    expect(textOf(await mcp.call("call"))).toBe("call ran");
    await worker.answer(id, "approve");
    expect(textOf(await result)).toBe("yes");
    expect(runs().map(({ name }) => name)).toEqual(["call", "confirm"]);
  });

  test("a call that the client has given up on does not run, and its retry has the approval", async () => {
    const args = { review: true, tag: `cancelled ${era}` };
    const caller = new AbortController();
    const result = mcp.call("call", args, { signal: caller.signal });
    const { id } = await opened(args.tag);
    await mcp.call("unlisted");
    caller.abort();
    await expect(result).rejects.toThrow();
    await mcp.call("unlisted");
    await worker.answer(id, "approve");
    await mcp.call("unlisted");
    expect(runs().map(({ name }) => name)).not.toContain("call");
    expect(textOf(await mcp.call("call", args))).toBe("call ran");
  });

  test("the server's notifications reach the client", async () => {
    if (mode !== "legacy") await mcp.client.listen({ toolsListChanged: true });
    const changed = new Promise((resolve) =>
      mcp.client.setNotificationHandler("notifications/tools/list_changed", resolve),
    );
    await mcp.call("grow");
    expect((await changed).method).toBe("notifications/tools/list_changed");
  });
});

describe("when something fails", () => {
  test("no call runs while the gate is down, and the rest still passes through", async () => {
    const gate = await brokenGate(() => {});
    const { client, call } = await connect(["--gate", "simple", "--url", gate.url, "--timeout", "1"]);
    onTestFinished(() => client.close());
    for (const handle of Object.values(OUTAGES)) {
      gate.handle = handle;
      expect(refusalOf(await call("call")).why).toBe("failed");
    }
    gate.stop();
    expect(textOf(await call("call"))).toContain("could not be checked");
    expect((await client.listPrompts()).prompts).toHaveLength(1);
    expect(runs()).toEqual([]);
  });

  test("no call runs on bad evidence or a failed probe", async () => {
    const { client, call } = await connect(["--config", worker.config]);
    onTestFinished(() => client.close());
    const probed = { context: { level: 35, flow: 7.5 } };
    for (const changes of [{ fail: true }, { print: "ok" }, { overrideToken: "x" }, probed]) {
      worker.setEvidence({ ...CALM, ...changes });
      expect(textOf(await call("fill", { litres: 79 }))).toMatch(/^Do not run "fill". It could not be checked/);
    }
    expect(runs()).toEqual([{ name: "readGauge", args: {} }]);
  });

  test("a call that is too large, or that the worker will not take, is not to be retried", async () => {
    const { client, call } = await connect(["--gate", "simple"], { MARGINGATE_KEY: tokenOf("agent") });
    onTestFinished(() => client.close());
    const deep = JSON.parse(`${"[".repeat(100)}${"]".repeat(100)}`);
    for (const [text, cause] of [
      ["x".repeat(2_000_000), /too large/],
      ["x".repeat(9_000_000), /too large/],
      [JSON.parse(`${"[".repeat(63)}${"]".repeat(63)}`), /too large/],
      [deep, /nested/],
    ]) {
      const result = await call("call", { text });
      expect([result.isError, textOf(result)]).toEqual([true, expect.stringMatching(cause)]);
      expect(textOf(result)).not.toMatch(/try again|retry|later/i);
    }
    expect(textOf(await call("call"))).toBe("call ran");
    expect(runs()).toEqual([{ name: "call", args: {} }]);
  });

  test.each([
    [["--gate", "simple"], ["no-such-program"], 1, "the MCP server could not be started"],
    [["--gate", "simple"], [process.execPath, "-e", "0"], 1, "has ended"],
    [["--config", "none.json"], SERVER, 1, "there is no file none.json"],
    [["--gate", "simple"], [], 2, "give either the server's command"],
    [[], SERVER, 2, "give --gate NAME or --config FILE"],
  ])("%j exits and says why", async (flags, server, code, message) => {
    expect(await rawProxy(launch(flags, {}, server)).ended).toEqual([code, expect.stringContaining(message)]);
  });
});
