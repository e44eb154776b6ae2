import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { eventually, tokenOf } from "../../testkit/worker.ts";
import { lift } from "../../testkit/yard.ts";
import { BASE_ENV, COMMAND, deployGates } from "./fixtures.ts";
import { httpServer, sessionless, withSessions } from "./http-server.ts";
import {
  INITIALIZE,
  INITIALIZED,
  officialClient,
  rawProxy,
  refusalOf,
  request,
  textOf,
  toolCall,
} from "./mcp-clients.ts";
import { plant } from "./plant.js";

const SECRET = "upstream-secret-1234";
const MODERN = { pin: "2026-07-28" };
const BIG = "9007199254740993";
const JSON_TYPE = { "content-type": "application/json" };
const SSE_TYPE = { "content-type": "text/event-stream" };

let worker;
let runs;
beforeAll(async () => {
  worker = await deployGates("simple", "tank", "yard");
});
afterAll(() => worker?.stop());
beforeEach(() => {
  runs = [];
});

const factory = () => plant((name) => runs.push(name), "15");

function launch(url, flags = ["--gate", "simple"], env = {}) {
  return {
    command: process.execPath,
    args: [COMMAND, "mcp", "--url", worker.url, "--wait", "0", "--upstream", url, ...flags],
    env: {
      ...BASE_ENV,
      MARGINGATE_KEY: tokenOf("harness"),
      MARGINGATE_UPSTREAM_HEADERS: `Authorization: Bearer ${SECRET}\r\n`,
      ...env,
    },
  };
}

async function listening(handle, context = { onTestFinished }) {
  const server = await httpServer(handle);
  context.onTestFinished(server.stop);
  return server;
}

async function connect(handle, mode, flags, env) {
  const upstream = await listening(handle);
  const mcp = await officialClient(launch(upstream.url, flags, env), mode);
  onTestFinished(() => mcp.client.close());
  return { ...mcp, upstream };
}

const callsTo = ({ seen }) => seen.filter(({ body }) => body.includes('"tools/call"'));

