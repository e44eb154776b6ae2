import { concatBytes } from "@noble/hashes/utils.js";
import canonicalize from "canonicalize";
import { z } from "zod";
import { byName, type Stratum, stratumSchema } from "../calibrate/stratum.ts";
import { describeIssue, MargingateError, messageOf } from "../errors.ts";
import { riskSchema } from "../gate/risk.ts";
import { sha256Hex } from "../hash.ts";
import { isRecord, toJson } from "../json.ts";

export const FORMAT_VERSION = 3;
/** Each format only adds optional fields to the one before. */
export const READABLE_FORMATS: readonly number[] = [1, 2, FORMAT_VERSION];
/** Raised whenever the same gate and check could score differently than before, which voids every artefact. */
export const SCORING_VERSION = 1;

const ID_LENGTH = 32;

/** `z.record` would drop a doer named `__proto__`. */
const strata = z.custom<Record<string, unknown>>(isRecord, "expected an object").transform((given, context) =>
  byName(
    Object.entries(given).map(([name, stratum]) => {
      const { data, error } = stratumSchema.safeParse(stratum);
      for (const { path, message } of error?.issues ?? []) {
        context.issues.push({ code: "custom", input: stratum, path: [name, ...path], message });
      }
      return [name, data as Stratum];
    }),
  ),
);

const bodySchema = z.object({
  formatVersion: z.literal(READABLE_FORMATS),
  scoringVersion: z.int(),
  /** The gate's name. */
  gate: z.string().min(1),
  createdAt: z.iso.datetime(),
  expiresAt: z.iso.datetime().nullable(),
  risk: riskSchema,
  seed: z.int(),
  /** How many episodes a doer with no stratum would need. */
  episodesNeeded: z.int(),
  fingerprint: z.strictObject({ hash: z.string().min(1), files: z.record(z.string(), z.string()) }),
  strata,
});

export type ArtefactBody = z.output<typeof bodySchema>;

export interface Artefact extends ArtefactBody {
  id: string;
  keyId: string;
  /** Ed25519, in base64url, over the RFC 8785 form of every other field. */
  signature: string;
}

export function readBody(given: unknown): ArtefactBody {
  const parsed = bodySchema.safeParse(given);
  if (parsed.success) return parsed.data;
  throw new MargingateError("InvalidArtefact", `the artefact is malformed: ${describeIssue(parsed.error)}`);
}

/** The RFC 8785 canonical JSON of a value that contains no infinities. */
function canonicalText(wire: unknown): string {
  try {
    return canonicalize(wire) as string;
  } catch (cause) {
    throw new MargingateError("InvalidArtefact", `the artefact has no canonical form: ${messageOf(cause)}`, { cause });
  }
}

export function onTheWire(value: unknown): unknown {
  return JSON.parse(toJson(value));
}

/**
 * `canonicalText` as UTF-8, built one stratum at a time, since a worker has too little memory for several full copies.
 */
export function canonicalBytes(
  value: Record<string, unknown>,
  toWire = (part: unknown) => part,
): Uint8Array<ArrayBuffer> {
  const encoder = new TextEncoder();
  const members = (record: Record<string, unknown>, nested?: string): Uint8Array[] => {
    const names = Object.keys(record).filter((name) => record[name] !== undefined);
    const parts = names.sort().flatMap((name, position) => {
      const member = record[name];
      const label = encoder.encode(`${position > 0 ? "," : ""}${canonicalText(name)}:`);
      if (name === nested && isRecord(member)) return [label, ...members(member)];
      return [label, encoder.encode(canonicalText(toWire(member)))];
    });
    return [encoder.encode("{"), ...parts, encoder.encode("}")];
  };
  return concatBytes(...members(value, "strata")) as Uint8Array<ArrayBuffer>;
}

/** The drift latch is kept by id, so the id ignores whatever changes when the same calibration is signed again. */
export async function idOf({ gate, scoringVersion, fingerprint, strata }: ArtefactBody): Promise<string> {
  const inForce = Object.entries(strata).flatMap(([name, stratum]) => {
    if (!stratum.feasible) return [];
    const { tau, tauOod, lambda, probing, per, weights, actions, byAction, learned, reference } = stratum;
    return [[name, { tau, tauOod, lambda, probing, per, weights, actions, byAction, learned, reference }] as const];
  });
  const identity = { gate, scoringVersion, fingerprint: fingerprint.hash, strata: byName(inForce) };
  return (await sha256Hex(canonicalBytes(identity, onTheWire))).slice(0, ID_LENGTH);
}
