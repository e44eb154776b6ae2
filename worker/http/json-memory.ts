import { LIMITS } from "../../core/limits.ts";
import { Problem } from "./problem.ts";

// Estimates how much memory JSON uses once it is parsed and a check has copied it. The weights were measured in
// workerd.

const PER_BYTE = 4;
const PER_CONTAINER = 110;
const PER_VALUE = 12;
/** V8 creates a hidden class for each new sequence of keys. */
const PER_NEW_KEY = 120;
/** V8 stores an object with a small integer key as an array, with a slot for every index up to that key. */
const PER_SLOT = 12;
const SMALL_INDEX = 1024;
const MOST_SLOTS = 5000;
/** In text up to this length, every key is assumed to be new. */
const SHORT_TEXT = 16 * 1024;
const FNV_BASIS = 0x811c9dc5;
const FNV_PRIME = 0x01000193;

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = [...'"\\,:[]{}'].map(
  (mark) => mark.charCodeAt(0),
);

interface Container {
  /** A hash of its keys so far. */
  keys: number;
  leastIndex: number;
  greatestIndex: number;
}

export const memoryOfBytes = (length: number) => PER_BYTE * length;

/** Returns the memory added by the key that runs from `start` to `end`. */
function noteKey(object: Container, text: string, start: number, end: number, seen: Uint8Array | undefined): number {
  const first = text.charAt(start);
  if (first === "\\" || (first >= "0" && first <= "9")) {
    const index = Number(text.slice(start, end).replaceAll("\\u003", ""));
    if (Number.isInteger(index) && index >= 0) {
      object.leastIndex = Math.min(object.leastIndex, index);
      object.greatestIndex = Math.max(object.greatestIndex, index);
      // Integer keys share no hidden class, so they cost memory in every object.
      return PER_NEW_KEY;
    }
  }
  if (!seen) return PER_NEW_KEY;
  for (let at = start; at <= end; at++) object.keys = Math.imul(object.keys ^ text.charCodeAt(at), FNV_PRIME);
  const place = (object.keys >>> 0) % seen.length;
  const isNew = seen[place] === 0;
  seen[place] = 1;
  return isNew ? PER_NEW_KEY : 0;
}

/** Scans the text before it is parsed, since a few megabytes of brackets could parse into more than an isolate has. */
export function memoryOfJson(text: string): number {
  const seen = text.length > SHORT_TEXT ? new Uint8Array(text.length >> 1) : undefined;
  const open: Container[] = [];
  let memory = memoryOfBytes(text.length);
  let containers = 0;
  let [start, end] = [0, 0];
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      start = at + 1;
      for (at++; at < text.length && text.charCodeAt(at) !== QUOTE; at++) if (text.charCodeAt(at) === BACKSLASH) at++;
      end = at;
    } else if (code === COMMA) {
      memory += PER_VALUE;
    } else if (code === COLON) {
      const object = open.at(-1);
      if (object) memory += noteKey(object, text, start, end, seen);
      // Otherwise, invalid JSON with repeated colons would rescan one long string for each colon.
      start = end;
    } else if (code === CLOSE_LIST || code === CLOSE_OBJECT) {
      const closed = open.pop();
      if (closed && closed.leastIndex < SMALL_INDEX) memory += PER_SLOT * Math.min(closed.greatestIndex, MOST_SLOTS);
    } else if (code === OPEN_LIST || code === OPEN_OBJECT) {
      memory += PER_CONTAINER;
      if (open.push({ keys: FNV_BASIS, leastIndex: Infinity, greatestIndex: 0 }) > LIMITS.jsonDepth)
        throw new Problem("LimitExceeded", `JSON may be nested ${LIMITS.jsonDepth} deep at most. Flatten the body`);
      if (++containers > LIMITS.jsonContainers) {
        throw new Problem(
          "LimitExceeded",
          `a body may hold ${LIMITS.jsonContainers} objects and arrays at most. Send less data`,
        );
      }
    }
  }
  return memory;
}
