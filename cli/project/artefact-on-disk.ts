import { join } from "node:path";
import { type VerifiedArtefact, verifyArtefact } from "../../core/artefact/verify.ts";
import { MargingateError } from "../../core/errors.ts";
import { readText } from "./files.ts";
import { artefactFile } from "./layout.ts";
import { readTrustedKeys } from "./trusted-keys.ts";

export type ArtefactOnDisk = { artefact: VerifiedArtefact } | { artefact: null; missing: boolean; why: string };

/** A gate's signed artefact, or why it has none. It may still be stale. */
export async function artefactOnDisk(dir: string, name: string): Promise<ArtefactOnDisk> {
  const text = await readText(join(dir, artefactFile(name)));
  if (text === null) return { artefact: null, missing: true, why: `there is no ${artefactFile(name)}` };
  try {
    const artefact = await verifyArtefact(text, await readTrustedKeys(dir));
    if (artefact.gate === name) return { artefact };
    return { artefact: null, missing: false, why: `the artefact is for the gate "${artefact.gate}"` };
  } catch (error) {
    if (error instanceof MargingateError) return { artefact: null, missing: false, why: error.message };
    throw error;
  }
}
