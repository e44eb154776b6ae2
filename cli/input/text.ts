import { createReadStream, statSync } from "node:fs";
import { messageOf } from "../../core/errors.ts";
import type { Progress } from "../progress.ts";

const HEAD_LENGTH = 64 * 1024;

/** Signs that the wrong decoder accepted the bytes: another encoding's byte-order mark, or UTF-16's zero bytes. */
const MISDECODED = /^(ï»¿|ÿþ|þÿ|\ufffe|.?\0.\0)/s;

export interface TextOptions {
  /** A name that `TextDecoder` knows. Default "utf-8". */
  encoding?: string;
  /** What to do about bytes that do not decode. By default, it names `--encoding`. */
  remedy?: string;
  progress?: Progress;
}

export interface TextInput {
  /** What messages call it. */
  name: string;
  /** The start of the text, for finding a header. */
  head: string;
  /** All of the text, the head included, with "\n" for every line end. It can be read once. */
  chunks: AsyncIterable<string>;
  /** What a record's `line` counts, if not lines. */
  unit?: "item";
}

export function placeIn({ name, unit }: TextInput, line: number): string {
  return `${name}, ${unit ?? "line"} ${line}`;
}

export class InputError extends Error {
  constructor(input: TextInput, line: number, problem: string) {
    super(`${placeIn(input, line)}: ${problem}`);
  }
}

/** Adds the file and line to any error that `read` throws, unless the error has them already. */
export function atLine<Result>(input: TextInput, line: number, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? error : new InputError(input, line, messageOf(error));
  }
}

async function openBytes(path: string): Promise<{ bytes: AsyncIterable<Uint8Array>; size: number | null }> {
  if (path === "-") return { bytes: process.stdin, size: null };
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error(`there is no file ${path}`);
  if (stats.isDirectory()) throw new Error(`${path} is a folder, not a file`);
  return { bytes: createReadStream(path), size: stats.isFile() ? stats.size : null };
}

function wrongEncoding(name: string, { encoding = "utf-8", remedy }: TextOptions): Error {
  const usual = `Name its encoding, as in --encoding windows-1252 (Excel's "CSV" in the West) or --encoding utf-16le ("Unicode Text"), or save it as UTF-8 ("CSV UTF-8").`;
  return new Error(`${name} is not ${encoding.toUpperCase()} text. ${remedy ?? usual}`);
}

async function* decode(path: string, name: string, options: TextOptions): AsyncGenerator<string> {
  const { encoding, progress } = options;
  const decoder = new TextDecoder(encoding, { fatal: true });
  const { bytes, size } = await openBytes(path);
  let read = 0;
  let afterReturn = false;
  try {
    for await (const chunk of bytes) {
      read += chunk.length;
      progress?.update(read, size);
      // Without `stream`, Node 20 reads windows-1252 as Latin-1, and loses € and curly quotes.
      const text = decoder.decode(chunk, { stream: true });
      if (text === "") continue;
      // A chunk may end between the two halves of CRLF.
      yield text.slice(afterReturn && text.startsWith("\n") ? 1 : 0).replace(/\r\n?/g, "\n");
      afterReturn = text.endsWith("\r");
    }
    yield decoder.decode();
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "ERR_ENCODING_INVALID_ENCODED_DATA") throw error;
    throw wrongEncoding(name, options);
  } finally {
    progress?.end();
  }
}

/** Reads ahead while `wantsMore` is true. `first` is the items read, and `all` is the whole stream, including them. */
export async function peek<Item>(items: AsyncIterable<Item>, wantsMore: (first: Item[]) => boolean) {
  const rest = items[Symbol.asyncIterator]();
  const first: Item[] = [];
  while (wantsMore(first)) {
    const { done, value } = await rest.next();
    if (done) break;
    first.push(value);
  }
  const unread = [...first];
  // A generator would add microtasks for each item, which is slow over a million episodes.
  const next = () => (unread.length > 0 ? Promise.resolve({ value: unread.shift() as Item }) : rest.next());
  const all: AsyncIterable<Item> = { [Symbol.asyncIterator]: () => ({ next, return: rest.return?.bind(rest) }) };
  return { first, all };
}

/** Streams a file, or standard input for "-". */
export async function openText(path: string, options: TextOptions = {}): Promise<TextInput> {
  const name = path === "-" ? "standard input" : path;
  const decoded = decode(path, name, options);
  const { first, all } = await peek(decoded, (chunks) => chunks.join("").length < HEAD_LENGTH);
  const head = first.join("");
  if (!MISDECODED.test(head)) return { name, head, chunks: all };
  await decoded.return(undefined);
  throw wrongEncoding(name, options);
}
