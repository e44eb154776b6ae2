import { useEffect, useRef } from "preact/hooks";
import type { GateSummary, PersonsAnswer } from "../../../core/api/replies.ts";
import { describeScope } from "../../../core/controls/halts.ts";
import { amountText } from "../../../core/controls/wording.ts";
import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { figure } from "../../shared/format.ts";
import { Facts, Fold, Part } from "../../shared/layout.tsx";
import { Text } from "../../shared/text.tsx";
import { linkTo } from "../address.ts";
import { useLabels } from "../labels/unsaved.tsx";
import { Badge } from "../parts/badge.tsx";
import { describeLimits } from "../parts/limits.ts";
import { Objections } from "../parts/objections.tsx";
import { Loaded } from "../parts/states.tsx";
import { fullTime, Time } from "../parts/time.tsx";
import { ActionView, briefly, DeceptiveTextWarnings, Value } from "../parts/value.tsx";
import { useRemote } from "../remote.ts";
import { route, useSession } from "../session.ts";
import { Features } from "./features.tsx";
import { HazardPreview } from "./hazard.tsx";
import { HeatMap } from "./heat-map.tsx";
import { LabelForm, LabelView } from "./label-form.tsx";
import { Situation } from "./situation.tsx";
import { SpentBudgets } from "./spent.tsx";

function Caveats({ record: { override, evaluation } }: { record: DecisionRecord }) {
  const { enforcement, whyVoid, error, halt } = evaluation;
  const caveats = [
    halt && `${halt.by} had halted ${describeScope(halt)}, on ${fullTime(halt.at)}: “${halt.reason}”`,
    override?.accepted && `Passed on the approval of ${override.approvedBy}.`,
    override?.accepted === false && `An override token was refused: ${override.error}.`,
    enforcement !== "enforce" && !halt && `The mode was ${enforcement}, so the decision may differ from the verdict.`,
    whyVoid && `VOID: ${whyVoid}`,
    error && `Failed: ${error}`,
  ];
  return caveats.map(
    (caveat) =>
      caveat && (
        <p key={caveat} class="notice warn">
          <Text>{caveat}</Text>
        </p>
      ),
  );
}

function Answered({ answer: { state, by, at, note } }: { answer: PersonsAnswer }) {
  return (
    <Part title="A person's answer">
      <p>
        <Badge word={state} /> by <Text>{by}</Text>, <Time at={at} />
      </p>
      {note && (
        <p>
          “<Text>{note}</Text>”
        </p>
      )}
    </Part>
  );
}

function AnsweredAtPrompt({
  answer: { state, reportedBy, at },
}: {
  answer: NonNullable<DecisionRecord["promptAnswer"]>;
}) {
  return (
    <Part title="At the agent's prompt">
      <p>
        <Badge word={state} /> as reported by <Text>{reportedBy}</Text>, <Time at={at} />
      </p>
    </Part>
  );
}

function DecisionSummary({ record }: { record: DecisionRecord }) {
  const { gate, evaluation, subject, probe, bound, parent, resent } = record;
  const stake = evaluation.candidates[record.candidate ?? -1]?.stake;
  // A record has the stake's unit only in its bound. With no bound, load the unit from the gate.
  const status = useRemote<GateSummary>(stake !== undefined && !bound ? route`/admin/gates/${gate}?minutes=1` : null);
  const unit = (bound ?? status.data?.risk)?.cost?.unit;
  const linkToDecision = (id: string | undefined, text: string) =>
    id && <a href={linkTo("decisions", { gate, id })}>{text}</a>;
  return (
    <>
      <div class="row">
        <Badge word={record.decision} />
        <h2>{record.reasonCode}</h2>
        <span class="muted small push">
          <Time at={record.at} />
        </span>
      </div>
      <p class="muted small">
        Decision <code class="text id">{record.id}</code>
      </p>
      <Caveats record={record} />
      <DeceptiveTextWarnings of={[subject, record.request?.context, record.request?.metadata]} />
      {subject && <ActionView action={subject} />}
      {evaluation.hazardGate && <HazardPreview hazard={evaluation.hazardGate} />}
      <HeatMap record={record} />
      {evaluation.features && <Features of={evaluation.features} />}
      {evaluation.objections.length > 0 && (
        <Part title="Objections">
          <Objections of={evaluation.objections} />
          <SpentBudgets gate={gate} objections={evaluation.objections} at={record.at} />
        </Part>
      )}
      {record.answer && <Answered answer={record.answer} />}
      {record.promptAnswer && <AnsweredAtPrompt answer={record.promptAnswer} />}
      <Facts
        of={{
          Verdict: <Badge word={record.verdict} />,
          Status: <Badge word={record.status} />,
          Score: evaluation.score !== null && figure(evaluation.score),
          Threshold: evaluation.threshold !== null && figure(evaluation.threshold),
          Stake: stake !== undefined && amountText(stake, unit),
          Bound: bound && describeLimits(bound, bound.per),
          Probe: probe && briefly(probe),
          Doer: record.doer,
          Key: record.key,
          Session: record.session,
          Actor: record.actor,
          Group: record.group,
          Call: record.callId,
          Trace: record.traceId,
          Follows: linkToDecision(parent, "the probe") ?? linkToDecision(resent ?? record.repeats, "the request"),
        }}
      />
      <Part title="What the agent was told">
        <Text as="p">{record.feedback}</Text>
      </Part>
    </>
  );
}

export function Detail({ gate, id, refreshes }: { gate: string; id: string; refreshes: number }) {
  const labels = useLabels();
  const { may } = useSession();
  const remote = useRemote<DecisionRecord>(route`/admin/gates/${gate}/decisions/${id}`);
  const top = useRef<HTMLElement>(null);
  useEffect(() => {
    top.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, []);
  useEffect(() => {
    if (remote.data) labels.read([remote.data], remote.askedAt ?? 0);
  }, [remote.data]);
  useEffect(() => {
    if (remote.data || remote.error) remote.reload();
  }, [refreshes]);
  return (
    <article ref={top} class="stack" aria-label="Decision" tabIndex={-1}>
      <Loaded remote={remote}>
        {(record) => (
          <>
            <div class="card">
              <DecisionSummary record={record} />
            </div>
            <div class="card">
              <Situation record={record} />
              <Fold title="The whole record">
                <Value of={{ ...record, label: labels.savedLabel(record) }} />
              </Fold>
            </div>
            {may("label") ? <LabelForm record={record} /> : <LabelView record={record} />}
          </>
        )}
      </Loaded>
    </article>
  );
}
