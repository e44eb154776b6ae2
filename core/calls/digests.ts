import canonicalize from "canonicalize";
import type { CheckRequest } from "../decide/request.ts";
import type { Action } from "../gate/values.ts";
import { sha256HexSync } from "../hash.ts";
import { isRecord } from "../json.ts";

/** The same for the same arguments in any key order; undefined for an action that has no canonical JSON form. */
export function actionDigest({ name, args = {} }: Pick<Action, "name"> & Partial<Action>): string | undefined {
  try {
    return sha256HexSync(canonicalize({ name, args }) as string);
  } catch {
    return undefined;
  }
}

/** Undefined if there is none. */
export function metadataDigest({ metadata }: Pick<CheckRequest, "metadata">): string | undefined {
  const fields = metadata && Object.entries(metadata).sort(([a], [b]) => (a < b ? -1 : 1));
  return fields?.length ? sha256HexSync(JSON.stringify(fields)) : undefined;
}

const spellNumber = (_: string, value: unknown) =>
  typeof value === "number" || typeof value === "bigint" ? [String(value)] : value;

export function contextDigest(context: unknown): string {
  try {
    return sha256HexSync(canonicalize(context ?? null) as string);
  } catch {
    // A snapshot may give an infinity, a BigInt or half a character.
    return sha256HexSync(`inexact ${JSON.stringify(context, spellNumber)}`);
  }
}

/** An action's digests, each over fewer of its arguments than the last. With no `incidental` ones, all are equal. */
export interface ActionDigests {
  exact: string;
  /** Without labels: what an approval holds for. */
  approval: string;
  /** Without options either: what a denial holds for. */
  denial: string;
  /** Without privileges either, since a denial also holds for a retry that takes more of them. */
  bare: string;
}

/** A name reaches into every item of a list. */
function omit(value: unknown, path: string[]): unknown {
  if (Array.isArray(value)) return value.map((item) => omit(item, path));
  const [name = "", ...rest] = path;
  if (!isRecord(value) || !Object.hasOwn(value, name)) return value;
  const { [name]: inner, ...others } = value;
  return rest.length > 0 ? { ...others, [name]: omit(inner, rest) } : others;
}

/** For an action that came as JSON, and so has a digest. */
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
