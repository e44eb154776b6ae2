import { once } from "node:events";
import { createServer } from "node:http";
import { expect, onTestFinished, test, vi } from "vitest";
import { RemoteLedger } from "../../cli/ledger/remote.ts";

test("a command that starts while the worker restarts waits for it", async () => {
  vi.stubEnv("MARGINGATE_KEY", "a-key");
  const server = createServer((_, reply) => reply.setHeader("content-type", "application/json").end('{"shards":[]}'));
  onTestFinished(() => server.close());
  await once(server.listen(0, "127.0.0.1"), "listening");
  const { port } = server.address();
  await once(server.close(), "close");

  const shards = new RemoteLedger("tank", { url: `http://127.0.0.1:${port}` }).shards();
  setTimeout(() => server.listen(port, "127.0.0.1"), 800);
  expect(await shards).toEqual([]);
});
