import canonicalize from "canonicalize";
import type { CheckRequest } from "../decide/request.ts";
import type { Action } from "../gate/values.ts";
import { sha256HexSync } from "../hash.ts";
import { isRecord } from "../json.ts";

/** A hash of the action that ignores key order. Undefined if the action has no canonical JSON form. */
export function actionDigest({ name, args = {} }: Pick<Action, "name"> & Partial<Action>): string | undefined {
  try {
    return sha256HexSync(canonicalize({ name, args }) as string);
  } catch {
    return undefined;
  }
}

/** Undefined if the check has no metadata. */
export function metadataDigest({ metadata }: Pick<CheckRequest, "metadata">): string | undefined {
  const fields = metadata && Object.entries(metadata).sort(([a], [b]) => (a < b ? -1 : 1));
  return fields?.length ? sha256HexSync(JSON.stringify(fields)) : undefined;
}

const numberAsText = (_: string, value: unknown) =>
  typeof value === "number" || typeof value === "bigint" ? [String(value)] : value;

export function contextDigest(context: unknown): string {
  try {
    return sha256HexSync(canonicalize(context ?? null) as string);
  } catch {
    // A snapshot may contain an infinity, a BigInt or a lone surrogate, which canonical JSON cannot represent.
    return sha256HexSync(`inexact ${JSON.stringify(context, numberAsText)}`);
  }
}

/** An action's digests, each covering fewer arguments than the one before. Without `incidental`, all are equal. */
export interface ActionDigests {
  exact: string;
  /** Omits `incidental.labels`. An approval applies to this digest. */
  approval: string;
  /** Also omits `incidental.options`. A denial applies to this digest. */
  denial: string;
  /** Also omits `incidental.privileges`, so that a denial covers a retry that asks for more privileges. */
  bare: string;
}

/** Removes the field at `path`. If the path meets an array, the field is removed from every item. */
function omit(value: unknown, path: string[]): unknown {
  if (Array.isArray(value)) return value.map((item) => omit(item, path));
  const [name = "", ...rest] = path;
  if (!isRecord(value) || !Object.hasOwn(value, name)) return value;
  const { [name]: inner, ...others } = value;
  return rest.length > 0 ? { ...others, [name]: omit(inner, rest) } : others;
}

/** The action must have been parsed from JSON, which ensures that it has a digest. */
export function digestsOf(action: Action, incidental: CheckRequest["incidental"]): ActionDigests {
  const exact = actionDigest(action) as string;
  if (!incidental) return { exact, approval: exact, denial: exact, bare: exact };
  const { labels = [], options = [], privileges = [] } = incidental;
  const without = (...paths: string[]) => {
    const args = paths.reduce<unknown>((rest, path) => omit(rest, path.split(".")), action.args);
    return actionDigest({ name: action.name, args: args as Action["args"] }) as string;
  };
  return {
    exact,
    approval: without(...labels),
    denial: without(...labels, ...options, ...privileges.filter((name) => action.args[name] !== true)),
    bare: without(...labels, ...options, ...privileges),
  };
}
