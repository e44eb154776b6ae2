import { BaseSequencer } from "vitest/node";

/**
 * The files that take longest, mostly in waiting. With no earlier timings, Vitest orders files by size, and would end
 * on one of these with a core idle.
 */
const SLOW = new RegExp(
  `/test/(${[
    "browser/.*|long/.*|serve/.*|scenarios/typescript|upgrade/upgrade|calls/late-passes|teams/jurisdiction",
    "operations/(faults|write-after|leases|signals|resets|busy-sessions|late-writes|regions|durability|memory)",
    "worker/(spine|webhooks)|cli/(dev|demo)|conformance/tennessee-eastman",
  ].join("|")})\\.test\\.ts$`,
);

export class SlowFirst extends BaseSequencer {
  override async sort(files) {
    const sorted = await super.sort(files);
    const slow = sorted.filter(({ moduleId }) => SLOW.test(moduleId));
    const rest = sorted.filter((file) => !slow.includes(file));
    // If they all ran at once, both cores would wait with them.
    return [...slow.flatMap((file) => [file, ...rest.splice(0, 3)]), ...rest];
  }
}
