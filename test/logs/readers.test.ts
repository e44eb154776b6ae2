import { describe, expect, test } from "vitest";
import { readLogs } from "../../cli/logs/read.ts";
import { lastMessages, TRANSCRIPT_BYTES } from "../../client/transcript.ts";
import { calling, jsonLines, toolCall, user } from "./support.ts";

async function read(format, content, narrowing = {}) {
  const text = typeof content === "string" ? content : jsonLines(content);
  const found = { calls: [], problems: [], passedOver: 0, sent: 0 };
  const chunks = (async function* () {
    yield text;
  })();
  for await (const item of readLogs([{ name: "log", head: text, chunks }], format, narrowing)) {
    if (item === "passed over") found.passedOver++;
    else if ("problem" in item) found.problems.push(`${item.place}: ${item.problem}`);
    else {
      found.sent += JSON.stringify(item.messages).length;
      for (const { id, at, after, check } of item.calls) {
        const transcript = () => lastMessages(item.messages, TRANSCRIPT_BYTES, after);
        found.calls.push({ id, at, ...check, ...check.candidates[0], transcript });
      }
    }
  }
  return found;
}

const ids = ({ calls }) => calls.map(({ id }) => id);

describe("messages", () => {
  const chat = { id: 7, messages: [user("Pay twice"), calling("c", "pay", { n: 1 }), calling("c", "pay", { n: 1 })] };

  test("calls that share an id and arguments are separate, also within a message", async () => {
    const twice = { role: "assistant", tool_calls: [toolCall("c", "pay", { n: 1 }), toolCall("c", "pay", { n: 1 })] };
    const found = await read("openai", [{ ...chat, messages: [...chat.messages, twice] }]);
    expect(found.calls.map(({ group, callId, turn }) => [group, callId, turn].join())).toEqual([
      "7,c,1",
      "7,c,2",
      "7,c,3.0",
      "7,c,3.1",
    ]);
    expect(new Set(ids(found)).size).toBe(4);
    expect(found.calls.map(({ transcript }) => transcript().length)).toEqual([1, 2, 3, 3]);
  });

  test("a call keeps its name in any layout of the file, and has another for another doer", async () => {
    const expected = ids(await read("openai", [chat]));
    for (const text of [JSON.stringify(chat, null, 2), JSON.stringify([chat]), JSON.stringify([chat], null, 1)])
      expect(ids(await read("openai", text))).toEqual(expected);
    expect(ids(await read("openai", [chat], { doer: "other" }))).not.toContain(expected[0]);
  });

  test("the order of an argument's members makes no other call", async () => {
    const named = async (args) => ids(await read("openai", [{ id: "a", messages: [calling("c", "pay", args)] }]));
    expect(await named({ a: 1, b: 2 })).toEqual(await named({ b: 2, a: 1 }));
  });

  test("with no id, requests that repeat a conversation name its calls alike, and other conversations do not", async () => {
    const other = [user("Pay once"), chat.messages[1]];
    const found = await read("openai", [chat.messages.slice(0, 2), chat.messages, other]);
    expect([found.calls.length, new Set(ids(found)).size, new Set(found.calls.map(({ group }) => group)).size]).toEqual(
      [4, 3, 2],
    );
  });

  test("a log of requests has each call once, whatever their ids and instructions, and the last one's reply too", async () => {
    const turns = [0, 1, 2].map((n) => [
      calling(`call_${"x".repeat(20)}${n}`, "pay", { n }),
      { role: "tool", content: "paid" },
    ]);
    const requests = turns.map(([reply], n) => ({
      id: `chatcmpl-${n}`,
      request: {
        messages: [{ role: "system", content: `It is ${n} o'clock.` }, user("Pay"), ...turns.slice(0, n).flat()],
      },
      response: { choices: [{ message: reply }] },
    }));
    const found = await read("openai", requests);
    expect([new Set(ids(found)).size, new Set(found.calls.map(({ group }) => group)).size]).toEqual([3, 1]);
  });

  test.each([
    (message) => message,
    (message) => ({ message }),
    (message) => JSON.stringify({ body: { choices: [{ message }] } }),
  ])("a reply is read in another wrapping (%#), and its call is known in a trimmed history", async (wrap) => {
    const [first, second] = [calling("aB3dE5gH7", "pay", '{"n": 1}'), calling("zY8xW6vU4", "pay", { n: 2 })];
    const found = await read("openai", [
      { id: "one", request: { messages: [user("Pay")] }, response: wrap(first) },
      { id: "two", request: { messages: [calling("aB3dE5gH7", "pay", { n: 1 })] }, response: wrap(second) },
      { request: { messages: [] }, response: { text: "?" } },
    ]);
    expect([new Set(ids(found)).size, found.problems]).toEqual([2, [expect.stringContaining("line 3: its response")]]);
  });

  test("nightly runs that differ only in their lines' times are separate", async () => {
    const run = (created) => ({ created, messages: [user("Pay"), calling("call_0", "pay", {})] });
    expect(new Set(ids(await read("openai", [run(1796115600), run(1796202000)]))).size).toBe(2);
  });

  test("runs that differ only in their times are separate, and Anthropic's instructions are in the transcript", async () => {
    const run = (timestamp) => ({
      system: "Be careful.",
      messages: [user("Pay"), { ...calling("call_0", "pay", {}), timestamp }],
    });
    const found = await read("anthropic", [run("2026-12-01"), run("2026-12-02")]);
    expect([new Set(ids(found)).size, found.calls[0].turn]).toEqual([2, "1"]);
    expect(found.calls[0].transcript()).toEqual([{ role: "system", content: "Be careful." }, user("Pay")]);
  });

  test.each(["2026-12-01T10:00:00+01:00", "2026-12-01 09:00:00", 1796115600, 1796115600000, "1796115600000000000"])(
    "the time %j is read",
    async (timestamp) => {
      const { calls } = await read("openai", [{ ...chat, timestamp }]);
      expect(calls[0].at).toBe("2026-12-01T09:00:00.000Z");
    },
  );

  test("whatever cannot be read is named, and the rest is read", async () => {
    const lines = jsonLines([
      [
        calling("a", "pay", undefined),
        calling("b", "pay", ""),
        calling("c", "pay", '{"n": 1'),
        calling("d", "pay", {}),
      ],
      [calling("e", "pay", '{"id": 9007199254740993}'), calling("f", undefined, {}), "hello"],
      { turns: [] },
      { messages: [calling("g", "pay", {})], timestamp: "01/12/2026" },
    ]);
    const rounded =
      '[{"role":"assistant","content":[{"type":"tool_use","id":"h","name":"pay","input":{"id":9007199254740993}}]}]';
    const { calls, problems } = await read("openai", `${lines}{"password": hunter2}\n${rounded}`);
    expect(calls.map(({ callId, args }) => [callId, args])).toEqual([["d", {}]]);
    expect(problems).toEqual([
      'log, line 1, message 0: the call a of "pay": its arguments were not recorded',
      'log, line 1, message 1: the call b of "pay": its arguments were not recorded',
      'log, line 1, message 2: the call c of "pay": its arguments are not a JSON object',
      expect.stringMatching(/line 2, message 0: .* cannot hold exactly/),
      "log, line 2, message 1: the call f: it does not name its tool",
      "log, line 2, message 2: expected a message with a role",
      "log, line 3: expected a list of messages, or {id, messages}",
      expect.stringMatching(/line 4, message 0: .* neither ISO 8601/),
      expect.stringMatching(/^log, line 5: not JSON(?!.*hunter2)/),
      expect.stringMatching(/line 6, message 0: .* cannot hold exactly/),
    ]);
  });

  test("--tool narrows it, and a provider's own tools are no calls of ours", async () => {
    const content = ["pay_now", "look"].map((name) => ({ type: "tool_use", id: name, name, input: {} }));
    const search = { type: "server_tool_use", id: "s", name: "pay_search", input: {} };
    const found = await read("anthropic", [[{ role: "assistant", content: [...content, search] }]], {
      tool: ["pay_*"],
    });
    expect([found.calls.map(({ name }) => name), found.passedOver]).toEqual([["pay_now"], 2]);
  });

  test("a long conversation is sent about once, and each call has the end of all that came before it", async () => {
    const messages = Array.from({ length: 1500 }, (_, at) => [
      user(`${at} `.repeat(at % 97 ? 60 : 9000)),
      calling("c", "pay", { at }),
    ]).flat();
    const { calls, sent } = await read("openai", [{ id: "long", messages }]);
    expect(sent).toBeLessThan(2 * JSON.stringify(messages).length);
    for (let at = 0; at < 1500; at += 7)
      expect(calls[at].transcript()).toEqual(lastMessages(messages, TRANSCRIPT_BYTES, 2 * at + 1));
  });
});

