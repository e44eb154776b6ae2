import { McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

/** An MCP server whose one tool answers with as many rows as it is asked for. */
serveStdio(() => {
  const server = new McpServer({ name: "echo", version: "1" });
  server.registerTool("query", { inputSchema: z.looseObject({ rows: z.int() }) }, ({ rows }) => ({
    content: Array.from({ length: rows }, (_, row) => ({ type: "text" as const, text: `row ${row} `.padEnd(70, "x") })),
  }));
  return server;
});
