import type { Objection } from "../decide/steps.ts";
import type { CheckResponse } from "../decide/types.ts";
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

/** In a path, this matches any number of steps. */
export const ANY_DEPTH = "**";

/** Copies `value` only if `change` changes one of its members. */
export function mapMembers(value: unknown, change: (member: unknown, name: string) => unknown): unknown {
  if (typeof value !== "object" || value === null || ArrayBuffer.isView(value)) return value;
  const members = Object.entries(value);
  const changed = members.map(([name, member]) => [name, change(member, name)] as const);
  if (changed.every(([, member], at) => Object.is(member, members[at]?.[1]))) return value;
  return Array.isArray(value) ? changed.map(([, member]) => member) : Object.fromEntries(changed);
}

/**
 * A name reaches into every item of a list; `*` is any name or position. `within` guards against a snapshot's cycles.
 */
function hide(value: unknown, path: string[], within: unknown[] = []): unknown {
  const [step, ...rest] = path;
  if (step === undefined) return value === undefined ? value : REDACTED;
  if (typeof value !== "object" || within.includes(value)) return value;
  if (step === ANY_DEPTH) {
    // Items are reached from here, so a name need not look into the list as well.
    const here = Array.isArray(value) && !isPosition(rest[0] as string) ? value : hide(value, rest);
    const inner = [...within, value];
    return mapMembers(here, (member) => hide(member, path, inner));
  }
  if (Array.isArray(value) && !isPosition(step)) return mapMembers(value, (item) => hide(item, path));
  return mapMembers(value, (member, name) =>
    step === "*" || step === name.toLowerCase() ? hide(member, rest) : member,
  );
}

export const isPosition = (step: string) => step === "*" || /^\d+$/.test(step);

/** Narrows a path so that `metadata` and each `args` stay objects, and `candidates` stays a list, as readers expect. */
function keepingShape(path: string[]): string[][] {
  const [field, position = "*", ...rest] = path;
  if (field === "metadata") return [[field, position, ...rest]];
  if (field !== "candidates") return [path];
  if (!isPosition(position)) return keepingShape([field, "*", position, ...rest]);
  const [member = "*", ...within] = rest;
  if (within.length > 0) return [path];
  const members = member === "*" ? ["name", "args", "score"] : [member];
  return members.map((name) => [field, position, name, ...(name === "args" ? ["*"] : [])]);
}

/**
 * The places in a stored request that a path names. `stated` is the path read from the request's root or from `args`.
 * `bare` is the same path at any depth of the caller's own data.
 */
export function placesOf(text: string): { stated: string[] | undefined; bare: string[][] } {
  const path = text
    .toLowerCase()
    .replace(/\[(\*|\d*)\]/g, (_, position) => `.${position || "*"}`)
    .split(".");
  const bare = OWN_DATA.map((root) => [...root, ANY_DEPTH, ...path]);
  if (path[0] === "args") return { stated: ["candidates", "*", ...path], bare };
  return { stated: WHOLE_FIELDS.has(path[0] as string) ? path : undefined, bare };
}

/** Gives a function that hides what the paths name. */
export function redactor(paths: readonly string[]): <Request>(request: Request) => Request {
  const anchoredPaths = paths
    .map(placesOf)
    .flatMap(({ stated, bare }) => (stated ? [stated, ...bare] : bare))
    .flatMap(keepingShape);
  return <Request>(request: Request) =>
    anchoredPaths.reduce<unknown>((rest, path) => hide(rest, path), request) as Request;
}

/**
 * Exceptions, validation messages, previewed moves, stakes and features may quote the very values that are redacted.
 */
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
