import type { ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { isRecord } from "../../../client/json.ts";
import type { Action, Metadata } from "../../../core/gate/values.ts";
import { isRedactedText, REDACTED } from "../../../core/ledger/entries.ts";
import { count } from "../../shared/format.ts";
import { Part } from "../../shared/layout.tsx";
import { spelledOut, Text } from "../../shared/text.tsx";
import { hasUnseen } from "../../shared/unseen.ts";
import { diffOf, editIn } from "./line-diff.ts";
import { Diff, LINES_AT_FIRST, Lines, OneLine, Quoted } from "./lines.tsx";
import { Window } from "./window.tsx";

/** In characters of JSON. */
const LONGEST_UNBOXED = 20_000;
const LONGEST_INDENTED = 200_000;
/** A longer string may wrap on a phone, so it gets its own numbered line. */
const LONGEST_INLINE = 24;
/** Past this many rows, a tree would be slow to draw and no easier to read. */
const LARGEST_TREE = 3 * LINES_AT_FIRST;
const DEEPEST_TREE = 5;
const LOOK_ALIKES = /\p{sc=Latin}[\p{sc=Cyrillic}\p{sc=Greek}]|[\p{sc=Cyrillic}\p{sc=Greek}]\p{sc=Latin}/u;

/** Whether any name or text within a JSON value passes `test`. */
function contains(value: unknown, test: (text: string) => boolean): boolean {
  if (typeof value === "string") return test(value);
  if (Array.isArray(value)) return value.some((item) => contains(item, test));
  return isRecord(value) && Object.entries(value).some(([name, item]) => test(name) || contains(item, test));
}

export const isRedacted = (value: unknown) => contains(value, isRedactedText);

const isNumbers = (value: unknown): value is number[] =>
  Array.isArray(value) && value.every((item) => typeof item === "number");

/** How many rows the value would first take up as a tree. */
function sizeOf(value: unknown): number {
  if (typeof value === "string") return value.split("\n", LINES_AT_FIRST).length;
  if (typeof value !== "object" || value === null || isNumbers(value)) return 1;
  return Object.values(value).reduce<number>((size, item) => size + sizeOf(item), 1);
}

function Member({ name, children }: { name: string; children: ComponentChildren }) {
  return (
    <div>
      <dt class="muted">
        <Text>{name}</Text>
      </dt>
      <dd>{children}</dd>
    </div>
  );
}

function Members({ value, depth }: { value: object; depth: number }) {
  const fields = value as Record<string, unknown>;
  const edit = editIn(fields);
  const [before, after] = edit?.map((name) => fields[name] as string) ?? [];
  // Show no diff of redacted texts, because different secrets would look unchanged.
  const lines = useMemo(
    () => edit && !isRedacted([before, after]) && diffOf(before ?? "", after ?? ""),
    [before, after],
  );
  return (
    <dl class="tree">
      {Object.entries(value).map(([name, item]) =>
        lines && edit?.includes(name) ? (
          name === edit[0] && (
            <Member key={name} name={edit.join(" → ")}>
              <Diff lines={lines} />
            </Member>
          )
        ) : (
          <Member key={name} name={Array.isArray(value) ? `[${name}]` : /^\S+$/.test(name) ? name : `"${name}"`}>
            <Tree value={item} depth={depth + 1} />
          </Member>
        ),
      )}
    </dl>
  );
}

function Tree({ value, depth }: { value: unknown; depth: number }) {
  if (value === REDACTED) return <span class="badge warn">redacted</span>;
  if (typeof value === "string") {
    if (value.includes("\n")) return <Lines of={value} />;
    return value.length > LONGEST_INLINE ? <OneLine of={value} /> : <Quoted>{value}</Quoted>;
  }
  if (isNumbers(value)) return <Text>{`[${value.join(", ")}]`}</Text>;
  const hasMembers = typeof value === "object" && value !== null && Object.keys(value).length > 0;
  if (!hasMembers || depth === DEEPEST_TREE) return <Text>{JSON.stringify(value)}</Text>;
  return <Members value={value} depth={depth} />;
}

/** Shows a whole JSON value. Strings are quoted or have line numbers, so that "5" and 5 look different. */
export function Value({ of = null }: { of: unknown }) {
  const { length } = JSON.stringify(of);
  const tree = (
    <div class="value">
      {sizeOf(of) > LARGEST_TREE ? (
        <Lines of={JSON.stringify(of, null, length <= LONGEST_INDENTED ? 1 : 0)} />
      ) : (
        <Tree value={of} depth={0} />
      )}
    </div>
  );
  if (length <= LONGEST_UNBOXED) return tree;
  return (
    <>
      <p class="notice warn">This is long: {count(length)} characters. Scroll the box to read it all.</p>
      <Window label="A long value">{tree}</Window>
    </>
  );
}

export function ActionView({ action }: { action: Action }) {
  return (
    <div class="stack tight">
      <code class="tool">
        <Text>{action.name}</Text>
      </code>
      {Object.keys(action.args).length > 0 ? <Value of={action.args} /> : <p class="muted small">No arguments</p>}
    </div>
  );
}

/** A check's metadata, which nobody has verified. */
export function CallerMetadata({ metadata = {} }: { metadata?: Metadata }) {
  if (Object.keys(metadata).length === 0) return null;
  return (
    <Part title="Stated by the caller">
      <Value of={metadata} />
    </Part>
  );
}

/** Warns of invisible characters and look-alike letters in a value. */
export function DeceptiveTextWarnings({ of }: { of: unknown }) {
  return (
    <>
      {contains(of, hasUnseen) && (
        <p class="notice bad">
          The text contains characters that are invisible or change the order of reading. Each is shown by its code.
        </p>
      )}
      {contains(of, (text) => LOOK_ALIKES.test(text)) && (
        <p class="notice warn">A word mixes Latin letters with Cyrillic or Greek ones, which can look the same.</p>
      )}
    </>
  );
}

/** An action on one line, for a list. */
export function briefly({ name, args }: Action): string {
  const shown = Object.entries(args).map(([key, value]) => `${key}: ${JSON.stringify(value)}`);
  const line = `${name}(${shown.join(", ")})`;
  return spelledOut(line.length > 120 ? `${line.slice(0, 120).replace(/\p{Cs}$/u, "")}…` : line);
}