test("Claude Code's subagents keep their own transcripts, and a forked session adds only its new calls", async () => {
  const entry = (uuid, type, content, more = {}) => ({
    ...{ type, uuid, sessionId: "s", cwd: "/app", timestamp: "2026-12-01T09:00:00.000Z" },
    ...{ message: { role: type, content }, ...more },
  });
  const bash = (id) => [{ type: "tool_use", id, name: "Bash", input: { command: id } }];
  const side = { isSidechain: true, agentId: "a" };
  const entries = [
    { type: "summary" },
    entry("1", "user", "Tidy up"),
    entry("2", "user", "Search", side),
    entry("3", "assistant", bash("ls"), side),
    entry("4", "assistant", bash("rm"), { cwd: "/app/src" }),
  ];
  const found = await read("claude-code", entries);
  expect(found.calls.map(({ callId, group, metadata, transcript }) => [callId, group, metadata, transcript()])).toEqual(
    [
      ["ls", "s", { cwd: "/app", project: "/app" }, [user("Search")]],
      ["rm", "s", { cwd: "/app/src", project: "/app" }, [user("Tidy up")]],
    ],
  );
  expect(
    ids(
      await read(
        "claude-code",
        entries.map((each) => ({ ...each, sessionId: "fork" })),
      ),
    ),
  ).toEqual(ids(found));
});

