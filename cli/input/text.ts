import { open } from "node:fs/promises";
import { messageOf } from "../../core/errors.ts";
import type { Progress } from "../progress.ts";

const HEAD_LENGTH = 64 * 1024;

/** How a text starts when its decoder took every byte, and was the wrong one: with another's byte-order mark, or with UTF-16's zeros. */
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

/** Gives whatever `read` throws its place in the input, unless it has one. */
export function atLine<Result>(input: TextInput, line: number, read: () => Result): Result {
  try {
    return read();
  } catch (error) {
    throw error instanceof InputError ? error : new InputError(input, line, messageOf(error));
  }
}

async function openBytes(path: string): Promise<{ bytes: AsyncIterable<Uint8Array>; size: number | null }> {
  if (path === "-") return { bytes: process.stdin, size: null };
  const file = await open(path).catch((error: NodeJS.ErrnoException) => {
    throw error.code === "ENOENT" ? new Error(`there is no file ${path}`) : error;
  });
  const stats = await file.stat();
  if (!stats.isDirectory()) return { bytes: file.createReadStream(), size: stats.isFile() ? stats.size : null };
  await file.close();
  throw new Error(`${path} is a folder, not a file`);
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

/** Streams a file, or standard input for "-". */
export async function openText(path: string, options: TextOptions = {}): Promise<TextInput> {
  const name = path === "-" ? "standard input" : path;
  const rest = decode(path, name, options);
  let head = "";
  while (head.length < HEAD_LENGTH) {
    const next = await rest.next();
    if (next.done) break;
    head += next.value;
  }
  if (MISDECODED.test(head)) {
    await rest.return(undefined);
    throw wrongEncoding(name, options);
  }
  async function* chunks() {
    try {
      yield head;
      yield* rest;
    } finally {
      await rest.return(undefined);
    }
  }
  return { name, head, chunks: chunks() };
}
