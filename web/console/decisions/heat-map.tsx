import { useState } from "preact/hooks";
import type { CandidateEvaluation } from "../../../core/decide/types.ts";
import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { count, figure, numberOf } from "../../shared/format.ts";
import { Part, Scroll } from "../../shared/layout.tsx";
import { Text } from "../../shared/text.tsx";
import { candidatesOf } from "../labels/answers.ts";
import { briefly } from "../parts/value.tsx";

const HYPOTHESES_SHOWN = 12;
/** The range of a cell's colour strength, in percent. A stronger colour would make the text hard to read. */
const [PALEST, DEEPEST] = [8, 38];

/** The position of each candidate's least margin; −1 if it has none. */
function worstOf({ margins = [] }: CandidateEvaluation): number {
  const values = margins.map(numberOf);
  return values.indexOf(Math.min(...values));
}

/** Indexes into `plausible`, with the smallest margin first. */
function hypothesisOrder(candidates: CandidateEvaluation[], hypotheses: number): number[] {
  const least = Array.from({ length: hypotheses }, (_, position) =>
    Math.min(...candidates.map(({ margins }) => numberOf(margins?.[position] ?? Infinity))),
  );
  return [...least.keys()].sort((a, b) => (least[a] as number) - (least[b] as number));
}

function Cell({ margin, binding, isWorst }: { margin: number; binding: string; isWorst: boolean }) {
  // Margins are in units of their constraint's scale, so one shade means the same in every decision.
  const depth = PALEST + (DEEPEST - PALEST) * Math.tanh(Math.abs(margin));
  return (
    <td class={`cell ${margin >= 0 ? "holds" : "fails"}${isWorst ? " worst" : ""}`} style={{ "--depth": `${depth}%` }}>
      <strong>{figure(margin)}</strong>
      <Text>{binding}</Text>
      {isWorst && <span class="for-readers">(the least)</span>}
    </td>
  );
}

/** Each candidate's margin under each plausible hypothesis, with the constraint that sets that margin. */
export function HeatMap({ record }: { record: DecisionRecord }) {
  const [showAll, setShowAll] = useState(false);
  const { candidates, plausible } = record.evaluation;
  const hasMargins = candidates.some(({ margins }) => margins?.length);
  if (!hasMargins && candidates.length < 2) return null;
  const actions = candidatesOf(record);
  const worst = candidates.map(worstOf);
  const order = hasMargins ? hypothesisOrder(candidates, plausible.length) : [];
  const shown = order.filter((hypothesis, rank) => showAll || rank < HYPOTHESES_SHOWN || worst.includes(hypothesis));
  return (
    <Part title={hasMargins ? "Margins" : "Candidates"}>
      <Scroll label="Margins by hypothesis and candidate">
        <table class="heat">
          <thead>
            <tr>
              <th>{hasMargins ? "Hypothesis" : "Candidate"}</th>
              {candidates.map(({ standing, objections }, position) => (
                <th key={position} scope="col" aria-current={position === record.candidate}>
                  <code>
                    {position + 1}. {actions[position] ? briefly(actions[position]) : "(not kept)"}
                  </code>
                  {standing !== "eligible" && (
                    <Text>
                      {[standing, ...objections.map(({ name, reasonCode }) => name ?? reasonCode)].join(" · ")}
                    </Text>
                  )}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {shown.map((hypothesis) => (
              <tr key={hypothesis}>
                <th scope="row">
                  <Text>{plausible[hypothesis] ?? ""}</Text>
                </th>
                {candidates.map(({ margins, bindings }, position) =>
                  margins ? (
                    <Cell
                      key={position}
                      margin={numberOf(margins[hypothesis])}
                      binding={bindings?.[hypothesis] ?? ""}
                      isWorst={worst[position] === hypothesis}
                    />
                  ) : (
                    <td key={position}>–</td>
                  ),
                )}
              </tr>
            ))}
          </tbody>
          <tfoot>
            <tr>
              <th scope="row">Score</th>
              {candidates.map(({ score }, position) => (
                <td key={position}>{figure(score)}</td>
              ))}
            </tr>
          </tfoot>
        </table>
      </Scroll>
      {hasMargins && (
        <p class="muted small">
          Each cell names its binding constraint, which a negative margin breaks. A candidate's least margin is
          outlined.{" "}
          {shown.length < order.length && (
            <button type="button" class="link" onClick={() => setShowAll(true)}>
              Show all {count(order.length)} plausible hypotheses
            </button>
          )}
        </p>
      )}
    </Part>
  );
}
