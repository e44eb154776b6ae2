import { expect, test } from "vitest";
import { DriftMonitor, freshMonitorState } from "../../worker/objects/gate/drift-monitor.ts";

const db = { run() {} };
const SPEC = { key: "a/default", grouped: true, test: { cuts: [] } };

test.each([null, { cause: "outcomes" }])("counts of tasks are not added to counts of calls (latch: %o)", (latched) => {
  const monitor = new DriftMonitor(db, SPEC, { ...freshMonitorState(null), latched, trials: 75, hits: 9 });
  expect(monitor.under(SPEC).state).toMatchObject({ latched, trials: 75, hits: 9 });
  expect(monitor.under({ ...SPEC, grouped: false }).state).toMatchObject({ latched, trials: 0, hits: 0 });
});
