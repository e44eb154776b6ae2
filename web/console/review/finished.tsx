import type { SampleList } from "../../../core/api/replies.ts";
import { labelsAdvised } from "../../../core/calibrate/advised.ts";
import { isLabelled } from "../../../core/ledger/entries.ts";
import { taskOf } from "../../../core/ledger/identity.ts";
import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { shellWord } from "../../../core/shell.ts";
import { count, counted } from "../../shared/format.ts";
import { spelledOut, Text } from "../../shared/text.tsx";
import { answerTo, questionsOf } from "../labels/answers.ts";
import { Steps } from "../parts/command.tsx";
import { Empty } from "../parts/states.tsx";
import type { Walk } from "./walk.ts";

interface FinishedProps {
  gate: string;
  /** The sample's id. */
  id: string;
  walk: Walk;
  list?: SampleList;
}

/** One doer's part of the sample. If all doers share one calibration, it is the whole sample, and `doer` is empty. */
interface Share {
  doer: string;
  calls: number;
  unlabelled: number;
  labelledTasks: number;
}

function sharesOf(walk: Walk, { pooled }: SampleList): Share[] {
  const points = walk.records.filter(({ stage }) => stage === 1);
  const whose = (record: DecisionRecord) => (pooled ? "" : record.doer);
  return [...new Set(points.map(whose))].sort().map((doer) => {
    const own = points.filter((record) => whose(record) === doer);
    const labelled = own.filter((record) => isLabelled(walk.labelOf(record)));
    const tasks = new Set(labelled.map((record) => taskOf(record) ?? record.id));
    return { doer, calls: own.length, unlabelled: own.length - labelled.length, labelledTasks: tasks.size };
  });
}

/** Why calibrating on this part of the sample would certify little or nothing, if that is so. */
function shortfallOf({ calls, unlabelled, labelledTasks }: Share, list: SampleList): string | undefined {
  const advised = labelsAdvised(list.tasksNeeded);
  if (labelledTasks < list.tasksNeeded) return `Label at least ${count(list.tasksNeeded - labelledTasks)} more.`;
  if (calls < advised) return `So few may certify little: draw a sample with ${count(advised)} such calls.`;
  if (unlabelled <= list.mostUnlabelled * calls) return undefined;
  return `${count(unlabelled)} of its ${count(calls)} calls have no label, so the gate would certify little.`;
}

/**
 * A calibrate command for each doer with enough labels. A command for the whole gate would also include other doers'
 * unlabelled calls.
 */
function Calibrating({ gate, id, walk, list, isWhole }: Required<FinishedProps> & { isWhole: boolean }) {
  const { tasksNeeded, pooled, samples } = list;
  const shares = sharesOf(walk, list);
  const approvals = walk.takesApprovals ? " --approvals-as-labels" : "";
  const steps = shares
    .filter((share) => !shortfallOf(share, list))
    .map(({ doer }) => ({
      text: pooled ? "Calibrate on the labelled samples." : `Calibrate ${spelledOut(doer)} on its labelled samples.`,
      command: `npx margingate calibrate ${shellWord(gate)} --from-ledger${pooled ? "" : ` --doer ${shellWord(doer)}`}${approvals}`,
    }));
  const isOfOne = pooled && samples.find((sample) => sample.id === id)?.doer !== undefined;
  return (
    <>
      <ul class="objections" aria-label="Labelled tasks">
        {shares.map((share) => (
          <li key={share.doer}>
            <Text>{share.doer || "All doers"}</Text>: {counted(share.labelledTasks, "task")} labelled, and calibration
            needs {count(tasksNeeded)}. <strong>{shortfallOf(share, list)}</strong>
          </li>
        ))}
      </ul>
      {steps.length > 0 && <h3>To calibrate</h3>}
      {steps.length === 0 ? null : isOfOne ? (
        <p>This gate's threshold serves every doer, so draw a sample of them all.</p>
      ) : isWhole ? (
        <Steps of={[...steps, { text: "Deploy, or restart serve.", command: "npx wrangler deploy" }]} />
      ) : (
        <p>Answer the rest first, or the gate will certify little.</p>
      )}
    </>
  );
}

export function Finished({ gate, id, walk, list }: FinishedProps) {
  const { records, pruned } = walk;
  if (records.length === 0) return <Empty title="This sample has no decisions" />;
  const open = records.filter((record) => walk.isOpen(record)).length;
  const whole = records.filter((record) =>
    questionsOf(record).every((question) => typeof answerTo(question, walk.labelOf(record)) === "boolean"),
  ).length;
  const unsure = records.length - open - whole;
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
      {list && list.tasksNeeded > 0 && <Calibrating gate={gate} id={id} walk={walk} list={list} isWhole={open === 0} />}
    </div>
  );
}
