import { BaseSequencer } from "vitest/node";

/** Short files that run long. With no earlier timings, Vitest goes by size, and would end on one of these with a core idle. */
const SLOW = [
  ...["demo", "promise", "durability", "regions", "score-streams", "real-data", "many-values", "tennessee-eastman"],
  ...["scenarios/typescript", "jurisdiction", "serve/stop", "webhooks", "leases"],
];

export class SlowFirst extends BaseSequencer {
  override async sort(files) {
    const isSlow = ({ moduleId }) => Number(SLOW.some((name) => moduleId.endsWith(`/${name}.test.ts`)));
    return (await super.sort(files)).sort((a, b) => isSlow(b) - isSlow(a));
  }
}
