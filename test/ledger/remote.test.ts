import { once } from "node:events";
import { createServer } from "node:http";
import { gzipSync } from "node:zlib";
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

test("a reply that a proxy has compressed is read, and one that is cut short is not", async () => {
  const whole = gzipSync(JSON.stringify({ id: "drawn" }));
  const bodies = [whole, whole.subarray(0, -4)];
  const server = createServer(({ headers }, reply) => {
    const type = { "content-type": "application/json", "content-encoding": headers["accept-encoding"] };
    reply.writeHead(200, type).end(bodies.shift());
  }).listen(0, "127.0.0.1");
  onTestFinished(() => server.close());
  await once(server, "listening");
  const ledger = new RemoteLedger("g", { url: `http://127.0.0.1:${server.address().port}`, header: ["x-key: k"] });
  expect(await ledger.draw({ size: 1 })).toEqual({ id: "drawn" });
  await expect(ledger.draw({ size: 1 })).rejects.toMatchObject({ code: "Unreachable" });
});
