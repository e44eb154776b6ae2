import { expect, test } from "vitest";
import { ownApproval } from "../../core/calls/matching.ts";

const CALL = { key: "k", doer: "d", callId: "call_0", contextDigest: "c", digests: { exact: "a", approval: "a" } };
const older = (more = {}) => ({
  ...CALL,
  actionDigest: "a",
  state: "approved",
  used: false,
  mayLackNames: true,
  ...more,
});
const resume = (approvals, names) => ownApproval(approvals, { ...CALL, ...names }, "resumed");

test.each([{ group: "g" }, { turn: "t" }])("an older approval with %o is preferred to one without", (names) => {
  const own = older(names);
  for (const other of [older(), older({ used: true }), older({ state: "denied" })]) {
    for (const approvals of [
      [own, other],
      [other, own],
    ]) {
      expect(resume(approvals, names)).toBe(own);
      expect(resume(approvals, { ...names, contextDigest: "moved on" })).toBe(own);
      expect(resume(approvals, {})).toBe(other);
    }
  }
});

test("a call whose own approval is used or has expired does not take another call's", () => {
  for (const own of [older({ group: "g", used: true }), older({ group: "g", state: "expired" })])
    expect(resume([older(), own], { group: "g" })).toBe(own);
});

test("an older approval that lacks a name is still found", () => {
  const [bare, grouped] = [older(), older({ group: "g" })];
  expect(resume([bare], { group: "g", turn: "t" })).toBe(bare);
  expect(resume([bare, grouped], { group: "g", turn: "t" })).toBe(grouped);
});

test("a person is asked again if one approval has the call's group, and an older one has its context", () => {
  const another = older({ group: "g", contextDigest: "another call's", mayLackNames: false });
  for (const state of ["pending", "denied"])
    expect(resume([another, older({ state })], { group: "g" })).toBe("ambiguous");
});
