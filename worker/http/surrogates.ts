import { Problem } from "./problem.ts";

/** What a harness observed may be cut anywhere. It is only ever stored as JSON, which keeps such text. */
const OBSERVATIONS = new Set(["context", "state", "hypotheses", "predictions", "probePredictions"]);

function pathToLoneSurrogate(value: unknown, skipped?: Set<string>): string[] | undefined {
  if (typeof value === "string") return value.isWellFormed() ? undefined : [];
  if (typeof value !== "object" || value === null) return undefined;
  for (const key of Array.isArray(value) ? value.keys() : Object.keys(value)) {
    if (typeof key === "string" && !key.isWellFormed()) return [key.toWellFormed()];
    const path = skipped?.has(key as string) ? undefined : pathToLoneSurrogate(value[key as keyof object]);
    if (path) return [String(key), ...path];
  }
  return undefined;
}

/** Half a character has no UTF-8 and no canonical JSON: two such names would be stored as one, and no digest taken. */
export function refuseLoneSurrogates(body: unknown, text: string): void {
  // Decoding the bytes cannot have made one.
  const path = /\\ud[89a-f]/i.test(text) ? pathToLoneSurrogate(body, OBSERVATIONS) : undefined;
  if (!path) return;
  const field = path.join(".").slice(0, 1000);
  const detail = `${field || "the body"}: holds half of a character (a lone surrogate), as when text is cut in the middle of an emoji`;
  throw new Problem("InvalidRequest", detail, field || undefined);
}
