import { join } from "node:path";
import { calibrationFor, staleness } from "../../core/artefact/calibration-for.ts";
import type { TrustedKey } from "../../core/artefact/deployment.ts";
import type { Artefact, ArtefactBody } from "../../core/artefact/format.ts";
import { artefactText, signArtefact } from "../../core/artefact/signing.ts";
import { type VerifiedArtefact, verifyArtefact } from "../../core/artefact/verify.ts";
import { MargingateError } from "../../core/errors.ts";
import type { Project, ProjectGate } from "../bundle/worker.ts";
import { readText, replaceFile } from "./files.ts";
import { artefactFile, artefactNames, gateFile } from "./layout.ts";
import { readTrustedKeys } from "./trusted-keys.ts";

export type Finding = { gate: string } & (
  | { state: "ok"; id: string; keyId: string; expiresAt: string | null; doers: string[] }
  /** A gate of rules alone needs no artefact. */
  | { state: "rules" }
  /** `missing`: the gate has no artefact. `orphan`: the artefact has no gate. `stale`: the worker would not use it. */
  | { state: "missing" | "orphan" | "stale"; why: string }
);

export type ArtefactOnDisk = { artefact: VerifiedArtefact } | { artefact: null; missing: boolean; why: string };

async function verified(name: string, text: string | null, trustedKeys: TrustedKey[]): Promise<ArtefactOnDisk> {
  if (text === null) return { artefact: null, missing: true, why: `there is no ${artefactFile(name)}` };
  try {
    return { artefact: await verifyArtefact(text, trustedKeys) };
  } catch (error) {
    if (error instanceof MargingateError) return { artefact: null, missing: false, why: error.message };
    throw error;
  }
}

/** The signed artefact in a gate's file, or why there is none. It may still be stale, or another gate's. */
export async function readArtefact(dir: string, name: string): Promise<ArtefactOnDisk> {
  const text = await readText(join(dir, artefactFile(name)));
  return verified(name, text, text === null ? [] : await readTrustedKeys(dir));
}

/** Like `readArtefact`, but rejects an artefact that was made for another gate. */
export async function ownArtefact(dir: string, name: string): Promise<ArtefactOnDisk> {
  const found = await readArtefact(dir, name);
  if (!found.artefact || found.artefact.gate === name) return found;
  return { artefact: null, missing: false, why: `the artefact is for the gate "${found.artefact.gate}"` };
}

async function checkGate(
  { gate, artefactText: text, ...source }: ProjectGate,
  trustedKeys: TrustedKey[],
): Promise<Finding> {
  const { name } = source;
  if (gate.kind === "rule") return { gate: name, state: "rules" };
  const loaded = { ...source, gate };
  const found = await verified(name, text, trustedKeys);
  if (!found.artefact) return { gate: name, state: found.missing ? "missing" : "stale", why: found.why };
  const { artefact } = found;
  const why = staleness(artefact, loaded, Date.now());
  if (why) return { gate: name, state: "stale", why };
  const { id, keyId, expiresAt, strata } = artefact;
  const doers = Object.keys(strata).filter((doer) => strata[doer]?.feasible);
  // A doer's calibration that was carried over from an earlier artefact keeps that artefact's expiry.
  const expired = doers
    .map((doer) => calibrationFor(artefact, loaded, doer, Date.now()).calibration.voided)
    .find(Boolean);
  if (expired) return { gate: name, state: "stale", why: expired.why };
  return { gate: name, state: "ok", id, keyId, expiresAt, doers };
}

/** Checks each artefact in the same way as the worker does. */
export async function checkArtefacts({ dir, gates, trustedKeys }: Project): Promise<Finding[]> {
  const orphans = artefactNames(dir).flatMap((name): Finding[] => {
    const kind = gates.find((each) => each.name === name)?.gate.kind;
    if (kind === undefined) return [{ gate: name, state: "orphan", why: `there is no ${gateFile(name)}` }];
    return kind === "rule" ? [{ gate: name, state: "orphan", why: `${name} is a gate of rules alone` }] : [];
  });
  return [...(await Promise.all(gates.map((gate) => checkGate(gate, trustedKeys)))), ...orphans];
}

/** Whether the worker would serve the gate as VALID. */
export function isValid({ state }: Finding): boolean {
  return state === "ok" || state === "rules";
}

export function describeFinding(finding: Finding): string {
  if (finding.state === "orphan") return `${artefactFile(finding.gate)} is not used: ${finding.why}`;
  if (finding.state === "rules") return `${finding.gate} is valid: a gate of rules alone needs no calibration`;
  if (finding.state !== "ok") return `${finding.gate} is VOID: ${finding.why}`;
  const { gate, id, keyId, expiresAt } = finding;
  return `${gate} is valid: artefact ${id}, key ${keyId}${expiresAt ? `, until ${expiresAt}` : ""}`;
}

export async function writeArtefact(
  dir: string,
  name: string,
  body: ArtefactBody,
  privateKey: string,
): Promise<Artefact> {
  const artefact = await signArtefact(body, privateKey);
  await replaceFile(join(dir, artefactFile(name)), artefactText(artefact));
  return artefact;
}
