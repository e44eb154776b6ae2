import type { Writable } from "node:stream";
import { JsonSource } from "./json-source.ts";
import { Message } from "./messages.ts";

/** Far above the SDK's default, so that the proxy does not refuse a large resource that both ends accept. */
export const MESSAGE_BYTES = 256 * 1024 * 1024;
export const OVER_THE_LIMIT = `larger than the proxy's limit of ${MESSAGE_BYTES / 2 ** 20} MiB`;

const KEPT_BYTES = 4096;
const LAST_ID = /[,{]\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$/;

/** The two ends of a message that was too long to keep. Some libraries write the id first, and some last. */
export class OversizedMessage extends Message {
  readonly #tail: Buffer;

  constructor(head: Buffer, tail: Buffer) {
    super(head);
    this.#tail = tail;
  }

  override get id(): JsonSource | undefined {
    const [, last] = LAST_ID.exec(this.#tail.toString()) ?? [];
    return super.id ?? (last === undefined ? undefined : new JsonSource(Buffer.from(last)));
  }
}

/** Reads one message per line. `readline` is avoided: it also splits at carriage returns, and decodes the bytes. */
export async function* readMessages(input: AsyncIterable<Buffer>): AsyncGenerator<Message> {
  let pieces: Buffer[] = [];
  let length = 0;
  let head: Buffer | undefined;

  function add(piece: Buffer): void {
    pieces.push(piece);
    length += piece.length;
    if (length <= MESSAGE_BYTES) return;
    head ??= Buffer.concat(pieces, KEPT_BYTES);
    pieces = [Buffer.concat(pieces.slice(-2)).subarray(-KEPT_BYTES)];
  }

  function* endLine(): Generator<Message> {
    const bytes = Buffer.concat(pieces);
    const message = head ? new OversizedMessage(head, bytes) : new Message(bytes);
    [pieces, length, head] = [[], 0, undefined];
    if (!message.isBlank) yield message;
  }

  for await (let chunk of input) {
    for (let end = chunk.indexOf("\n"); end !== -1; end = chunk.indexOf("\n")) {
      add(chunk.subarray(0, end));
      yield* endLine();
      chunk = chunk.subarray(end + 1);
    }
    add(chunk);
  }
  yield* endLine();
}

export function writeMessage(output: Writable, { bytes }: Message): void {
  output.write(Buffer.concat([bytes, Buffer.from("\n")]));
}