test("a tool's span has the prompt before it, and arguments that were not recorded are not taken for none", async () => {
  const span = (spanId, second, attributes) => ({
    ...{ traceId: "t", spanId, name: "span", startTimeUnixNano: `${1796115600 + second}000000000` },
    attributes: Object.entries(attributes).map(([key, value]) => ({
      key,
      value: typeof value === "string" ? { stringValue: value } : value,
    })),
  });
  const tool = { "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "pay" };
  const prompt = (text) => ({
    "gen_ai.input.messages": JSON.stringify([user(text)]),
    "gen_ai.conversation.id": "talk",
  });
  const spans = [
    span("later", 9, prompt("Thanks")),
    span("a", 1, {
      ...tool,
      "gen_ai.tool.call.arguments": { kvlistValue: { values: [{ key: "n", value: { intValue: "5" } }] } },
    }),
    span("b", 2, tool),
    span("c", 3, { ...tool, "gcp.vertex.agent.tool_call_args": "{}", "gcp.vertex.agent.tool_response": "{}" }),
    span("d", 4, { ...tool, "gen_ai.tool.call.arguments": "{}", "gen_ai.tool.call.id": "call" }),
    span("first", 0, prompt("Pay")),
  ];
  const { calls, problems } = await read("otlp", [
    { resourceSpans: [{ scopeSpans: [{ spans }] }] },
    { resourceLogs: [] },
  ]);
  expect(calls.map(({ callId, group, args, at, transcript }) => [callId, group, args, at, transcript()])).toEqual([
    ["a", "talk", { n: 5 }, "2026-12-01T09:00:01.000Z", [user("Pay")]],
    ["call", "talk", {}, "2026-12-01T09:00:04.000Z", [user("Pay")]],
  ]);
  expect(problems).toEqual([
    "log, line 2: expected OTLP's JSON, with resourceSpans or batches",
    ...["b", "c"].map((id) => `log, line 1, span ${id}: the call ${id} of "pay": its arguments were not recorded`),
  ]);
});

test("spans that come later name a call's conversation and show that a server recorded it too", async () => {
  const line = (spanId, parentSpanId, attributes) => {
    const listed = Object.entries(attributes).map(([key, stringValue]) => ({ key, value: { stringValue } }));
    return {
      resourceSpans: [{ scopeSpans: [{ spans: [{ traceId: "t", spanId, parentSpanId, attributes: listed }] }] }],
    };
  };
  const tool = (args) => ({
    "openinference.span.kind": "TOOL",
    "tool.name": "pay",
    "input.value": JSON.stringify(args),
  });
  const { calls, problems } = await read("otlp", [
    line("server", "http", tool({ n: 1 })),
    line("http", "client", {}),
    line("inner", "client", { ...tool({ kwargs: { n: 2 } }), "session.id": "own" }),
    line("client", "root", tool({ args: [], sanitize_inputs_outputs: true, kwargs: { n: 1 } })),
    line("unnamed", "root", tool({ args: [1], kwargs: {} })),
    line("root", "", { "session.id": "talk" }),
  ]);
  expect([calls, problems]).toMatchObject([
    [
      { callId: "inner", group: "own", args: { n: 2 } },
      { callId: "client", group: "talk" },
    ],
    [expect.stringContaining("without their names")],
  ]);
  expect(calls[1].args).toEqual({ n: 1 });
});
