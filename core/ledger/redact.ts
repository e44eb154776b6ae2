import type { Objection } from "../decide/steps.ts";
import type { CheckResponse } from "../decide/types.ts";
import { isRecord } from "../json.ts";
import { REDACTED } from "./entries.ts";

// Paths are kept in lower case, and match names in any.
const WHOLE_FIELDS = new Set([
  "context",
  "candidates",
  "hypotheses",
  "predictions",
  "probepredictions",
  "world",
  "metadata",
]);
const OWN_DATA = [
  ["context"],
  ["metadata"],
  ["candidates", "*", "args"],
  ["hypotheses", "*", "params"],
  ["world", "state"],
  ["world", "inflight", "*", "move"],
];

/** Copies only what lies on the path. A name reaches into every item of a list; `*` is any name or position. */
function hide(value: unknown, path: string[]): unknown {
  const [step, ...rest] = path;
  if (step === undefined) return value === undefined ? value : REDACTED;
  if (Array.isArray(value)) {
    if (step !== "*" && !/^\d+$/.test(step)) return value.map((item) => hide(item, path));
    return value.map((item, position) => (step === "*" || step === String(position) ? hide(item, rest) : item));
  }
  if (!isRecord(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([name, item]) => [
      name,
      step === "*" || step === name.toLowerCase() ? hide(item, rest) : item,
    ]),
  );
}

/** Whatever is hidden, readers expect `metadata` to be an object, and a list of candidates, each with one as `args`. */
function keepingShape(path: string[]): string[][] {
  const [field, position = "*", ...rest] = path;
  if (field === "metadata") return [[field, position, ...rest]];
  if (field !== "candidates") return [path];
  if (position !== "*" && !/^\d+$/.test(position)) return keepingShape([field, "*", position, ...rest]);
  const [member = "*", ...within] = rest;
  if (within.length > 0) return [path];
  const members = member === "*" ? ["name", "args", "score"] : [member];
  return members.map((name) => [field, position, name, ...(name === "args" ? ["*"] : [])]);
}

/**
 * The places in a stored request that a path names. It may start at the request or at `args`, which is `stated`. And
 * it applies wherever the caller's own data lies.
 */
export function placesOf(text: string): { stated: string[] | undefined; bare: string[][] } {
  const path = text
    .toLowerCase()
    .replace(/\[(\*|\d*)\]/g, (_, position) => `.${position || "*"}`)
    .split(".");
  const bare = OWN_DATA.map((root) => [...root, ...path]);
  if (path[0] === "args") return { stated: ["candidates", "*", ...path], bare };
  return { stated: WHOLE_FIELDS.has(path[0] as string) ? path : undefined, bare };
}

export function redactor(paths: readonly string[]): <Request>(request: Request) => Request {
  const anchoredPaths = paths
    .map(placesOf)
    .flatMap(({ stated, bare }) => (stated ? [stated, ...bare] : bare))
    .flatMap(keepingShape);
  return <Request>(request: Request) => anchoredPaths.reduce<unknown>(hide, request) as Request;
}

/** Exceptions, validation messages, previewed moves, stakes and features may quote the very values that are redacted. */
export function withoutQuotes(answer: CheckResponse): CheckResponse {
  const { feedback, evaluation } = answer;
  const plain = (objection: Objection) =>
    objection.reasonCode === "INVALID_ACTION" ? { ...objection, message: REDACTED } : objection;
  const invalid = evaluation.objections.find(({ reasonCode }) => reasonCode === "INVALID_ACTION");
  return {
    ...answer,
    feedback: invalid ? feedback.replace(`(${invalid.message})`, `(${REDACTED})`) : feedback,
    evaluation: {
      ...evaluation,
      objections: evaluation.objections.map(plain),
      candidates: evaluation.candidates.map(({ stake, ...each }) => ({
        ...each,
        objections: each.objections.map(plain),
      })),
      features: evaluation.features?.map(({ name, effect }) => ({ name, effect })),
      hazardGate: evaluation.hazardGate && { ...evaluation.hazardGate, prophecies: [] },
      error: evaluation.error?.split(":", 1)[0],
    },
  };
}
