import type { SampleList } from "../../../core/api/replies.ts";
import { isLabelled } from "../../../core/ledger/entries.ts";
import { taskOf } from "../../../core/ledger/identity.ts";
import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { shellWord } from "../../../core/shell.ts";
import { count, counted } from "../../shared/format.ts";
import { Text } from "../../shared/text.tsx";
import { questionsOf } from "../labels/answers.ts";
import { useLabels } from "../labels/unsaved.tsx";
import { Steps } from "../parts/command.tsx";
import { Empty } from "../parts/states.tsx";
import type { Walk } from "./walk.ts";

function Enough({ walk, list: { tasksNeeded, pooled } }: { walk: Walk; list: SampleList }) {
  const labels = useLabels();
  const points = walk.records.filter(({ stage }) => stage === 1);
  const whose = (record: DecisionRecord) => (pooled ? "All doers" : record.doer);
  return (
    <ul class="objections" aria-label="Labelled tasks">
      {[...new Set(points.map(whose))].sort().map((name) => {
        const labelled = points.filter((record) => whose(record) === name && isLabelled(labels.label(record)));
        const { size } = new Set(labelled.map((record) => taskOf(record) ?? record.id));
        return (
          <li key={name}>
            <Text>{name}</Text>: {counted(size, "task")} labelled, and calibration needs {count(tasksNeeded)}.{" "}
            {size < tasksNeeded && <strong>Label at least {count(tasksNeeded - size)} more.</strong>}
          </li>
        );
      })}
    </ul>
  );
}

export function Finished({ gate, walk, list }: { gate: string; walk: Walk; list?: SampleList }) {
  const { records, pruned } = walk;
  if (records.length === 0) return <Empty title="This sample has no decisions" />;
  const open = records.filter((record) => walk.isOpen(record)).length;
  const whole = records.filter((record) =>
    questionsOf(record).every((question) => typeof walk.answerOf(record, question) === "boolean"),
  ).length;
  const unsure = records.length - open - whole;
  const calibrate = {
    text: "Calibrate each doer on its labelled samples.",
    command: `npx margingate calibrate ${shellWord(gate)} --from-ledger`,
  };
  return (
    <div class="card">
      <h2>End of the sample</h2>
      <p>
        {count(whole)} of {counted(records.length, "decision")} fully labelled.{" "}
        {unsure > 0 && `${count(unsure)} with “cannot tell”. `}
        {open > 0 && `${count(open)} still to answer. `}
        {whole < records.length && "Calibration counts a candidate with no label as unsafe. "}
        {pruned > 0 && `${count(pruned)} more have been pruned from the ledger.`}
      </p>
      <div class="row">
        <button type="button" onClick={() => walk.back()}>
          Previous <kbd>k</kbd>
        </button>
        {open > 0 && (
          <button type="button" class="primary" onClick={() => walk.start()}>
            Go to the first with no answer
          </button>
        )}
      </div>
      {list && list.tasksNeeded > 0 && (
        <>
          <Enough walk={walk} list={list} />
          <h3>To calibrate</h3>
          <Steps of={[calibrate, { text: "Deploy, or restart serve.", command: "npx wrangler deploy" }]} />
        </>
      )}
    </div>
  );
}