describe("under the official client", () => {
  test.each([
    ["with sessions and events", () => withSessions(factory), "legacy"],
    ["with sessions and JSON replies", () => withSessions(factory, new Map(), { enableJsonResponse: true }), "auto"],
    ["without sessions", () => sessionless(factory), "legacy"],
    ["at 2026-07-28", () => sessionless(factory), MODERN],
  ])("a server %s gets only the calls that pass, once each", async (_, handler, mode) => {
    const { client, call, upstream } = await connect(handler(), mode);
    expect(textOf(await call("call"))).toBe("call ran");
    expect(refusalOf(await call("call", { score: 0 })).why).toBe("blocked");
    const { approvalId } = refusalOf(await call("fill", { review: true }));
    await worker.answer(approvalId, "approve");
    expect(textOf(await call("fill", { review: true }))).toBe("fill ran");
    expect(textOf(await call("routed", { region: " Zürich", place: { floor: 3 } }))).toBe("routed ran");
    expect([runs, callsTo(upstream).length]).toEqual([["call", "fill", "routed"], 3]);

    expect((await client.readResource({ uri: "plant://manual" })).contents[0].text).toBe("é".repeat(1_000_000));
    await expect(client.readResource({ uri: "plant://none" })).rejects.toThrow("plant://none");
    expect((await client.getPrompt({ name: "greet", arguments: { who: "you" } })).messages).toHaveLength(1);
    expect(upstream.seen.at(-1).headers["mcp-protocol-version"]).toBe(mode === MODERN ? MODERN.pin : "2025-11-25");
  });

  test.each([
    ["with sessions", () => withSessions(factory), "legacy"],
    ["at 2026-07-28", () => sessionless(factory), MODERN],
  ])("a server %s can ask for input, show progress and be cancelled", async (_, handler, mode) => {
    const { call } = await connect(handler(), mode);
    expect(textOf(await call("confirm"))).toBe("yes");
    const caller = new AbortController();
    const onprogress = ({ progress }) => caller.abort(new Error(`at ${progress}`));
    await expect(call("slow", {}, { onprogress, signal: caller.signal })).rejects.toThrow("at 1");
    await eventually(() => runs.includes("cancelled"));
    expect(runs).toEqual(["confirm", "slow", "cancelled"]);
  });

  test("a session carries notifications, survives a closed stream, is renewed when lost, and is closed", async () => {
    const sessions = new Map();
    const { client, call, upstream } = await connect(withSessions(factory, sessions));
    const changed = new Promise((resolve) =>
      client.setNotificationHandler("notifications/tools/list_changed", resolve),
    );
    await eventually(() => upstream.seen.some(({ method }) => method === "GET"));
    await call("grow");
    await changed;
    expect(textOf(await call("poll"))).toBe("polled");
    expect(upstream.seen.at(-1).headers).toHaveProperty("last-event-id");

    sessions.clear();
    await expect(call("call")).rejects.toThrow(/ended the session.*was not carried out/);
    expect(textOf(await call("fill"))).toBe("fill ran");
    expect([runs, callsTo(upstream).length, sessions.size]).toEqual([["grow", "poll", "fill"], 4, 1]);
    await client.close();
    expect(sessions.size).toBe(0);
  });

  test("a session that the server answers 400 for is renewed, and one bad request does not end a session", async () => {
    const sessions = new Map();
    const server = withSessions(factory, sessions, { lostStatus: 400 });
    const { call, upstream } = await connect((seen, response) =>
      seen.body.includes('"bad"') ? response.writeHead(400).end() : server(seen, response),
    );
    await expect(call("call", { bad: true })).rejects.toThrow(/answered HTTP 400/);
    expect([textOf(await call("call")), sessions.size]).toEqual(["call ran", 1]);
    sessions.clear();
    await expect(call("call")).rejects.toThrow(/ended the session.*was not carried out/);
    expect(textOf(await call("fill"))).toBe("fill ran");
    expect([runs, callsTo(upstream).length]).toEqual([["call", "fill"], 4]);
  });

  test("a probe runs on the server, and each credential goes only where it belongs", async () => {
    const front = await listening(async ({ method, headers, body }, response) => {
      const { authorization } = headers;
      const reply = await fetch(worker.url + response.req.url, {
        method,
        body,
        headers: { ...JSON_TYPE, authorization },
      });
      response.writeHead(reply.status, JSON_TYPE).end(await reply.text());
    });
    const flags = ["--config", worker.config, "--url", new URL(front.url).origin];
    flags.push("--header", "X-Front: worker-secret-5678", "--upstream-header", "X-Tenant: tenant-secret");
    flags.push("--upstream-header", "X-User: christopher");
    const env = { COPY: SECRET, OTHER: "kept", HOME: "/home/christopher" };
    const { call, upstream } = await connect(sessionless(factory), MODERN, flags, env);
    worker.setEvidence({ context: { level: 35, flow: 7.5 } });
    expect(textOf(await call("fill", { litres: 79 }))).toBe("fill ran");
    expect(runs).toEqual(["readGauge", "fill"]);

    for (const { headers } of upstream.seen) {
      expect(headers).toMatchObject({ authorization: `Bearer ${SECRET}`, "x-tenant": "tenant-secret" });
    }
    expect(JSON.stringify(upstream.seen)).not.toMatch(/token-of|worker-secret/);
    expect([front.seen[0].headers["x-front"], worker.lastAsked().env.OTHER]).toEqual(["worker-secret-5678", "kept"]);
    expect(worker.lastAsked().env.HOME).toBe(env.HOME);
    expect(JSON.stringify([front.seen, worker.lastAsked()])).not.toMatch(/upstream-secret|tenant-secret/);
  });

  test("a move stays in flight only if the server may still be making it", async () => {
    const { call, upstream } = await connect(sessionless(factory), "legacy", ["--config", worker.config]);
    worker.setEvidence({ context: { wind: 0 } });
    for (const [status, moves] of [
      [401, 0],
      [504, 1],
    ]) {
      upstream.handle = (_, response) => response.writeHead(status).end();
      await expect(call("lift", lift({ tonnes: 20 }).args)).rejects.toThrow(`HTTP ${status}`);
      expect((await worker.ok("harness", "GET /gates/yard/sessions/yard")).inFlight).toHaveLength(moves);
    }
  });
});

