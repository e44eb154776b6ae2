import { messageOf } from "../../core/errors.ts";
import { isRecord } from "../../core/json.ts";

/** The hook checks its input by hand, since loading zod would add a third to each run. */
export function parseObject(source: string, text: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw new Error(`${source} is not JSON: ${messageOf(error)}`);
  }
  if (!isRecord(value)) throw new Error(`${source}: expected an object`);
  return value;
}

const countKeys = (json: string) => json.match(/"(?:[^"\\]|\\.)*"\s*:?/g)?.filter((text) => text.endsWith(":")).length;

/** Parsing keeps only the last of two equal keys. */
export function repeatsAKey(json: string): boolean {
  return countKeys(json) !== countKeys(JSON.stringify(JSON.parse(json)));
}
