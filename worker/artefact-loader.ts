import type { DeployedGate, TrustedKey } from "../core/artefact/deployment.ts";
import { type VerifiedArtefact, verifyArtefact } from "../core/artefact/verify.ts";
import { messageOf } from "../core/errors.ts";
import type { Invocation } from "./env.ts";
import { log } from "./log.ts";
import { within } from "./time.ts";

/** The bundled copy is just as good, so a check waits only briefly for KV. */
const KV_WAIT_MS = 50;
const KV_TIMEOUT_MS = 2000;
/** A larger artefact would not arrive in time, and a second copy would use memory that verification needs. */
const LONGEST_IN_KV = 4 * 2 ** 20;
/** A request that has been loading for this long is assumed to have died. */
const TAKE_OVER_AFTER_MS = 10_000;

export type LoadedArtefact = { artefact: VerifiedArtefact } | { refused: string };

type Bundled = NonNullable<DeployedGate["artefact"]>;

/** Returns KV's copy if it matches. Otherwise writes the bundled copy to KV, and returns null. */
async function storedText(
  { env, waitUntil }: Invocation,
  gate: string,
  { hash, text }: Bundled,
): Promise<string | null> {
  // KV may store data outside the jurisdiction, and a worker cannot tell whether it does.
  if (!env.ARTEFACTS || env.MARGINGATE_JURISDICTION || text.length > LONGEST_IN_KV) return null;
  const logFailure = (error: unknown) => log("warn", "artefact.kv_unavailable", { gate, cause: messageOf(error) });
  try {
    const stored = await within(KV_TIMEOUT_MS, "KV", env.ARTEFACTS.get(hash));
    // Compare the text: a signature check alone would accept any other artefact of this gate.
    if (stored === text) return text;
    if (stored !== null) log("error", "artefact.refused", { gate, copy: "kv", cause: "it does not match its hash" });
    waitUntil(env.ARTEFACTS.put(hash, text).catch(logFailure));
  } catch (error) {
    logFailure(error);
  }
  return null;
}

/** Verifies a gate's artefact once for all the requests in an isolate. */
export class ArtefactLoader {
  /** Unset until the artefact has been verified or refused. */
  loaded?: LoadedArtefact;
  private readonly waiters = new Set<() => void>();
  private begunAt = -Infinity;

  constructor(
    private readonly gate: string,
    private readonly bundled: Bundled,
    private readonly trustedKeys: TrustedKey[],
  ) {}

  /** Each request makes its own promise and timer, because a promise never settles once its request has ended. */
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
