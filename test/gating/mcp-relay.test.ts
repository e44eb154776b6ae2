import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { checkout } from "../../testkit/project.ts";
import { eventually, tokenOf } from "../../testkit/worker.ts";
import { BASE_ENV, brokenGate, COMMAND, deployGates } from "./fixtures.ts";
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

const REAL = [process.execPath, join(checkout, "test/gating/server.js")];
const SCRIPTED = [process.execPath, join(checkout, "test/gating/scripted-server.js")];
const BIG = "9007199254740993";
const utf8 = (text) => Buffer.from(text).toString("latin1");
const saying = (text) => JSON.stringify({ say: text });

let worker;
/** A proxy before the scripted server, for the tests that leave it running. */
let shared;
beforeAll(async () => {
  worker = await deployGates("simple");
  const tools = [
    { match: ["free*"], always: "allow" },
    { match: "*", gate: "simple" },
  ];
  worker.project.write("relay.json", JSON.stringify({ version: 1, tools }));
  shared = rawProxy(launch(SCRIPTED), { onTestFinished: () => {} });
});
afterAll(async () => {
  shared?.child.kill();
  await shared?.ended;
  await worker?.stop();
});
beforeEach(() => void worker.project.write("got", ""));

const got = () => readFileSync(join(worker.project.dir, "got"), "latin1").split("\n").slice(0, -1);

function launch(server, flags = []) {
  const { dir } = worker.project;
  return {
    command: process.execPath,
    args: [COMMAND, "mcp", "--url", worker.url, "--config", join(dir, "relay.json"), ...flags, "--", ...server],
    env: { ...BASE_ENV, RUN_LOG: join(dir, "got"), MARGINGATE_KEY: tokenOf("agent") },
  };
}
const start = (server = SCRIPTED, flags = []) => rawProxy(launch(server, flags));

describe("byte for byte", () => {
  test("the server gets what the client sent", async () => {
    const { send, nextLine } = shared;
    const requests = [
      `{ "params": {"z":${BIG},"a":1e400,"a":"\\u00e9","_meta":{"n":${BIG}}}, "x":1.0, "method":"a/b", "id":${BIG}}\r`,
      toolCall(2, "free", `{"id":${BIG},"ID":1e400}`),
      toolCall(3, "call", "null"),
      toolCall(4, "call", utf8('{"b": 1.50, "2": "é\u2028\\/", "1": 1E2}')),
      toolCall(5, "call", '{"at":1700000000.123456789,"env":{"http_proxy":"a","HTTP_PROXY":"a"}}'),
      `${toolCall(6, "call")}\r\r`,
      request(BIG, "tools/call", `{"_meta":{"progressToken":${BIG}},"name":"call","vendor":${BIG}}`),
    ];
    const unanswered = [
      `{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":${BIG}}}`,
      `{"jsonrpc":"2.0","id":${BIG},"result":{"n":${BIG},"error":null}}`,
      `[{"jsonrpc":"2.0","id":1,"result":{}} , {"jsonrpc":"2.0","id":2,"result":null,"error":{"code":1}}]`,
    ];
    send(...unanswered);
    for (const line of requests) {
      send(line);
      expect(await nextLine()).toBe(`{"jsonrpc":"2.0","id":${/"id":(\d+)/.exec(line)[1]},"result":{}}`);
    }
    expect(got()).toEqual([...unanswered, ...requests]);
  });

  test("the client gets what the server sent, and its chatter goes to standard error", async () => {
    const { child, send, nextLine, ended } = start();
    const chatter = ["Listening…", "[INFO] ready", '{"level":30,"method":"GET"}', '{"jsonrpc":"2.0","id":1,"resu'];
    const unasked = [
      `{"jsonrpc":"2.0","id":1,"method":"roots/list"}`,
      `[{"jsonrpc":"2.0","id":${BIG},"method":"ping"}, {"jsonrpc":"2.0","method":"a"}]`,
    ];
    for (const reply of [
      `{"result": {"structuredContent":{"b":${BIG},"1":1.0}}, "x":0, "id":1, "jsonrpc":"2.0"}\r`,
      `{"jsonrpc":"2.0","id":1,"result":null}`,
      `{"error":{"message":"no", "code":1,"data":${BIG}},"jsonrpc":"2.0","id":1}`,
      `{"jsonrpc":"2.0","id":1.0,"result":{"mean":NaN,"text":"\xff"}}`,
    ]) {
      const said = `${[...chatter.map(utf8), "", ...unasked, reply].join("\n")}\n`;
      send(
        utf8(
          toolCall(
            1,
            "call",
            saying(said).replace(/[\x80-\xff]/g, (byte) => `\\u00${byte.charCodeAt(0).toString(16)}`),
          ),
        ),
      );
      for (const line of [...unasked, reply]) expect(await nextLine()).toBe(line);
    }
    child.stdin.end();
    expect(await nextLine()).toBeUndefined();
    expect(await ended).toEqual([0, `${chatter.join("\n")}\n`.repeat(4)]);
  });

  test("ids that round to one double are two requests, and a refusal has its own", async () => {
    const { send, nextLine } = shared;
    send(request("9007199254740992", "wait", saying("")), toolCall(BIG, "call", '{"score":0}'));
    expect(await nextLine()).toMatch(new RegExp(`^{"jsonrpc":"2.0","id":${BIG},"result":.*"why":"blocked"`));
  });
});

