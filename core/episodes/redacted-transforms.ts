import type { z } from "zod";
import { copyOf } from "../decide/copies.ts";
import { isRecord } from "../json.ts";
import { isRedactedText } from "../ledger/entries.ts";

export function containsRedacted(value: unknown): boolean {
  return isRedactedText(JSON.stringify(value));
}

/** The schemas that get the value itself, or parts of it, each with what it gets. */
function partsOf(schema: z.core.$ZodTypes, sent: unknown): [z.core.$ZodType | null | undefined, unknown][] {
  const { def } = schema._zod;
  const fields = isRecord(sent) || Array.isArray(sent) ? Object.entries(sent) : [];
  switch (def.type) {
    case "object":
      return fields.map(([name, value]) => [Object.hasOwn(def.shape, name) ? def.shape[name] : def.catchall, value]);
    case "record":
      return fields.map(([, value]) => [def.valueType, value]);
    case "array":
      return fields.map(([, value]) => [def.element, value]);
    case "tuple":
      return fields.map(([, value], at) => [def.items[at] ?? def.rest, value]);
    case "union":
      return def.options.map((option) => [option, sent]);
    case "intersection":
      return [def.left, def.right].map((side) => [side, sent]);
    case "pipe":
      return [def.in, def.out].map((side) => [side, sent]);
    case "lazy":
      return [[def.getter(), sent]];
    default:
      return "innerType" in def ? [[def.innerType, sent]] : [];
  }
}

/** False only if the schema refuses `sent` for something that is not redacted. */
function mayAccept(schema: z.core.$ZodType, sent: unknown): boolean {
  const issues = parseStored(schema as z.ZodType, sent)?.error?.issues ?? [];
  return issues.every(({ code, path }) => {
    const refused = path.reduce((value, name) => Object(value)[name], sent);
    return isRedactedText(refused) || code === "custom" || (code === "invalid_union" && containsRedacted(refused));
  });
}

/** Whether a redacted value, or anything that holds one, reaches a transform, a preprocessor, a catch or a choice. */
function reachesFunction(schema: z.core.$ZodType | null | undefined, sent: unknown): boolean {
  if (!schema || !containsRedacted(sent)) return false;
  const { def } = (schema as z.core.$ZodTypes)._zod;
  if (def.type === "transform" || def.type === "catch" || "transform" in def) return true;
  // A bare value may be trimmed or fit several options, and there the result shows whether it changed.
  if (!isRedactedText(sent)) {
    if (def.checks?.some((check) => check._zod.def.check === "overwrite")) return true;
    // The real value may have picked another option, which has other fields and defaults.
    if (def.type === "union" && def.options.filter((option) => mayAccept(option, sent)).length > 1) return true;
  }
  return partsOf(schema as z.core.$ZodTypes, sent).some(([part, value]) => reachesFunction(part, value));
}

function isChanged(sent: unknown, parsed: unknown): boolean {
  if (isRedactedText(sent)) return parsed !== sent && parsed !== undefined;
  if (typeof sent !== "object" || typeof parsed !== "object" || !sent || !parsed) return false;
  return Object.entries(sent).some(([name, value]) => isChanged(value, Reflect.get(parsed, name)));
}

/** Whether a schema may derive something from a redacted value, such as its length. Reads of that cannot be tracked. */
export function transformsRedacted(schema: z.ZodType | undefined, sent: unknown): boolean {
  if (!schema) return false;
  return reachesFunction(schema, sent) || isChanged(sent, parseStored(schema, sent)?.data);
}

/** Undefined if the schema throws, as a transform may on a value that it was not written for. */
export function parseStored(schema: z.ZodType, sent: unknown): z.ZodSafeParseResult<unknown> | undefined {
  try {
    return schema.safeParse(copyOf(sent));
  } catch {
    return undefined;
  }
}
