import { useMemo, useState } from "preact/hooks";
import { count, counted } from "../../shared/format.ts";
import { Text } from "../../shared/text.tsx";
import { type Line, linesOf, nearChanges, withoutEnd } from "./line-diff.ts";
import "./lines.css";

/** Further lines are rendered only on request, since a queue may contain many long texts. */
export const LINES_AT_FIRST = 2000;
const SIGNS = { removed: "−", added: "+" };

const describeEnds = (lines: Line[]) => lines.some(({ text }) => text.endsWith("\r\n")) && ", with Windows line ends";

function Row({ line }: { line: Line }) {
  const { text, number, change, ending, parts = [withoutEnd(text)] } = line;
  const Changed = change === "added" ? "ins" : "del";
  return (
    <div class={change ? `numbered ${change}` : "numbered"} data-line={`${change ? SIGNS[change] : ""}${number}`}>
      {parts.map((part, at) =>
        at % 2 ? (
          <Changed>
            <Text>{part}</Text>
          </Changed>
        ) : (
          <Text>{part}</Text>
        ),
      )}
      {ending && <span class="ending" data-note={ending} />}
    </div>
  );
}

function Rows({ rows }: { rows: (Line | number)[] }) {
  const [shown, setShown] = useState(LINES_AT_FIRST);
  const digits = String(
    rows.reduce<number>((most, row) => Math.max(most, typeof row === "number" ? 0 : row.number), 0),
  );
  return (
    <div class="lines" style={{ "--digits": digits.length }}>
      {rows
        .slice(0, shown)
        .map((row) =>
          typeof row === "number" ? <p class="skipped muted">{counted(row, "unchanged line")}</p> : <Row line={row} />,
        )}
      {rows.length > shown && (
        <button type="button" onClick={() => setShown(5 * shown)}>
          {count(rows.length - shown)} more lines are not shown yet
        </button>
      )}
    </div>
  );
}

/** Numbers each line and marks wrapped rows, so that wrapping cannot be confused with a real line ending. */
export function Lines({ of: text }: { of: string }) {
  const lines = useMemo(() => linesOf(text), [text]);
  return (
    <>
      <span class="muted small">
        {counted(lines.length, "line")}
        {text.endsWith("\n") && " and a final line end"}
        {describeEnds(lines)}
      </span>
      <Rows rows={lines} />
    </>
  );
}

/** A text of one line. Its quotes show where it ends. */
export function OneLine({ of: text }: { of: string }) {
  return (
    <div class="lines">
      <div class="numbered" data-line="1">
        <Quoted>{text}</Quoted>
      </div>
    </div>
  );
}

export function Quoted({ children }: { children: string }) {
  return (
    <span class="string">
      "<Text>{children}</Text>"
    </span>
  );
}

export function Diff({ lines }: { lines: Line[] }) {
  const [isWhole, setWhole] = useState(false);
  const near = useMemo(() => nearChanges(lines), [lines]);
  const changed = (change: Line["change"]) => lines.filter((line) => line.change === change);
  const [removed, added] = [changed("removed"), changed("added")];
  return (
    <>
      <span class="muted small">
        {counted(removed.length, "line")} removed, {count(added.length)} added{describeEnds(lines)}{" "}
        {near.some((row) => typeof row === "number") && (
          <button type="button" class="link" onClick={() => setWhole(!isWhole)}>
            {isWhole ? "Hide" : "Show"} unchanged lines
          </button>
        )}
      </span>
      <Rows rows={isWhole ? lines : near} />
    </>
  );
}
