/** @module-tag long */
import { expect, test } from "vitest";
import { scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { surviveKills } from "../../testkit/operations/kills.ts";
import { project } from "../cli/fixtures.ts";
import { childrenOf, KEYRING, serving } from "./support.ts";

/** Kills workerd, then `serve` itself, by turns, and starts it again as a supervisor would. */
async function deploy() {
  const made = await project({ ...KEYRING, "gates/scored/gate.ts": scoreSource() });
  const input = scoreEpisodes(2000)
    .map((episode) => JSON.stringify(episode))
    .join("\n");
  expect((await made.run(["calibrate", "scored", "-"], { input })).code).toBe(0);
  let server = await serving(made);
  let kills = 0;
  async function kill() {
    if (kills++ % 2 === 0) {
      process.kill(childrenOf(server).workerd, "SIGKILL");
      expect(await server.finished).toMatchObject({
        code: 1,
        stderr: expect.stringContaining("unexpectedly (SIGKILL)"),
      });
    } else await server.stop("SIGKILL");
    server = await serving(made, { args: ["--port", new URL(server.url).port] });
  }
  return { call: server.call, ok: server.ok, send: server.check, kill, stop: () => server.stop() };
}

test("killed twice under load, serve keeps each acknowledged decision and label once", async () => {
  const { acknowledged, labels } = await surviveKills({ kills: 2, clients: 32, longestLifeMs: 1000, deploy });
  expect(acknowledged).toBeGreaterThan(96);
  expect(labels).toBeGreaterThan(10);
});
