import type { ProjectGate } from "../bundle/worker.ts";
import { artefactFile } from "./layout.ts";

const MIB = 2 ** 20;
/**
 * A Worker has 128 MiB, of which requests may take 64. Measured in workerd, an artefact takes 7 times its size while it
 * is verified and 3 times afterwards, or 4 times if its text is not all Latin-1.
 */
const MOST_MIB = 14;

/** Throws if the artefacts would not fit in a Worker's memory. Every isolate loads the artefacts of all gates. */
export function requireRoom(gates: ProjectGate[]): void {
  const sizes = gates
    .map(({ name, artefactText }) => ({ name, mib: (artefactText?.length ?? 0) / MIB }))
    .sort((a, b) => b.mib - a.mib);
  const total = sizes.reduce((sum, { mib }) => sum + mib, 0);
  const [largest] = sizes;
  if (!largest || total <= MOST_MIB) return;
  throw new Error(
    `the artefacts come to ${total.toFixed(1)} MiB, and a Worker's 128 MB of memory can serve ${MOST_MIB} MiB. ` +
      `The largest is ${artefactFile(largest.name)}, at ${largest.mib.toFixed(1)} MiB, and each doer adds to it. ` +
      'Calibrate fewer doers, or pool them with risk.mode "agnostic", or split the gates among projects. ' +
      '"margingate serve" has no such limit.',
  );
}
