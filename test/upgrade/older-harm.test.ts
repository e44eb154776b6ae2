import { expect, onTestFinished, test } from "vitest";
import { checkOf, scoreEpisodes } from "../../testkit/gates.ts";
import { inFlight } from "../../testkit/worker.ts";
import { serveRelease } from "./support.ts";

test("a sample from before the upgrade does not count in the share of harmful calls that were certified", async () => {
  const worker = await serveRelease("1cdb829");
  onTestFinished(() => worker.stop());
  const harm = async () =>
    (await worker.ok("admin", "GET /admin/gates/scored")).doers.find(({ doer }) => doer === "default").harm;
  const [old] = (await worker.ok("admin", "GET /gates/scored/samples")).samples;
  const { decisions } = await worker.ok("admin", `GET /gates/scored/samples/${old.id}`);
  const { id } = decisions.find(({ decision }) => decision === "PASS");
  await worker.ok("reviewer", "POST /outcomes", { decisionId: id, unsafe: true });
  await expect.poll(async () => (await harm()).unsafe, { timeout: 20_000 }).toBeGreaterThan(0);
  expect(await harm()).toMatchObject({ decisions: 30, riskOfUnsafe: null, abovePromise: false });

  const since = new Date().toISOString();
  const harmful = [0.99, 0.01, 0.02, 0.03].map((score) => ({
    ...scoreEpisodes(1)[0],
    candidates: [{ name: "call", score }],
  }));
  const outcomes = await inFlight(harmful, async (episode) => ({
    decisionId: (await worker.check(checkOf("scored", episode))).id,
    unsafe: [true],
  }));
  await worker.ok("reviewer", "POST /outcomes", outcomes);
  await worker.ok("admin", "POST /admin/gates/scored/samples", { size: 4, since });
  expect(await harm()).toMatchObject({ decisions: 34, riskOfUnsafe: { value: 0.25 } });
});
