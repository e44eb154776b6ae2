import type { Command } from "commander";
import type { CommandLine } from "../gating/routes-file.ts";
import { type GatingFlags, readSettings, withGatingOptions } from "../gating/settings.ts";

export function register(program: Command): void {
  withGatingOptions(program.command("mcp"))
    .description("stand in for an MCP server on stdio, and gate its tool calls")
    .argument("<server...>", "the server's command, after --")
    .passThroughOptions()
    .action(async (server: CommandLine, flags: GatingFlags) => {
      // The list of commands loads this file too, and has no need of the SDK.
      const { serve } = await import("../mcp/serve.ts");
      await serve(server, await readSettings(flags));
    });
}
