import { acceptedContent, inputRequired, McpServer } from "@modelcontextprotocol/server";
import { z } from "zod";

const say = (text) => ({ content: [{ type: "text", text }] });

/** A real MCP server. Each tool that runs calls `log`. */
export function plant(log, gauge) {
  const server = new McpServer({ name: "plant", version: "1.2.3" }, { instructions: "Mind the tank." });
  const register = (name, handler) => server.registerTool(name, { inputSchema: z.looseObject({}) }, handler);
  function tool(name, run = () => say(`${name} ran`)) {
    register(name, (args, context) => {
      log(name, args);
      return run(args, context);
    });
  }

  for (const name of ["fill", "scored", "lift", "call", "drop_table", "unlisted"]) tool(name);
  tool("readGauge", () => (gauge ? say(gauge) : { ...say("15"), isError: true }));
  tool("whoami", () => say(JSON.stringify({ env: process.env, argv: process.argv.slice(2) })));
  tool("grow", () => {
    tool("grown");
    return say("grew");
  });
  tool("slow", async (_, { mcpReq }) => {
    const { progressToken } = mcpReq._meta;
    await mcpReq.notify({ method: "notifications/progress", params: { progressToken, progress: 1, total: 2 } });
    await new Promise((resolve) => mcpReq.signal.addEventListener("abort", resolve));
    log("cancelled", {});
    return say("too late");
  });
  register("confirm", (args, { mcpReq }) => {
    const requestedSchema = z.object({ word: z.string() });
    const answer = acceptedContent(mcpReq.inputResponses, "word", requestedSchema);
    if (!answer)
      return inputRequired({ inputRequests: { word: inputRequired.elicit({ message: "?", requestedSchema }) } });
    log("confirm", args);
    return say(answer.word);
  });

  const routed = z.object({
    region: z.string().meta({ "x-mcp-header": "Region" }),
    place: z.object({ floor: z.int().meta({ "x-mcp-header": "Floor" }) }),
  });
  server.registerTool("routed", { inputSchema: routed }, (args) => {
    log("routed", args);
    return say("routed ran");
  });
  tool("poll", async (_, { http }) => {
    http.closeSSE();
    await new Promise((resolve) => setTimeout(resolve, 100));
    return say("polled");
  });

  server.registerResource("manual", "plant://manual", {}, ({ href }) => ({
    contents: [{ uri: href, text: "é".repeat(1_000_000) }],
  }));
  server.registerPrompt("greet", { argsSchema: z.object({ who: z.string() }) }, ({ who }) => ({
    messages: [{ role: "user", content: { type: "text", text: `Hello, ${who}` } }],
  }));
  return server;
}