test("what cannot be judged exactly is answered with the cause, and never reaches the server", async () => {
  const { send, next } = shared;
  const call = toolCall(7, "call");
  const params = (text) => request(7, "tools/call", text);
  const cases = [
    [toolCall(7, "call", `{"account":${BIG}}`), `an argument is ${BIG}`],
    [toolCall(7, "call", '{"a":[{"b":1e400}]}'), "an argument is 1e400"],
    [toolCall(7, "call", '{"litres":100.00000000000000000001}'), "cannot hold exactly"],
    [toolCall(7, "call", '{"score":0,"score":1}'), '"score" appears twice'],
    [toolCall(7, "call", '{"score":1,"Score":0}'), 'the key "Score" for "score"'],
    [params('{"name":"call","name":"free"}'), '"name" appears twice'],
    [params('{"name":"free","Name":"call"}'), 'the key "Name" for "name"'],
    [params('{"name":"call","argument\\u017f":{"score":0}}'), 'for "arguments"'],
    [params('{"name":"free\\u0000"}'), "unprintable"],
    [call.replace("}}}", '}},"method":"ping"}'), '"method" appears twice'],
    [call.replace("}}}", '}},"Params":{}}'), 'the key "Params" for "params"'],
    [call.replace('"method"', '"Method"'), 'the key "Method" for "method"'],
    [call.replace('"method"', '"method":"ping","method\\u0000"'), 'for "method"'],
    [call.replace("tools/call", "Tools/Call"), 'for "tools/call"'],
    [call.replace('"tools/call"', '["tools/call"]'), "is not a string"],
    [call.replace("tools/call", "tools/\xffcall"), "not valid UTF-8"],
    [toolCall(7, "call", '{"score":NaN}'), "NaN"],
    [`\xef\xbb\xbf${call}`, "byte order mark"],
    [`${request(7, "ping")}${call}`, "not valid JSON"],
    [request(7, "ping", `{"a":\r${call}\r}`), "carriage return"],
    [utf8(request(7, "ping", `{"a":"\u2028{'method':'tools/call'}\u2028"}`)), "line separator"],
    [params("null"), "expected object"],
    [params('{"name":7}'), "name: "],
    [params('{"name":"call","arguments":[]}'), "arguments: expected an object"],
    [params('{"name":"call","arguments":{"score":0},"requestState":"made up","inputResponses":{}}'), "Do not run"],
    [params('{"name":"call","arguments":{"score":0},"task":{}}'), "Do not run"],
    [toolCall(null, "call"), "as its id", null],
    ["not JSON", "not valid JSON", null],
    ["[]", "not a JSON object", null],
    [`[[${call}]]`, "not a JSON object", null],
    [JSON.stringify(call), "not a JSON object", null],
  ];
  send(call.replace('"id":7,', ""), "");
  for (const [line, cause, id = 7] of cases) {
    send(line);
    const reply = await next();
    expect([line, reply.id, reply.error?.message ?? textOf(reply.result)]).toEqual([
      line,
      id,
      expect.stringContaining(cause),
    ]);
    if (reply.result) expect(reply.result.isError).toBe(true);
    if (line.includes('"task"')) expect(reply.error.code).toBe(-32600);
  }

  // The server is waiting for this one, so it gets the error.
  send('{"jsonrpc":"2.0","id":5,"result":{"a":NaN}}', request(8, "wait", saying("")), toolCall(8, "call"));
  expect((await next()).error.message).toContain("no reply yet");
  send(request(9, "ping"));
  await next();
  expect(got().map(JSON.parse)).toMatchObject([{ id: 5, error: { code: -32700 } }, { method: "wait" }, { id: 9 }]);
});

