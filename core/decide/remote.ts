import type { Remote } from "../gate/parts.ts";
import type { Action, Environment, Hypothesis } from "../gate/values.ts";
import { isRecord, toJson } from "../json.ts";
import { LIMITS } from "../limits.ts";

/** The part that answered is not the one that was calibrated. */
export class VersionMismatch extends Error {}

interface Question {
  context: unknown;
  actions?: Action[];
  hypotheses?: Hypothesis[];
}

export interface RemoteCall {
  env: Environment;
  /** Extra headers. The part's own headers take precedence. */
  headers?: Record<string, string>;
  signal: AbortSignal;
}

function send(
  { url, headers }: Remote,
  question: Question,
  { env, headers: passed = {}, signal }: RemoteCall,
): Promise<Response> {
  const target = typeof url === "function" ? url(env) : url;
  const allHeaders = new Headers(typeof headers === "function" ? headers(env) : headers);
  for (const [name, value] of Object.entries(passed)) if (!allHeaders.has(name)) allHeaders.set(name, value);
  allHeaders.set("content-type", "application/json");
  // A redirect would carry the context and the credentials to an address that nobody configured.
  const init: RequestInit = { method: "POST", headers: allHeaders, body: toJson(question), redirect: "manual", signal };
  if (typeof target === "string" || target instanceof URL) return fetch(target, init);
  // A service binding ignores the host.
  if (isRecord(target) && typeof target.fetch === "function") return target.fetch("https://remote.invalid/", init);
  throw new TypeError("the remote part's url function must return a URL or a service binding");
}

function capped(body: ReadableStream<Uint8Array>): ReadableStream<Uint8Array> {
  let bytes = 0;
  return body.pipeThrough(
    new TransformStream<Uint8Array, Uint8Array>({
      transform(chunk, controller) {
        bytes += chunk.byteLength;
        if (bytes <= LIMITS.evidenceBodyBytes) controller.enqueue(chunk);
        else
          controller.error(
            new RangeError(`the reply is over ${LIMITS.evidenceBodyBytes} bytes. Make the remote part send less`),
          );
      },
    }),
  );
}

export async function callRemote(
  part: Remote,
  field: "hypotheses" | "predictions" | "scores",
  question: Question,
  call: RemoteCall,
): Promise<unknown> {
  const response = await send(part, question, call);
  if (response.status !== 200 || !response.body) {
    await response.body?.cancel();
    throw new Error(`the remote part answered with status ${response.status} instead of a 200 with a JSON body`);
  }
  const reply: unknown = await new Response(capped(response.body)).json();
  if (!isRecord(reply)) throw new TypeError("the remote part's reply is not a JSON object");
  if (reply.version !== part.version) {
    throw new VersionMismatch(
      `the remote part answered as version ${JSON.stringify(reply.version)}, not "${part.version}". Restore that version, or update the gate and calibrate again`,
    );
  }
  return reply[field];
}
