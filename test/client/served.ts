import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, beforeAll } from "vitest";
import { deployProject } from "../../testkit/worker.ts";
import { episodes, source } from "./tank.ts";

/** For one test file: the tank gate in the real worker, and at `downUrl` a server that drops every connection. */
export function serveTank(files = {}) {
  const down = createServer(({ socket }) => socket.destroy());
  const served = {
    answer: (id, act) => served.ok("reviewer", `POST /approvals/${id}/${act}`, {}),
    approval: (id) => served.ok("reviewer", `GET /approvals/${id}`),
  };
  beforeAll(async () => {
    await once(down.listen(0, "127.0.0.1"), "listening");
    const worker = await deployProject({ "gates/tank/gate.ts": source, ...files }, { episodes: { tank: episodes() } });
    Object.assign(served, worker, { downUrl: `http://127.0.0.1:${down.address().port}` });
  });
  afterAll(async () => {
    down.close();
    await served.stop();
  });
  return served;
}

export const fillCall = (litres) => ({ id: `call-${crypto.randomUUID()}`, args: { litres } });
