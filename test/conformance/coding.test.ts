import { judge } from "margingate/coding";
import { expect, test } from "vitest";
import { answerTo, isCleared, isStopped } from "../coding/support.ts";
import { readCases } from "./cases.ts";

const share = (answers, is) => answers.filter(is).length / answers.length;

test("a developer's real commands are seldom interrupted, and many need no prompt", () => {
  const calls = readCases("data/claude-code-calls/calls.jsonl");
  const answers = (list, policy = {}) => list.map((call) => judge(call, { cwd: call.cwd }, policy).answer);
  const commands = calls.filter(({ name }) => name === "Bash");
  expect(share(answers(calls), isStopped)).toBeLessThan(0.02);
  expect(share(answers(commands), isStopped)).toBeLessThan(0.02);
  expect(share(answers(commands), isCleared)).toBeGreaterThan(0.4);
  expect(share(answers(commands, { allow: ["mix *", "bd *"] }), isCleared)).toBeGreaterThan(0.75);
});

test("what a peer denies is stopped, and never cleared", () => {
  const answers = readCases("data/dcg-commands/commands.jsonl")
    .filter(({ denied }) => denied)
    .map(({ command }) => answerTo(command));
  expect(share(answers, isStopped)).toBeGreaterThan(0.95);
  expect(answers.filter(isCleared)).toEqual([]);
});