test("a message over the proxy's own limit is answered, from either end, and the next one is relayed", async () => {
  const { child, send, next } = shared;
  child.stdin.write('{"method":"tools/call","params":{"name":"free","arguments":{"id":2,"text":"');
  child.stdin.write(Buffer.alloc(2 ** 28, "x"));
  send('"}},"jsonrpc":"2.0","id":1}');
  const { id, result } = await next();
  expect([id, textOf(result)]).toEqual([1, expect.stringMatching(/limit of 256 MiB.*will always be refused/)]);
  send(request(2, "resources/read", '{"hugeReplyTo":2}'), request(3, "ping"));
  expect(await next()).toMatchObject({ id: 2, error: { message: expect.stringContaining("limit of 256 MiB") } });
  expect((await next()).id).toBe(3);
  expect(got()).toHaveLength(2);
});

describe("null for a field that is not set", () => {
  test("the official server answers, though it would ignore params: null", async () => {
    const { send, next } = start(REAL);
    send(INITIALIZE, INITIALIZED.replace("}", ',"params":null}'), request(1, "tools/list", "null"));
    expect([await next(), await next()]).toMatchObject([{ id: 0 }, { id: 1, result: { tools: expect.any(Array) } }]);
    send(toolCall(2, "call", "null"));
    // The gate passes it, and the complaint is the server's own.
    expect((await next()).error.message).toContain("expected record");
  });

  test("the official client gets replies that it would ignore", async () => {
    const { client, call } = await officialClient(launch(SCRIPTED));
    onTestFinished(() => client.close());
    const say = (id, fields) => ({ say: `{"jsonrpc":"2.0","id":${id},${fields}}\n` });
    expect(textOf(await call("call", say(1, '"result":{"content":[{"type":"text","text":"yes"}]},"error":null')))).toBe(
      "yes",
    );
    await expect(call("free", say(2, '"result":null,"error":{"code":1,"message":"its own"}'))).rejects.toThrow(
      "its own",
    );
  });

  test("nothing else in the message changes", async () => {
    const { send, nextLine } = shared;
    send(`{"params" : null, "id":${BIG}, "x":null,"method":"ping"}`);
    await nextLine();
    send(toolCall(1, "call", saying(`{"id":1, "error": null, "result":{"n":${BIG},"error":null}}\n`)));
    expect(await nextLine()).toBe(`{"id":1, "result":{"n":${BIG},"error":null}}`);
    expect(got()[0]).toBe(`{ "id":${BIG}, "x":null,"method":"ping"}`);
  });
});

describe("batches", () => {
  test("each call is judged, and the replies come as one batch, from a server that reads none", async () => {
    const { send, next } = start(REAL);
    send(INITIALIZE);
    await next();
    const batch = [INITIALIZED, toolCall(1, "call"), toolCall(2, "call", '{"score":0}'), request(3, "ping"), "4"];
    send(`[${batch.join(", ")}]`);
    expect(await next()).toMatchObject([
      { id: 1, result: { content: [{ text: "call ran" }] } },
      { id: 2, result: { isError: true } },
      { id: 3, result: {} },
      { id: null, error: { code: -32600 } },
    ]);
    send(`[${toolCall(1, "call")},${request(2, "ping", '{"a":NaN}')}]`);
    expect((await next()).map(({ id, error }) => [id, error.code])).toEqual([
      [1, -32700],
      [2, -32700],
    ]);
    expect(got().map(JSON.parse)).toEqual([{ name: "call", args: {} }]);
  });

  test("a server's batch of replies is sorted out, and a cancelled request holds nothing up", async () => {
    const { send, nextLine } = shared;
    const [first, second] = [1, 2].map((id) => `{"id":${id}, "jsonrpc":"2.0","result":{"n":${BIG}}}`);
    send(request(1, "wait", saying("")));
    send(`[${toolCall(2, "call", saying(`[${second}, ${first}]\n`))},${request(3, "wait", saying(""))}]`);
    expect(await nextLine()).toBe(first);
    send('[{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":3}}]');
    expect(await nextLine()).toBe(`[${second}]`);
  });
});

