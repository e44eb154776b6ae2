import { expect, test } from "vitest";
import { maskSecrets } from "../../core/ledger/secrets.ts";
import { readCases } from "./cases.ts";

test("under 1% of a coding agent's real calls are masked", () => {
  const calls = readCases("data/claude-code-calls/calls.jsonl");
  const masked = calls.filter((call) => maskSecrets(call) !== call);
  console.info(`masked ${masked.length} of ${calls.length} calls`);
  expect(masked.length / calls.length).toBeLessThan(0.01);
});
