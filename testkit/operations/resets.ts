import assert from "node:assert/strict";
import { seededRandom } from "../../core/index.ts";
import { scoreCheck } from "../gates.ts";
import { eventually } from "../worker.ts";
import { verifiedLedger } from "./rig.ts";

const CLIENTS = 16;

/**
 * While clients check, resets the shard in the middle of a write, and `objects` (a name for each binding) with it.
 * Every call must be answered, and recorded once.
 */
export async function surviveResets(worker, gate, { resets, objects = {} }) {
  const random = seededRandom(resets);
  const answers = [];
  let over = false;
  async function client(_, number) {
    for (let sent = 0; !over; sent++) {
      answers.push(await worker.send(scoreCheck(random(), { gate, group: `reset-${number}-${sent}` })));
    }
  }
  const counts = await worker.metering(async () => {
    const working = Promise.all(Array.from({ length: CLIENTS }, client));
    try {
      for (let reset = 0; reset <= resets; reset++) {
        const before = answers.length;
        await eventually(() => answers.length > before + 3 * CLIENTS);
        if (reset === resets) break;
        await worker.rig({ faults: { LEDGER: { how: "resetInWrite" } } });
        await Promise.all(Object.entries(objects).map((at) => worker.inObject(...at, "abort")));
        await eventually(async () => !(await worker.rig()).faults.LEDGER);
      }
    } finally {
      over = true;
      await working;
    }
  });
  const refused = answers.filter(({ reasonCode }) => reasonCode === "STORAGE_UNAVAILABLE");
  assert.deepEqual(
    refused.map(({ evaluation }) => evaluation.error),
    [],
  );
  const recorded = (await verifiedLedger(worker, gate)).filter(({ group }) => group?.startsWith("reset-"));
  assert.deepEqual(recorded.map(({ id }) => id).sort(), answers.map(({ id }) => id).sort());
  const passes = answers.filter(({ decision }) => decision === "PASS").length;
  return { checks: answers.length, passes, interrupted: counts.interrupted ?? 0 };
}
