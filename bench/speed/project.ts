import { cp, mkdir, readFile, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { calibrate, type Gate } from "margingate";
import { bundleWorker, loadProject } from "../../cli/bundle/worker.ts";
import { packageRoot } from "../../cli/package.ts";
import { keyringOf, newToken } from "../../cli/project/keyring.ts";
import { buildArtefact } from "../../core/artefact/build.ts";
import { artefactText, generateSigningKey, signArtefact } from "../../core/artefact/signing.ts";
import { tankEpisodes } from "./episodes.ts";

export const token = newToken();
export const ownerToken = newToken();
export const keyring = await keyringOf([
  { name: "owner", token: ownerToken, scopes: ["admin"] },
  { name: "harness", token, scopes: ["check", "evidence"] },
]);

/** A project with `count` copies of the tank gate: `tank`, `tank1` and so on. */
export async function tankProject(dir: string, count: number): Promise<string> {
  await mkdir(join(dir, "node_modules"), { recursive: true });
  await symlink(packageRoot, join(dir, "node_modules/margingate"), "junction");
  for (let copy = 0; copy < count; copy++) {
    await cp(join(import.meta.dirname, "gates/tank"), join(dir, `gates/tank${copy || ""}`), { recursive: true });
  }
  return dir;
}

/** The same with one gate, which writes after the reply. */
export async function writeAfterProject(dir: string): Promise<string> {
  const file = join(await tankProject(dir, 1), "gates/tank/gate.ts");
  await writeFile(file, (await readFile(file, "utf8")).replace("  risk:", '  audit: { write: "after" },\n  risk:'));
  return dir;
}

/** Calibrates every gate, with a drift reference of the largest size, and gives the built worker's path. */
export async function calibratedBundle(dir: string, entry?: string): Promise<string> {
  const project = await loadProject(dir);
  const { trusted, privateKey } = await generateSigningKey();
  let calibration: Awaited<ReturnType<typeof calibrate>> | undefined;
  for (const loaded of project.gates) {
    if (loaded.gate.kind === "rule") continue;
    const gate = loaded.gate as Gate;
    calibration ??= await calibrate(gate, tankEpisodes(8000, 1), { seed: 1 });
    loaded.artefactText = artefactText(
      await signArtefact(buildArtefact({ ...loaded, gate }, calibration, Date.now()), privateKey),
    );
  }
  return bundleWorker({ ...project, trustedKeys: [trusted] }, { entry });
}
