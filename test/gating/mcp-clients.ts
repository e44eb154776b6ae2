import { spawn } from "node:child_process";
import { once } from "node:events";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { onTestFinished } from "vitest";

export const textOf = (result) => result.content[0].text;
export const refusalOf = (result) => result.isError && result._meta["margingate/refusal"];

/** Ids and params are text, so that a test can write what JSON.stringify cannot. */
export const request = (id, method, params = "{}") =>
  `{"jsonrpc":"2.0","id":${id},"method":"${method}","params":${params}}`;
export const toolCall = (id, name, args = "{}") => request(id, "tools/call", `{"name":"${name}","arguments":${args}}`);
export const INITIALIZE = request(
  0,
  "initialize",
  '{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"raw","version":"1"}}',
);
export const INITIALIZED = '{"jsonrpc":"2.0","method":"notifications/initialized"}';

export async function officialClient(launch, mode = "legacy") {
  const client = new Client(
    { name: "test", version: "1" },
    { capabilities: { elicitation: {} }, versionNegotiation: { mode } },
  );
  client.setRequestHandler("elicitation/create", () => ({ action: "accept", content: { word: "yes" } }));
  await client.connect(new StdioClientTransport({ ...launch, stderr: "ignore" }));
  return { client, call: (name, args = {}, options = {}) => client.callTool({ name, arguments: args }, options) };
}

async function* linesOf(stream) {
  let rest = "";
  for await (const chunk of stream.setEncoding("latin1")) {
    const lines = (rest + chunk).split("\n");
    rest = lines.pop();
    yield* lines;
  }
}

/**
 * A client that writes its own lines. Text is Latin-1 both ways: one character is one byte.
 * A concurrent test passes its context.
 */
export function rawProxy({ command, args, env }, context = { onTestFinished }) {
  const child = spawn(command, args, { env });
  context.onTestFinished(() => void child.kill());
  const lines = linesOf(child.stdout);
  const nextLine = async () => (await lines.next()).value;
  return {
    child,
    ended: Promise.all([once(child, "exit"), child.stderr.toArray()]).then(([[code], text]) => [code, text.join("")]),
    send: (...sent) => child.stdin.write(`${sent.join("\n")}\n`, "latin1"),
    nextLine,
    next: async () => JSON.parse(await nextLine()),
  };
}
