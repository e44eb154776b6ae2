import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createClient } from "../../client/index.ts";

const request = { gate: "tank", candidates: [{ name: "fill", args: { litres: 40, note: "Infinity" } }] };
const pass = {
  ...{ id: "d1", decision: "PASS", verdict: "CERTIFY", reasonCode: "CERTIFIED", status: "VALID", candidate: 0 },
  action: { name: "fill", args: { note: "Infinity", litres: 40 } },
  ...{ probe: null, bound: null, overrideable: false, feedback: "Go ahead.", evaluation: { hazardGate: null } },
};
const answering = (reply, more = {}) =>
  createClient({ url: "http://127.0.0.1", key: "k", fetch: async (...sent) => reply(...sent), ...more });

describe("a reply to a check", () => {
  test("is accepted with keys in any order and with fields from a newer worker", async () => {
    const body = { ...pass, novel: 1 };
    expect(await answering(() => Response.json(body)).check(request)).toEqual(body);
  });

  test.each([
    ["another action", { action: { ...pass.action, name: "drain" } }],
    ["other arguments", { action: { name: "fill", args: { note: "Infinity", litres: 41 } } }],
    ["an argument less", { action: { name: "fill", args: { litres: 40 } } }],
    ["an argument more", { action: { name: "fill", args: { ...pass.action.args, force: true } } }],
    ["no action", { action: null }],
    ["no candidate", { candidate: null }],
    ["a candidate that was not sent", { candidate: 1 }],
    ["an action with ASK", { decision: "ASK" }],
    ["PROBE without a probe", { decision: "PROBE", action: null }],
    ...["id", "decision", "verdict", "feedback", "overrideable", "evaluation"].map((field) => [
      `no ${field}`,
      { [field]: undefined },
    ]),
  ])("is refused with %s", async (_, change) => {
    const client = answering(() => Response.json({ ...pass, ...change }));
    await expect(client.check(request)).rejects.toMatchObject({ code: "UnexpectedReply", isOutage: false });
  });

  test.each([
    ["a 201", () => Response.json(pass, { status: 201 }), 201],
    ["a 500", () => Response.json(pass, { status: 500 }), 500],
    ["a sign-in page", () => new Response("<html>", { headers: { "content-type": "text/html" } }), 200],
    [
      "half a document",
      () => new Response('{"decision":"PASS"', { headers: { "content-type": "application/json" } }),
      200,
    ],
    ["null", () => Response.json(null), 200],
  ])("is refused as %s", async (_, reply, status) => {
    await expect(answering(reply).check(request)).rejects.toMatchObject({ code: "UnexpectedReply", status });
  });

  test("has its infinities read, but not its arguments", async () => {
    const candidates = [{ score: "-Infinity", margins: [0, "Infinity"] }];
    const evaluation = {
      hazardGate: null,
      score: "-Infinity",
      threshold: "Infinity",
      plausible: ["Infinity"],
      candidates,
    };
    const reply = await answering(() => Response.json({ ...pass, evaluation })).check(request);
    expect(reply.action.args.note).toBe("Infinity");
    expect(reply.evaluation).toEqual({
      ...{ hazardGate: null, score: -Infinity, threshold: Infinity, plausible: ["Infinity"] },
      candidates: [{ score: -Infinity, margins: [0, Infinity] }],
    });
  });
});

test("numbers that JSON lacks are not sent as null, and trajectories go as lists", async () => {
  const client = answering((_, { body }) => new Response(body));
  const sent = await client.request("POST", "/echo", [Infinity, -Infinity, NaN, Float64Array.of(1, Infinity)]);
  expect(sent).toBe('["Infinity","-Infinity","NaN",[1,"Infinity"]]');
});

test("an approval must be the one asked for, and carry its token once approved", async () => {
  const approval = { id: "a", state: "approved", decisionId: "d", expiresAt: "t", used: false, feedback: "" };
  await expect(answering(() => Response.json(approval)).approval("a")).rejects.toThrow("has no token");
  const withToken = answering(() => Response.json({ ...approval, overrideToken: "t" }));
  await expect(withToken.approval("b")).rejects.toThrow("is about a different approval");
  expect((await withToken.approval("a")).overrideToken).toBe("t");
});

test.each([
  [{ url: undefined }, "url"],
  [{ url: "localhost:8787" }, "url"],
  [{ url: "https://user:secret@127.0.0.1" }, "url"],
  [{ key: undefined }, "key"],
  [{ key: "secret\n" }, "key"],
  [{ timeoutMs: NaN }, "timeoutMs"],
])("the options %j are refused without quoting a secret", (options, field) => {
  expect(() => answering(() => {}, options)).toThrow(new RegExp(`^${field}: (?!.*secret)`));
});

test("ids stay within their part of the path", async () => {
  const paths = [];
  const client = answering((url) => Response.json(paths.push(url)), { url: "http://127.0.0.1/gate/" });
  await client.deleteSession("g", "a/../b?c#d");
  await expect(client.deleteSession("g", "..")).rejects.toMatchObject({ code: "InvalidArgument" });
  expect(paths).toEqual(["http://127.0.0.1/gate/gates/g/sessions/a%2F..%2Fb%3Fc%23d"]);
});

test("a replacement fetch that never settles still times out", async () => {
  const client = answering(() => new Promise(() => {}), { timeoutMs: 20 });
  await expect(client.check(request)).rejects.toMatchObject({ code: "Timeout", isOutage: true });
});

describe("over a socket", () => {
  const seen = [];
  const server = createServer(({ url }, reply) => {
    seen.push(url);
    if (url === "/moved/check") reply.writeHead(307, { location: "/elsewhere" }).end();
    else if (url === "/cut/check") reply.destroy();
    else reply.writeHead(200, { "content-type": "application/json" }).write("{");
  });
  const at = (path, more = {}) =>
    createClient({ url: `http://127.0.0.1:${server.address().port}${path}`, key: "k", ...more });
  beforeAll(() => once(server.listen(0, "127.0.0.1"), "listening"));
  afterAll(() => server.close().closeAllConnections());

  test("a redirect is not followed", async () => {
    await expect(at("/moved").check(request)).rejects.toMatchObject({ code: "UnexpectedReply", status: 307 });
    expect(seen).not.toContain("/elsewhere");
  });

  test("a dropped connection is an outage, and is not retried", async () => {
    await expect(at("/cut").check(request)).rejects.toMatchObject({ code: "Unreachable", status: 0, isOutage: true });
    expect(seen.filter((url) => url === "/cut/check")).toHaveLength(1);
  });

  test("a body that stalls times out", async () => {
    await expect(at("/stall", { timeoutMs: 100 }).check(request)).rejects.toMatchObject({ code: "Timeout" });
  });

  test("the caller's signal is no outage", async () => {
    const pending = at("/stall").check(request, { signal: AbortSignal.timeout(20) });
    await expect(pending).rejects.toMatchObject({ code: "Aborted", isOutage: false });
  });
});