test("over HTTPS, only a server that is trusted under its name gets the call and the credential", async () => {
  const { dir, read } = worker.project;
  const make =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem -subj /CN=test";
  execFileSync("openssl", [...make.split(" "), "-addext", "subjectAltName=IP:127.0.0.1"], {
    cwd: dir,
    stdio: "ignore",
  });
  const upstream = await httpServer(withSessions(factory), { key: read("key.pem"), cert: read("ca.pem") });
  onTestFinished(upstream.stop);
  const trust = { NODE_EXTRA_CA_CERTS: join(dir, "ca.pem") };
  async function errorWith(flags, env) {
    const { send, next } = rawProxy(launch(upstream.url, ["--gate", "simple", ...flags], env));
    send(toolCall(1, "call"));
    return (await next()).error.message;
  }
  expect(await Promise.all([errorWith([]), errorWith(["--upstream-header", "Host: other.test"], trust)])).toEqual([
    expect.stringMatching(/SELF_SIGNED_CERT.*NODE_EXTRA_CA_CERTS.*was not carried out/),
    expect.stringMatching(/ALTNAME_INVALID\)\. The request was not carried out/),
  ]);
  expect(upstream.seen).toEqual([]);

  const { client, call } = await officialClient(launch(upstream.url, undefined, trust));
  onTestFinished(() => client.close());
  expect(textOf(await call("confirm"))).toBe("yes");
  upstream.handle = (_, response) => response.destroy();
  await expect(call("call")).rejects.toThrow(/broke off.*may have been carried out/);
  expect([runs, callsTo(upstream).length]).toEqual([["confirm"], 2]);
});