describe("the end of a connection", () => {
  test("when the server dies, each request is told whether it may have run", async () => {
    const gate = await brokenGate(() => {});
    onTestFinished(gate.stop);
    const { send, next, ended } = start(SCRIPTED, ["--url", gate.url]);
    send(
      toolCall(1, "call"),
      request(2, "a/b", JSON.stringify({ say: '{"jsonrpc":"2.0","id":2,"result":{', die: true })),
    );
    expect([await next(), await next()]).toMatchObject([
      { id: 1, error: { message: expect.stringMatching(/has ended. The request was not carried out/) } },
      { id: 2, error: { message: expect.stringMatching(/has ended. The request may have been carried out/) } },
    ]);
    expect((await ended)[0]).toBe(1);
  });

  test.skipIf(process.platform === "win32")("a server that stops reading leaves no request waiting", async () => {
    const { send, next, ended } = start(["sh", "-c", `exec <&-; echo '${INITIALIZED}'; sleep 60`]);
    await next();
    send(request(1, "ping"));
    expect(await next()).toMatchObject({ id: 1, error: { message: expect.stringContaining("has ended") } });
    expect((await ended)[0]).toBe(1);
  });

  test("requests that were sent just before input ended get their replies", async () => {
    const { child, next, ended } = start(REAL);
    child.stdin.end([INITIALIZE, INITIALIZED, toolCall(1, "call"), toolCall(2, "call", '{"score":0}')].join("\n"));
    const replies = [await next(), await next(), await next()].sort((a, b) => a.id - b.id);
    expect([textOf(replies[1].result), refusalOf(replies[2].result).why]).toEqual(["call ran", "blocked"]);
    expect((await ended)[0]).toBe(0);
  });

  describe.skipIf(process.platform === "win32").concurrent("a server that ignores the end of input and SIGTERM", () => {
    // It has a port of its own, since a zombie that nobody reaps still has a process id.
    const STUBBORN = `
      process.on("SIGTERM", () => {});
      const server = require("node:http").createServer((_, response) => response.end()).listen(0, "127.0.0.1", () => {
        require("node:fs").writeFileSync(process.argv[1], String(server.address().port));
        import(${JSON.stringify(REAL[1])});
      });
      setTimeout(process.exit, 60_000);`;
    const direct = [process.execPath, "-e", STUBBORN];
    const wrapped = ["sh", "-c", '"$@"; true', "sh", ...direct];
    function stubborn(command) {
      const file = `port-${crypto.randomUUID()}`;
      worker.project.write(file, "0");
      const isUp = () =>
        fetch(`http://127.0.0.1:${worker.project.read(file)}`).then(
          () => true,
          () => false,
        );
      return { proxy: launch([...command, join(worker.project.dir, file)]), isUp };
    }

    test.for([
      ["input ends", direct, ({ stdin }) => stdin.end()],
      ["input ends, behind a shell", wrapped, ({ stdin }) => stdin.end()],
      ["the proxy gets SIGTERM, behind a shell", wrapped, (child) => child.kill()],
      ["the client stops reading", wrapped, ({ stdin, stdout }) => stdout.destroy() && stdin.write(`${INITIALIZE}\n`)],
    ])("is ended when %s", async ([, server, leave], context) => {
      const { proxy, isUp } = stubborn(server);
      const { child, ended } = rawProxy(proxy, context);
      await eventually(isUp);
      leave(child);
      expect((await ended)[0]).toBe(0);
      expect(await isUp()).toBe(false);
    });

    test("is ended before the official client kills the proxy", async () => {
      const { proxy, isUp } = stubborn(wrapped);
      const { client } = await officialClient(proxy);
      expect(await isUp()).toBe(true);
      await client.close();
      expect(await isUp()).toBe(false);
    });
  });
});
