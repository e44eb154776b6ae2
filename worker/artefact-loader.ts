import type { DeployedGate, TrustedKey } from "../core/artefact/deployment.ts";
import { type VerifiedArtefact, verifyArtefact } from "../core/artefact/verify.ts";
import { messageOf } from "../core/errors.ts";
import type { Invocation } from "./env.ts";
import { log } from "./log.ts";
import { within } from "./time.ts";

/** The bundled copy is as good, so a check waits little for KV. */
const KV_WAIT_MS = 50;
const KV_TIMEOUT_MS = 2000;
/** A longer one would not come in time, and a second copy of it takes memory that verifying needs. */
const LONGEST_IN_KV = 4 * 2 ** 20;
/** A request that has been loading for this long is taken to have died. */
const TAKE_OVER_AFTER_MS = 10_000;

export type LoadedArtefact = { artefact: VerifiedArtefact } | { refused: string };

type Bundled = NonNullable<DeployedGate["artefact"]>;

/** KV's copy if it has a good one. If not, KV is given the bundled copy. */
async function storedText(
  { env, waitUntil }: Invocation,
  gate: string,
  { hash, text }: Bundled,
): Promise<string | null> {
  // A KV namespace may keep its data anywhere, and a worker cannot tell whether its own does.
  if (!env.ARTEFACTS || env.MARGINGATE_JURISDICTION || text.length > LONGEST_IN_KV) return null;
  const complain = (error: unknown) => log("warn", "artefact.kv_unavailable", { gate, cause: messageOf(error) });
  try {
    const stored = await within(KV_TIMEOUT_MS, "KV", env.ARTEFACTS.get(hash));
    // A signature alone would let another of this gate's artefacts stand in for the one that was deployed.
    if (stored === text) return text;
    if (stored !== null) log("error", "artefact.refused", { gate, copy: "kv", cause: "it does not match its hash" });
    waitUntil(env.ARTEFACTS.put(hash, text).catch(complain));
  } catch (error) {
    complain(error);
  }
  return null;
}

/** Verifies a gate's artefact once for all the requests in an isolate. */
export class ArtefactLoader {
  /** Unset until it has been verified or refused. */
  loaded?: LoadedArtefact;
  private readonly waiters = new Set<() => void>();
  private begunAt = -Infinity;

  constructor(
    private readonly gate: string,
    private readonly bundled: Bundled,
    private readonly trustedKeys: TrustedKey[],
  ) {}

  /** Each request makes its own promise and timer: one whose request has ended would never settle. */
  async load(invocation: Invocation): Promise<void> {
    while (!this.loaded) {
      if (Math.abs(Date.now() - this.begunAt) >= TAKE_OVER_AFTER_MS) {
        this.begunAt = Date.now();
        invocation.waitUntil(this.verify(invocation));
      }
      const { promise, resolve } = Promise.withResolvers<void>();
      const timer = setTimeout(resolve, TAKE_OVER_AFTER_MS);
      this.waiters.add(resolve);
      await promise;
      clearTimeout(timer);
      this.waiters.delete(resolve);
    }
  }

  private async verify(invocation: Invocation): Promise<void> {
    const { gate, bundled } = this;
    const reading = storedText(invocation, gate, bundled);
    invocation.waitUntil(reading);
    const text = (await within(KV_WAIT_MS, "KV", reading).catch(() => null)) ?? bundled.text;
    try {
      this.loaded = { artefact: await verifyArtefact(text, this.trustedKeys) };
    } catch (error) {
      log("error", "artefact.refused", { gate, copy: "deployed", cause: messageOf(error) });
      this.loaded = { refused: messageOf(error) };
    }
    for (const wake of this.waiters) wake();
  }
}
