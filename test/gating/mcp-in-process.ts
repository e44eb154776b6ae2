import { Client, InMemoryTransport } from "@modelcontextprotocol/client";
import { vi } from "vitest";
import { send } from "../../hosts/hook/send.ts";
import { Message } from "../../hosts/mcp/messages.ts";
import { GatingProxy } from "../../hosts/mcp/proxy.ts";
import { DEFAULT_TIMEOUT_S, readSettings } from "../../hosts/settings.ts";
import { plant } from "./plant.js";

const written = (message) => new Message(Buffer.from(JSON.stringify(message)));

/** The official client, the proxy and a real server, without the two processes that each connection would start. */
export async function connectInProcess(flags, key) {
  vi.stubEnv("MARGINGATE_KEY", key);
  const settings = await readSettings({ timeout: DEFAULT_TIMEOUT_S, ...flags }, { fetch: send });
  const [atClient, toClient] = InMemoryTransport.createLinkedPair();
  const [atServer, toServer] = InMemoryTransport.createLinkedPair();
  const proxy = new GatingProxy(
    { toClient: (message) => toClient.send(message.parse()), toServer: (message) => toServer.send(message.parse()) },
    settings,
  );
  toClient.onmessage = (message) => proxy.fromClient(written(message));
  toServer.onmessage = (message) => proxy.fromServer(written(message));
  await plant(() => {}).connect(atServer);
  const client = new Client({ name: "test", version: "1" }, { versionNegotiation: { mode: "legacy" } });
  await client.connect(atClient);
  return { client, call: (name, args) => client.callTool({ name, arguments: args }) };
}
