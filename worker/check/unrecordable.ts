import { LIMITS } from "../../core/limits.ts";

function problemIn(value: unknown, within: object[]): { path: string[]; what: string } | undefined {
  if (typeof value === "bigint")
    return { path: [], what: "is a BigInt, which JSON cannot hold: make it a number or text" };
  if (typeof value !== "object" || value === null) return undefined;
  if (within.includes(value)) return { path: [], what: "contains itself, which JSON cannot hold" };
  if (within.length > 16 * LIMITS.jsonDepth) return { path: [], what: "is nested too deeply" };
  const record = value as Record<string, unknown>;
  const inner = [...within, value];
  if (typeof record.toJSON === "function") return problemIn(record.toJSON(), inner);
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    const problem = problemIn(record[key], inner);
    if (problem) return { ...problem, path: [String(key), ...problem.path] };
  }
  return undefined;
}

/** Explains why the ledger could not store this value, if it could not. Names the path, and never quotes a value. */
export function whyUnrecordable(value: unknown): string | undefined {
  const problem = problemIn(value, []);
  return problem && `${problem.path.slice(0, LIMITS.jsonDepth).join(".") || "it"} ${problem.what}`;
}
