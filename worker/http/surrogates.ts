import { Problem } from "./problem.ts";

/** Observed data may be truncated mid-character. These fields are stored only as JSON, which preserves such text. */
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

/** A lone surrogate has no UTF-8 or canonical JSON form, so two different names could be stored as the same one. */
export function refuseLoneSurrogates(body: unknown, text: string): void {
  // Only a \u escape can produce one, since decoding UTF-8 cannot.
  const path = /\\ud[89a-f]/i.test(text) ? pathToLoneSurrogate(body, OBSERVATIONS) : undefined;
  if (!path) return;
  const field = path.join(".").slice(0, 1000);
  const detail = `${field || "the body"}: holds half of a character (a lone surrogate), as when text is cut in the middle of an emoji. Cut text only between whole characters`;
  throw new Problem("InvalidRequest", detail, field || undefined);
}
