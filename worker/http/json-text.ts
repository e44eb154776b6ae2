import { LIMITS } from "../../core/limits.ts";
import { Problem } from "./problem.ts";

const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [...'"\\,[]{}'].map((mark) =>
  mark.charCodeAt(0),
);

export interface Shape {
  length: number;
  /** Objects and arrays. */
  containers: number;
  values: number;
}

/** Looks before parsing, since a few megabytes of brackets would parse into more memory than an isolate has. */
export function shapeOf(text: string): Shape {
  let depth = 0;
  let containers = 0;
  let values = 1;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      for (at++; at < text.length && text.charCodeAt(at) !== QUOTE; at++) if (text.charCodeAt(at) === BACKSLASH) at++;
    } else if (code === COMMA) {
      values++;
    } else if (code === CLOSE_LIST || code === CLOSE_OBJECT) {
      depth--;
    } else if (code === OPEN_LIST || code === OPEN_OBJECT) {
      if (++depth > LIMITS.jsonDepth)
        throw new Problem("LimitExceeded", `JSON may be nested ${LIMITS.jsonDepth} deep at most`);
      if (++containers > LIMITS.jsonContainers) {
        throw new Problem("LimitExceeded", `a body may hold ${LIMITS.jsonContainers} objects and arrays at most`);
      }
    }
  }
  return { length: text.length, containers, values };
}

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
