import type { Command } from "commander";
import { readEndpoint, secretsOf } from "../../hosts/mcp/endpoint.ts";
import type { CommandLine } from "../../hosts/routes-file.ts";
import { checkGatingFlags, type GatingFlags, readSettings, withGatingOptions } from "../../hosts/settings.ts";
import { repeated } from "../options.ts";

interface McpFlags extends GatingFlags {
  upstream?: string;
  upstreamHeader?: string[];
}

const HELP = `
Example:
  margingate mcp --url https://gate.example.com --gate plant -- node server.js

MARGINGATE_KEY must contain an API key with the scope "check". The key also
needs "evidence" if a route has "evidence" or "session.read".

A call that the client cancels during its check never reaches the server.
Server output that is not a JSON-RPC message goes to standard error.

When the client closes its input, open requests have 5 seconds to finish. The
proxy then stops the server and its process group. If the server exits first,
each open request gets an error, and the proxy exits with 1.

With --upstream, NODE_EXTRA_CA_CERTS adds certificate authorities. From protocol
version 2026-07-28, a tool with an invalid "x-mcp-header" in its schema is
hidden and cannot be called. Standard error gives the reason.`;

export function register(program: Command): void {
  withGatingOptions(program.command("mcp"))
    .description("run a proxy on stdio that checks an MCP server's tool calls with a gate")
    .argument("[server...]", "the server's command, after --")
    .option("--upstream <url>", "the address of a Streamable HTTP server, in place of a command")
    .option(
      "--upstream-header <name: value>",
      "a header to send to the --upstream server (repeatable; or put one on each line of MARGINGATE_UPSTREAM_HEADERS)",
      repeated,
    )
    .addHelpText("after", HELP)
    .passThroughOptions()
    .action(async (server: string[], { upstream, upstreamHeader, ...flags }: McpFlags, command: Command) => {
      checkGatingFlags(command, flags);
      if (server.length > 0 === (upstream !== undefined)) {
        command.error("error: give either the server's command, after --, or --upstream URL");
      }
      if (upstreamHeader && upstream === undefined) command.error("error: --upstream-header needs --upstream");
      const endpoint = upstream === undefined ? undefined : readEndpoint(upstream, upstreamHeader);
      const settings = await readSettings(flags, { secrets: endpoint && secretsOf(endpoint) });
      // Imported late, because `margingate --help` loads this file and does not need the proxy.
      const { serve } = await import("../../hosts/mcp/serve.ts");
      await serve(endpoint ?? (server as CommandLine), settings);
    });
}
