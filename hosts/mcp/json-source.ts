const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = Buffer.from('"\\,:{}[]');
const SPACES = new Set(Buffer.from(" \t\r\n"));
const BYTE_ORDER_MARK = Buffer.from("\ufeff");

export interface Member {
  /** Undefined in an array. */
  key: string | undefined;
  value: JsonSource;
  /** The whole member as written, including its key and any white space. */
  bytes: Buffer;
}

function trimmed(bytes: Buffer): Buffer {
  const isContent = (byte: number) => !SPACES.has(byte);
  return bytes.subarray(Math.max(0, bytes.findIndex(isContent)), bytes.findLastIndex(isContent) + 1);
}

function closingQuote(bytes: Buffer, opening: number): number {
  for (let at = bytes.indexOf('"', opening + 1); at !== -1; at = bytes.indexOf('"', at + 1)) {
    let backslashes = 0;
    while (bytes[at - backslashes - 1] === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return at;
  }
  return bytes.length;
}

/**
 * JSON as it was written, with every digit and every repeated key. It finds members by brackets and quotes alone, so
 * that a broken message can still be answered under its id. Only `parse` says whether it is valid.
 */
export class JsonSource {
  readonly bytes: Buffer;
  readonly #content: Buffer;
  #outline?: { members: Member[]; isClosed: boolean };

  constructor(bytes: Buffer) {
    this.bytes = bytes;
    this.#content = trimmed(bytes.subarray(0, 3).equals(BYTE_ORDER_MARK) ? bytes.subarray(3) : bytes);
  }

  get text(): string {
    return this.#content.toString();
  }

  get isBlank(): boolean {
    return this.#content.length === 0;
  }

  get isObject(): boolean {
    return this.#content[0] === OPEN_OBJECT;
  }

  get isArray(): boolean {
    return this.#content[0] === OPEN_ARRAY;
  }

  get isNumber(): boolean {
    return /[\d-]/.test(this.#content.toString("latin1", 0, 1));
  }

  get isNull(): boolean {
    return this.#content.length === 4 && this.text === "null";
  }

  /** Undefined for anything but a string. */
  get string(): string | undefined {
    return this.#content[0] === QUOTE ? (this.parse() as string | undefined) : undefined;
  }

  /** Whether the text is one complete object or array, with nothing after it. */
  get isClosed(): boolean {
    return this.#split().isClosed;
  }

  get members(): Member[] {
    return this.#split().members;
  }

  has(key: string): boolean {
    return this.members.some((member) => member.key === key);
  }

  /** Null counts as absent, since many libraries write it for a field that is not set. */
  get(key: string): JsonSource | undefined {
    const value = this.members.findLast((member) => member.key === key)?.value;
    return value?.isNull ? undefined : value;
  }

  /** Undefined if it is not JSON. */
  parse(): unknown {
    try {
      return JSON.parse(this.bytes.toString());
    } catch {
      return undefined;
    }
  }

  #split(): { members: Member[]; isClosed: boolean } {
    if (this.#outline) return this.#outline;
    const bytes = this.#content;
    const members: Member[] = [];
    let depth = this.isObject || this.isArray ? 1 : 0;
    let start = 1;
    let from = start;
    let key: string | undefined;
    const endMember = (end: number) => {
      const value = new JsonSource(trimmed(bytes.subarray(from, end)));
      if (!value.isBlank) members.push({ key, value, bytes: bytes.subarray(start, end) });
      start = end + 1;
      from = start;
      key = undefined;
    };

    let at = 1;
    for (; depth > 0 && at < bytes.length; at++) {
      const byte = bytes[at];
      if (byte === QUOTE) at = closingQuote(bytes, at);
      else if (byte === OPEN_OBJECT || byte === OPEN_ARRAY) depth++;
      else if (byte === CLOSE_OBJECT || byte === CLOSE_ARRAY) {
        if (--depth === 0) endMember(at);
      } else if (depth === 1 && byte === COMMA) endMember(at);
      else if (depth === 1 && byte === COLON) {
        key = new JsonSource(bytes.subarray(from, at)).string;
        from = at + 1;
      }
    }
    if (depth > 0) endMember(bytes.length);
    this.#outline = { members, isClosed: depth === 0 && start > 1 && at === bytes.length };
    return this.#outline;
  }
}
