import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { CheckResponse } from "margingate";
import type { LoadedGate } from "../../cli/bundle/load.ts";
import { bundleWorker } from "../../cli/bundle/worker.ts";
import { startLocalWorker } from "../../cli/local-worker.ts";
import { keyringOf, newToken } from "../../cli/project/keyring.ts";
import { buildArtefact } from "../../core/artefact/build.ts";
import { artefactText, generateSigningKey, signArtefact } from "../../core/artefact/signing.ts";
import { toJson } from "../../core/json.ts";
import { requestOf } from "../simulations/held-out.ts";
import type { Split } from "./splits.ts";

const CONNECTIONS = 8;

export interface Served extends Split {
  loaded: LoadedGate;
}

/** All that must be the same in process and over HTTP, as it is written in JSON. */
function answerOf({ decision, verdict, reasonCode, status, candidate, action, bound, evaluation }: CheckResponse) {
  const { score, threshold, plausible } = evaluation;
  const answer = { decision, verdict, reasonCode, status, candidate, action, bound, score, threshold, plausible };
  return JSON.parse(toJson(answer));
}

async function differencesAt(url: string, token: string, { loaded, endings }: Served): Promise<string[]> {
  const differences: string[] = [];
  const queue = endings.entries();
  const connection = async () => {
    for (const [position, { episode, response }] of queue) {
      const reply = await fetch(`${url}/check`, {
        method: "POST",
        headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
        // A task's episodes may hold the same call. With equal contexts the worker would take the second for a retry.
        body: toJson({ gate: loaded.name, ...requestOf(episode), context: episode.context ?? { episode: position } }),
      });
      if (!reply.ok) throw new Error(`/check answered ${reply.status}: ${await reply.text()}`);
      const [library, served] = [response, await reply.json()].map(answerOf);
      if (isDeepStrictEqual(library, served)) continue;
      differences.push(`${loaded.name}, ${episode.group}: library ${toJson(library)}, worker ${toJson(served)}`);
    }
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, connection));
  return differences;
}

/** Signs each calibration, builds the worker and sends it every held-out episode. Gives the answers that differ, by gate. */
export async function compareOverHttp(dir: string, served: Served[]): Promise<string[][]> {
  const { trusted, privateKey } = await generateSigningKey();
  const gates = served.map(async ({ loaded, calibration }) => ({
    ...loaded,
    artefactText: artefactText(await signArtefact(buildArtefact(loaded, calibration, Date.now()), privateKey)),
  }));
  const scratch = await mkdtemp(join(tmpdir(), "margingate-"));
  try {
    const project = { dir, gates: await Promise.all(gates), trustedKeys: [trusted] };
    const bundle = await bundleWorker(project, { outfile: join(scratch, "worker.js") });
    const token = newToken();
    const keyring = await keyringOf([{ name: "bench", token, scopes: ["check", "evidence"] }]);
    const worker = await startLocalWorker({ bundle, keyring });
    try {
      const differences: string[][] = [];
      for (const each of served) differences.push(await differencesAt(worker.url, token, each));
      return differences;
    } finally {
      await worker.stop();
    }
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}
