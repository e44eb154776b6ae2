import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { messageOf } from "../../core/errors.ts";
import type { CommandLine } from "../gating/routes-file.ts";
import type { Settings } from "../gating/settings.ts";
import { GatingProxy, report } from "./proxy.ts";

/** Far above the SDK's default, so that the proxy is not what refuses a large resource. */
const maxBufferSize = 256 * 1024 * 1024;

/** Starts the server, and stands in for it on standard input and output until either end leaves. */
export async function serve([command, ...args]: CommandLine, settings: Settings): Promise<void> {
  const server = new StdioClientTransport({ command, args, env: settings.env, maxBufferSize });
  const client = new StdioServerTransport(process.stdin, process.stdout, { maxBufferSize });
  const proxy = new GatingProxy(client, server, settings);
  const ended = new Promise<"server" | "client">((resolve) => {
    server.onclose = () => resolve("server");
    client.onclose = () => resolve("client");
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => resolve("client"));
  });

  await server.start().catch((error) => {
    throw new Error(`the MCP server could not be started: ${messageOf(error)}`);
  });
  server.onerror = report;
  client.onerror = report;
  await client.start();

  const first = await ended;
  proxy.dropHeldCalls();
  await Promise.all([client.close(), server.close()]);
  if (first === "server") throw new Error(`the MCP server (${command}) has ended`);
}
