import { LIMITS } from "../../core/limits.ts";
import { hasScope } from "../../core/scopes.ts";
import { within } from "../time.ts";
import type { RouteContext } from "./context.ts";
import { memoryOfBytes } from "./json-memory.ts";
import { Problem } from "./problem.ts";

const DISCARD_MS = 10_000;
const STEPS = [16 * 1024, LIMITS.bodyBytes, LIMITS.evidenceBodyBytes];

/** `length` is the body's size so far, and `expected` is the size to reserve memory for. */
function admitBytes(c: RouteContext, length: number, expected = length): void {
  const limit = hasScope(c.get("principal"), "evidence") ? LIMITS.evidenceBodyBytes : LIMITS.bodyBytes;
  if (length > limit) {
    throw new Problem(
      "BodyTooLarge",
      `a request body may be ${limit / 2 ** 20} MiB at most with this key. Send a smaller body`,
    );
  }
  c.get("memory").reserve("body", memoryOfBytes(Math.min(expected, limit)));
}

async function readChunks(c: RouteContext, body: ReadableStream<Uint8Array>): Promise<string> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of body.values({ preventCancel: true })) {
    length += chunk.length;
    // Reserve in large steps. If many bodies grew byte by byte, they could fill the memory before any of them finished.
    admitBytes(
      c,
      length,
      STEPS.find((step) => length <= step),
    );
    chunks.push(chunk);
  }
  return new Blob(chunks).text();
}

/** Reads the body, if it is within the key's size limit and the isolate has room for it. */
export async function readText(c: RouteContext): Promise<string> {
  const { raw } = c.req;
  // The runtime enforces the declared Content-Length.
  const length = raw.headers.has("transfer-encoding") ? NaN : Number(raw.headers.get("content-length") ?? NaN);
  try {
    if (length >= 0) admitBytes(c, length);
    // Even reading the `body` property creates a stream, which is slower than `text()`.
    const reading = length >= 0 || !raw.body ? raw.text() : readChunks(c, raw.body);
    // No timeout here: a timer for each request would cost about 5% of the throughput.
    return await new Promise<string>((resolve, reject) => {
      c.get("memory").onAbandoned = () =>
        reject(new Problem("Unavailable", "the body took too long to arrive. Send the request again"));
      reading.then(resolve, reject);
    });
  } catch (error) {
    c.get("memory").release();
    // Drain the body. Closing a connection with unread bytes resets it, and the sender would never see the error.
    if (raw.body && !raw.body.locked) {
      await within(DISCARD_MS, "the sender", raw.body.pipeTo(new WritableStream())).catch(() => {});
    }
    throw error;
  }
}
