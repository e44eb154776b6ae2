import assert from "node:assert/strict";
import { scoreCheck } from "../gates.ts";
import { eventually } from "../worker.ts";
import { post } from "./flood.ts";

const MIB = 2 ** 20;

const withContext = (text) => `${JSON.stringify(scoreCheck(0.9)).slice(0, -1)},"context":${text}}`;
const blob = (bytes) => withContext(`"${"x".repeat(bytes)}"`);

/** What is sent, with which key, and the code and words of its refusal. */
export const REFUSALS = [
  { name: "over 1 MiB", key: "agent", body: () => blob(MIB), code: "BodyTooLarge", says: /1 MiB/ },
  { name: "over 8 MiB", body: () => blob(8 * MIB), code: "BodyTooLarge", says: /8 MiB/ },
  {
    name: "over 8 MiB, of no stated length",
    chunked: true,
    body: () => blob(8 * MIB),
    code: "BodyTooLarge",
    says: /8 MiB/,
  },
  {
    name: "65 deep",
    body: () => withContext(`${"[".repeat(64)}${"]".repeat(64)}`),
    code: "LimitExceeded",
    says: /64 deep/,
  },
  { name: "8 MB of opening brackets", body: () => "[".repeat(8e6), code: "LimitExceeded", says: /64 deep/ },
  {
    name: "2 million objects",
    body: () => withContext(`[${"{},".repeat(2e6)}{}]`),
    code: "LimitExceeded",
    says: /objects and arrays/,
  },
  {
    name: "400,000 candidates",
    body: () => JSON.stringify({ ...scoreCheck(0.9), candidates: new Array(4e5).fill({ name: 0 }) }),
    code: "LimitExceeded",
    says: /64/,
  },
  {
    name: "4 million candidates that are numbers",
    body: () => JSON.stringify({ ...scoreCheck(0.9), candidates: new Array(4e6).fill(0) }),
    code: "LimitExceeded",
    says: /64/,
  },
];

export async function expectRefusal(worker, { key = "harness", chunked = false, code, says }, text) {
  // With several large bodies at once, some are first told to come back.
  const problem = await eventually(async () => {
    const { headers, body } = await post(worker, key, text, { chunked });
    return !headers["retry-after"] && body;
  }, 60_000);
  assert.equal(problem.code, code, problem.detail);
  assert.match(problem.detail, says);
}
