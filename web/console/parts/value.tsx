import { isRecord } from "../../../client/json.ts";
import type { Action, Metadata } from "../../../core/gate/values.ts";
import { isRedactedText, REDACTED } from "../../../core/ledger/entries.ts";
import { count } from "../../shared/format.ts";
import { Part, Scroll } from "../../shared/layout.tsx";
import { hasUnseen, spelledOut, Text } from "../../shared/text.tsx";

/** Past this much JSON, a tree would be slow to draw and no easier to read. */
const LONGEST_TREE = 20_000;
const LONGEST_INDENTED = 200_000;
const DEEPEST_TREE = 5;
const LOOK_ALIKES = /\p{sc=Latin}[\p{sc=Cyrillic}\p{sc=Greek}]|[\p{sc=Cyrillic}\p{sc=Greek}]\p{sc=Latin}/u;

/** Whether any name or text within a JSON value passes `test`. */
function holds(value: unknown, test: (text: string) => boolean): boolean {
  if (typeof value === "string") return test(value);
  if (Array.isArray(value)) return value.some((item) => holds(item, test));
  return isRecord(value) && Object.entries(value).some(([name, item]) => test(name) || holds(item, test));
}

export const isRedacted = (value: unknown) => holds(value, isRedactedText);

function Tree({ value, depth }: { value: unknown; depth: number }) {
  if (value === REDACTED) return <span class="badge warn">redacted</span>;
  if (typeof value === "string") {
    return (
      <span class="string">
        "<Text>{value}</Text>"
      </span>
    );
  }
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  const isNumbers = Array.isArray(value) && value.every((item) => typeof item === "number");
  if (isNumbers) return <Text>{`[${value.join(", ")}]`}</Text>;
  if (entries.length === 0 || depth === DEEPEST_TREE) return <Text>{JSON.stringify(value)}</Text>;
  return (
    <dl class="tree">
      {entries.map(([name, item]) => (
        <div key={name}>
          <dt class="muted">
            <Text>{Array.isArray(value) ? `[${name}]` : /^\S+$/.test(name) ? name : `"${name}"`}</Text>
          </dt>
          <dd>
            <Tree value={item} depth={depth + 1} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

/** A JSON value, all of it. Text is quoted, so that "5" and 5 differ and a value's end can be seen. */
export function Value({ of }: { of: unknown }) {
  const { length } = JSON.stringify(of ?? null);
  if (length <= LONGEST_TREE) {
    return (
      <div class="value">
        <Tree value={of ?? null} depth={0} />
      </div>
    );
  }
  return (
    <>
      <p class="notice warn">This is long: {count(length)} characters. Scroll the box to read it all.</p>
      <div class="value long">
        <Scroll label="A long value">
          <pre class="text">{spelledOut(JSON.stringify(of, null, length <= LONGEST_INDENTED ? 1 : 0))}</pre>
        </Scroll>
      </div>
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
export function Stated({ metadata = {} }: { metadata?: Metadata }) {
  if (Object.keys(metadata).length === 0) return null;
  return (
    <Part title="Stated by the caller">
      <Value of={metadata} />
    </Part>
  );
}

/** Says why a value may not be what it seems. */
export function Disguises({ of }: { of: unknown }) {
  return (
    <>
      {holds(of, hasUnseen) && (
        <p class="notice bad">
          The text holds characters that are invisible or change the order of reading. Each is shown by its code.
        </p>
      )}
      {holds(of, (text) => LOOK_ALIKES.test(text)) && (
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
