import type { Command } from "commander";
import { readEndpoint, secretsOf } from "../../hosts/mcp/endpoint.ts";
import type { CommandLine } from "../../hosts/routes-file.ts";
import { checkGatingFlags, type GatingFlags, readSettings, withGatingOptions } from "../../hosts/settings.ts";
import { repeated } from "../options.ts";

interface McpFlags extends GatingFlags {
  upstream?: string;
  upstreamHeader?: string[];
}

export function register(program: Command): void {
  withGatingOptions(program.command("mcp"))
    .description("stand in for an MCP server on stdio, and gate its tool calls")
    .argument("[server...]", "the server's command, after --")
    .option("--upstream <url>", "a Streamable HTTP server, in place of a command")
    .option(
      "--upstream-header <name: value>",
      "for that server (repeatable; or one a line in MARGINGATE_UPSTREAM_HEADERS)",
      repeated,
    )
    .passThroughOptions()
    .action(async (server: string[], { upstream, upstreamHeader, ...flags }: McpFlags, command: Command) => {
      checkGatingFlags(command, flags);
      if (server.length > 0 === (upstream !== undefined)) {
        command.error("error: give either the server's command, after --, or --upstream URL");
      }
      if (upstreamHeader && upstream === undefined) command.error("error: --upstream-header needs --upstream");
      const endpoint = upstream === undefined ? undefined : readEndpoint(upstream, upstreamHeader);
      const settings = await readSettings(flags, { secrets: endpoint && secretsOf(endpoint) });
      // The list of commands loads this file too, and has no need of the proxy.
      const { serve } = await import("../../hosts/mcp/serve.ts");
      await serve(endpoint ?? (server as CommandLine), settings);
    });
}
