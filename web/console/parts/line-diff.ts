import { diffArrays, diffWordsWithSpace } from "diff";

// What an edit changes, line by line.

/** Unchanged lines on each side of a change. */
const CONTEXT = 3;
/** Past this many changes, a diff is slow to find and no easier to read than the two texts. */
const MOST_EDITS = { lines: 1000, words: 60 };

/** The argument names that coding agents and file servers use for the old and new text of an edit. */
const EDIT_FIELDS = [
  ["old_string", "new_string"],
  ["old_str", "new_str"],
  ["oldText", "newText"],
  ["oldString", "newString"],
] as const;

export interface Line {
  /** The text, including its line ending. */
  text: string;
  /** Counted from 1. It refers to the old text for a removed line, and otherwise to the new text. */
  number: number;
  change?: "removed" | "added";
  /** The text without its line end. The parts at odd positions are those that changed. */
  parts?: string[];
  /** A note about an invisible line ending that may matter. */
  ending?: string;
}

export const splitLines = (text: string): string[] => (text === "" ? [] : text.split(/(?<=\n)/));
export const withoutEnd = (line: string) => line.replace(/\r?\n$/, "");

/**
 * Notes invisible line endings. These matter because a shell joins a line that ends in a backslash to the next line,
 * but not if a space or a carriage return follows the backslash.
 */
function noteEndings(lines: Line[], finalEnd: (line: Line) => string | false = () => false): Line[] {
  const hasPlainEnds = lines.some(({ text }) => text.endsWith("\n") && !text.endsWith("\r\n"));
  for (const line of lines) {
    const shown = withoutEnd(line.text);
    const notes = [
      /[ \t]/.test(shown.slice(-1)) && (line.change || shown.trim() !== "") && "ends in a blank",
      line.text.endsWith("\r\n") && (hasPlainEnds || shown.endsWith("\\")) && "CRLF",
      finalEnd(line),
    ];
    line.ending = notes.filter(Boolean).join(", ") || undefined;
  }
  return lines;
}

export const linesOf = (text: string): Line[] =>
  noteEndings(splitLines(text).map((line, at) => ({ text: line, number: at + 1 })));

export function editIn(fields: Record<string, unknown>): readonly [string, string] | undefined {
  return EDIT_FIELDS.find((pair) => pair.every((name) => typeof fields[name] === "string"));
}

function markWords(removed: Line, added: Line): void {
  const words = diffWordsWithSpace(withoutEnd(removed.text), withoutEnd(added.text), {
    maxEditLength: MOST_EDITS.words,
  });
  // Splitting into words could break up an emoji, or separate an accent from its letter.
  if (!words || /[\p{M}\p{Cf}\p{Cs}]/u.test(removed.text + added.text)) return;
  for (const line of [removed, added]) {
    const parts = [""];
    for (const word of words.filter((each) => !each[line === added ? "removed" : "added"])) {
      if (word.added || word.removed) parts.push(word.value, "");
      else parts[parts.length - 1] += word.value;
    }
    line.parts = parts;
  }
}

/** Every line of both texts; undefined if they have too little in common. */
export function diffOf(before: string, after: string): Line[] | undefined {
  const changes = diffArrays(splitLines(before), splitLines(after), { maxEditLength: MOST_EDITS.lines });
  const numbers = { before: 0, after: 0 };
  const runs = changes?.map(({ value, added, removed }) =>
    value.map((text): Line => {
      if (!added) numbers.before++;
      if (!removed) numbers.after++;
      return {
        text,
        number: numbers[removed ? "before" : "after"],
        change: added ? "added" : removed ? "removed" : undefined,
      };
    }),
  );
  for (const [position, run] of runs?.entries() ?? []) {
    const next = runs?.[position + 1];
    if (run[0]?.change !== "removed" || next?.[0]?.change !== "added" || next.length !== run.length) continue;
    for (const [at, line] of run.entries()) markWords(line, next[at] as Line);
  }
  if (!runs) return undefined;
  const lines = runs.flat();
  // An edit that drops the last line end joins its text to the line that follows in the file.
  const last = ["added", "removed"].map((other) => lines.findLast(({ change }) => change !== other));
  const hasFinalEnd = before.endsWith("\n") || after.endsWith("\n");
  return noteEndings(lines, (line) => {
    if (!hasFinalEnd || !line.change || !last.includes(line)) return false;
    return line.text.endsWith("\n") ? "line end" : "no line end";
  });
}

/** Replaces each run of unchanged lines that is far from any change with the run's length. */
export function nearChanges(lines: Line[]): (Line | number)[] {
  const shown: (Line | number)[] = [];
  for (const [at, line] of lines.entries()) {
    const last = shown.at(-1);
    if (lines.slice(Math.max(0, at - CONTEXT), at + CONTEXT + 1).some(({ change }) => change)) shown.push(line);
    else if (typeof last === "number") shown[shown.length - 1] = last + 1;
    else shown.push(1);
  }
  return shown;
}