// The first spends 5 seconds waiting, and the others run meanwhile.
describe.concurrent("under a client that writes its own lines", () => {
  test("a server that never answers does not keep the proxy alive", async (context) => {
    const { child, next, ended } = rawProxy(launch((await listening(() => {}, context)).url), context);
    child.stdin.end(toolCall(1, "call"));
    expect((await next()).error.message).toMatch(/client has closed.*may have been carried out/);
    expect((await ended)[0]).toBe(0);
  });

  test("a firewall that wants a user agent gets one, or the user's own", async (context) => {
    const upstream = await listening((_, response) => response.end(), context);
    for (const flags of [[], ["--upstream-header", "User-Agent: mine"]]) {
      const { send, next } = rawProxy(launch(upstream.url, ["--gate", "simple", ...flags]), context);
      send(request(1, "ping"));
      await next();
    }
    expect(upstream.seen.map(({ headers }) => headers["user-agent"])).toEqual(["margingate", "mine"]);
  });

  test("requests are still answered after a handshake that failed and left a session's id", async (context) => {
    const refusal = '{"jsonrpc":"2.0","id":0,"error":{"code":-32602,"message":"no"}}';
    const upstream = await listening(
      ({ headers }, response) =>
        response.writeHead(headers["mcp-session-id"] ? 404 : 200, { ...JSON_TYPE, "mcp-session-id": "a" }).end(refusal),
      context,
    );
    const { send, next } = rawProxy(launch(upstream.url), context);
    for (const [id, line] of [INITIALIZE, request(1, "ping"), request(2, "ping"), request(3, "ping")].entries()) {
      send(line);
      expect(await next()).toMatchObject({ id, error: { message: expect.stringMatching(id ? /HTTP 404/ : /^no$/) } });
    }
  });

  test("bodies are relayed byte for byte, but for the line breaks that stdio cannot carry", async (context) => {
    const upstream = await listening(undefined, context);
    const { send, nextLine } = rawProxy(launch(upstream.url), context);
    const call = `{"params":{"arguments":{"b":1.50,"1":"\\u00e9"},"name":"call"}, "method":"tools/call","id":${BIG}}`;
    const reply = `{"id":${BIG}, "result":{"n":${BIG},"text":"\xc3\xa9\xff"},"x":null,"jsonrpc":"2.0"}`;
    const progress = `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":${BIG}}}`;
    const events = `: hello\r\n\r\nevent: other\r\ndata: {}\r\n\r\ndata: ${progress}\r\n\r\ndata: ${reply.replace(" ", "\r\ndata: ")}\r\n\r\n`;
    for (const [type, body, lines] of [
      [JSON_TYPE, `${reply}\n`, [reply]],
      [JSON_TYPE, reply.replace(" ", "\n"), [reply]],
      [JSON_TYPE, `[${progress},${reply}]`, [progress, reply]],
      [SSE_TYPE, events, [progress, reply]],
      [SSE_TYPE, events.replaceAll("\r\n", "\r"), [progress, reply]],
    ]) {
      upstream.handle = (_, response) => response.writeHead(200, type).end(body, "latin1");
      send(call);
      for (const line of lines) expect(await nextLine()).toBe(line);
    }
    expect(upstream.seen.map(({ body }) => body)).toEqual([call, call, call, call, call]);
  });

  test("an event is relayed at its last CR, and a CR LF that comes in two parts is one line end", async (context) => {
    let stream;
    const upstream = await listening((_, response) => {
      stream = response.writeHead(200, SSE_TYPE);
      stream.write('data: {"jsonrpc":"2.0","method":"first"}\r\rdata: {"jsonrpc":"2.0",\r');
    }, context);
    const { send, next } = rawProxy(launch(upstream.url), context);
    send(request(1, "ping"));
    expect((await next()).method).toBe("first");
    stream.write('\ndata: "id":1,"result":{}}\r\r');
    expect(await next()).toMatchObject({ id: 1, result: {} });
  });

  test("a tool with an invalid x-mcp-header is not listed and not called", async (context) => {
    const marked = (name, type = "string") => ({ type, "x-mcp-header": name });
    const invalid = {
      empty: { properties: { a: marked("") } },
      spaced: { properties: { a: marked("A B") } },
      number: { properties: { a: marked("A", "number") } },
      twice: { properties: { a: marked("A"), b: { properties: { c: marked("a") } } } },
      inList: { properties: { a: { items: { properties: { b: marked("B") } } } } },
      inUnion: { anyOf: [{ properties: { a: marked("A") } }] },
      root: marked("A"),
    };
    const valid = { properties: { a: marked("A"), "x-mcp-header": { default: marked("") } } };
    let tools = Object.entries({ ...invalid, valid }).map(([name, inputSchema]) => ({ name, inputSchema }));
    const listing = (id, listed) =>
      `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":{"n":${BIG},"tools":${JSON.stringify(listed)}}}`;
    const upstream = await listening(
      ({ body }, response) => response.writeHead(200, JSON_TYPE).end(listing(JSON.parse(body).id, tools)),
      context,
    );
    const { send, next, nextLine } = rawProxy(launch(upstream.url), context);
    const _meta = { "io.modelcontextprotocol/protocolVersion": MODERN.pin };
    send(request(1, "tools/list", JSON.stringify({ _meta })));
    expect(await nextLine()).toBe(listing(1, tools.slice(-1)));
    send(request(2, "tools/call", JSON.stringify({ name: "twice", arguments: { a: "x" }, _meta })));
    expect((await next()).error.message).toMatch(/x-mcp-header is used twice.*was not carried out/);
    expect(callsTo(upstream)).toEqual([]);
    tools = tools.slice(0, -1);
    send(request(3, "tools/list", JSON.stringify({ _meta })));
    expect(await nextLine()).toBe(listing(3, []));
  });

  test("whatever the server does, a call is answered, is sent once, and shows no credential", async (context) => {
    const [upstream, elsewhere] = [
      await listening(undefined, context),
      await listening((_, response) => response.end(), context),
    ];
    const { child, send, next, ended } = rawProxy(launch(`${upstream.url}?key=query-secret`), context);
    const answers =
      (status, body, headers = JSON_TYPE) =>
      (_, response) =>
        response.writeHead(status, headers).end(body);
    const error = (id, message) => JSON.stringify({ jsonrpc: "2.0", id, error: { code: -32000, message } });
    const cases = [
      [
        answers(401, error(1, `bad token ${SECRET.slice(0, -1)}`)),
        /HTTP 401.*check the credentials.*was not carried out/,
      ],
      [answers(400, error(1, `bad token ${SECRET}`)), /HTTP 400 \(Bad Request\)\. /],
      [answers(404, "no /mcp?key=query-secret here"), /HTTP 404/],
      [answers(400, error(1, "its own words")), /^its own words$/],
      [answers(400, error(null, "no session")), /HTTP 400.*"no session"/],
      [answers(421), /HTTP 421/],
      [answers(500, `<p>${SECRET}</p>`), /HTTP 500.*may have been carried out/],
      [answers(307, "", { location: elsewhere.url }), /HTTP 307.*no redirect is followed/],
      [answers(202), /HTTP 202\) contained no reply/],
      [answers(200, `<p>${SECRET}</p>`, { "content-type": "text/html" }), /contained no reply/],
      [answers(200, '{"jsonrpc":"2.0","id":1,"result":{'), /contained no reply/],
      [answers(200, ": nothing\n\n", SSE_TYPE), /contained no reply.*may have been carried out/],
      [
        (_, response) => response.writeHead(200, SSE_TYPE).write("data: {", () => response.destroy()),
        /contained no reply/,
      ],
      [
        (seen, response) => answers(seen.body ? 200 : 405, "id: 1\nretry: 1\ndata:\n\n", SSE_TYPE)(seen, response),
        /contained no reply/,
      ],
      [(_, response) => response.destroy(), /broke off.*may have been carried out/],
    ];
    async function expectAnswer(message) {
      send(toolCall(1, "call"));
      const reply = await next();
      expect(reply).toMatchObject({ id: 1, error: { message: expect.stringMatching(message) } });
      expect(JSON.stringify(reply)).not.toContain("-secret");
    }
    for (const [handle, message] of cases) {
      upstream.handle = handle;
      await expectAnswer(message);
    }
    expect([callsTo(upstream).length, elsewhere.seen]).toEqual([cases.length, []]);
    upstream.stop();
    await expectAnswer(/could not be reached \(ECONNREFUSED\). The request was not carried out/);
    child.stdin.end();
    expect(await ended).toEqual([0, expect.not.stringContaining("-secret")]);
  });

  test("a client that waits for nothing gets its replies, and leaves no session", async (context) => {
    const sessions = new Map();
    const { child, next, ended } = rawProxy(
      launch((await listening(withSessions(factory, sessions), context)).url),
      context,
    );
    child.stdin.end([INITIALIZE, INITIALIZED, `[${request(1, "ping")},${toolCall(2, "call")}]`].join("\n"));
    expect([await next(), await next()]).toMatchObject([
      { id: 0 },
      [{ result: {} }, { result: { content: [{ text: "call ran" }] } }],
    ]);
    expect([await ended, sessions.size]).toEqual([[0, ""], 0]);
  });

  test.for([
    [["--upstream", "example/mcp"], "needs an http"],
    [["--upstream", `http://user:${SECRET}@127.0.0.1/`], "not in its address"],
    [["--upstream-header", SECRET], '"Name: value"'],
    [["--upstream-header", `X-Key: ${SECRET}\r\nX: y`], '"Name: value"'],
    [["--upstream-header", "Mcp-Name: free"], "sets the upstream's header mcp-name itself"],
    [["--upstream-header", `X-Key: Bearer ${tokenOf("harness")}`], "would be sent MARGINGATE_KEY"],
    [["--upstream-header", `Cookie: key=${tokenOf("harness")}`], "would be sent MARGINGATE_KEY"],
    [["--upstream-header", "Authorization:", "Bearer", SECRET], "give either"],
  ])("%j is refused, and no secret is shown", async ([flags, message], context) => {
    const [code, errors] = await rawProxy(launch(worker.url, ["--gate", "simple", ...flags]), context).ended;
    expect([code > 0, errors]).toEqual([true, expect.stringContaining(message)]);
    expect(errors).not.toMatch(/-secret|token-of/);
  });
});
