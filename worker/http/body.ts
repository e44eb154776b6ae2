import { LIMITS } from "../../core/limits.ts";
import { hasScope } from "../../core/scopes.ts";
import { within } from "../time.ts";
import type { RouteContext } from "./context.ts";
import { memoryOfBytes } from "./json-memory.ts";
import { Problem } from "./problem.ts";

const DISCARD_MS = 10_000;
const STEPS = [16 * 1024, LIMITS.bodyBytes, LIMITS.evidenceBodyBytes];

/** `expected` is how long it may yet grow. */
function admitBytes(c: RouteContext, length: number, expected = length): void {
  const limit = hasScope(c.get("principal"), "evidence") ? LIMITS.evidenceBodyBytes : LIMITS.bodyBytes;
  if (length > limit) {
    throw new Problem("BodyTooLarge", `a request body may be ${limit / 2 ** 20} MiB at most with this key`);
  }
  c.get("reservation").claim("body", memoryOfBytes(Math.min(expected, limit)));
}

async function readChunks(c: RouteContext, body: ReadableStream<Uint8Array>): Promise<string> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of body.values({ preventCancel: true })) {
    length += chunk.length;
    // In large steps. If many grew byte by byte, they would crowd each other out and none would be served.
    admitBytes(
      c,
      length,
      STEPS.find((step) => length <= step),
    );
    chunks.push(chunk);
  }
  return new Blob(chunks).text();
}

/** The body, if the key may send so much and the isolate has room for it. */
export async function readText(c: RouteContext): Promise<string> {
  const { raw } = c.req;
  // The runtime holds a sender to the length that it states.
  const length = raw.headers.has("transfer-encoding") ? NaN : Number(raw.headers.get("content-length") ?? NaN);
  try {
    if (length >= 0) admitBytes(c, length);
    // Merely looking at `body` makes a stream of it, which is slower to read.
    const reading = length >= 0 || !raw.body ? raw.text() : readChunks(c, raw.body);
    // A timer for each request would cost a twentieth of the throughput.
    return await new Promise<string>((resolve, reject) => {
      c.get("reservation").onAbandoned = () => reject(new Problem("Unavailable", "the body took too long to arrive"));
      reading.then(resolve, reject);
    });
  } catch (error) {
    c.get("reservation").release();
    // A connection that closes on unread bytes is reset, and the sender would never see why.
    if (raw.body && !raw.body.locked) {
      await within(DISCARD_MS, "the sender", raw.body.pipeTo(new WritableStream())).catch(() => {});
    }
    throw error;
  }
}
