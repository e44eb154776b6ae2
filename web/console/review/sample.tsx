import { useEffect, useState } from "preact/hooks";
import type { SamplePage } from "../../../core/api/replies.ts";
import type { Outcome } from "../../../core/api/requests.ts";
import type { DecisionRecord } from "../../../core/ledger/records.ts";
import { count, counted } from "../../shared/format.ts";
import { Text } from "../../shared/text.tsx";
import { linkTo } from "../address.ts";
import { isLabelled } from "../decisions/labels.ts";
import { Command } from "../parts/layout.tsx";
import { Empty, Failure, Loading } from "../parts/states.tsx";
import { useAct } from "../remote.ts";
import { route, useSession } from "../session.ts";
import { ReviewCard } from "./card.tsx";

interface Progress {
  /** Those read so far, in order. */
  records: DecisionRecord[];
  position: number;
  /** Without those that were found to be pruned. */
  total: number;
  pruned: number;
  next: number | null;
}

const START: Progress = { records: [], position: 0, total: 0, pruned: 0, next: 0 };

function Finished({
  gate,
  id,
  progress,
  onGo,
}: {
  gate: string;
  id: string;
  progress: Progress;
  onGo(to: number): void;
}) {
  const { records, pruned } = progress;
  const open = records.filter((record) => !isLabelled(record)).length;
  if (records.length === 0) return <Empty title="This sample has no decisions" />;
  return (
    <div class="card">
      <h2>End of the sample</h2>
      <p>
        {count(records.length - open)} of {counted(records.length, "decision")} fully labelled.{" "}
        {open > 0 && "Calibration counts a candidate with no label as unsafe. "}
        {pruned > 0 && `${count(pruned)} more have been pruned from the ledger.`}
      </p>
      <p class="muted">To calibrate on it:</p>
      <Command text={`margingate calibrate ${gate} --from-ledger --sample ${id}`} />
      <div class="row">
        <button type="button" onClick={() => onGo(records.length - 1)}>
          Back to the last
        </button>
        {open > 0 && (
          <button
            type="button"
            class="primary"
            onClick={() => onGo(records.findIndex((record) => !isLabelled(record)))}
          >
            Go to the first with no label
          </button>
        )}
      </div>
    </div>
  );
}

/** Works through a sample, from the first decision that lacks a label. */
export function SampleReview({ gate, id }: { gate: string; id: string }) {
  const { me, request } = useSession();
  const [progress, setProgress] = useState<Progress>();
  const act = useAct();

  /** Moves to the first decision from `from` on that is `wanted`, or past the end, reading pages as it needs them. */
  async function seek(known: Progress, from: number, wanted: (record: DecisionRecord) => boolean) {
    let { records, total, pruned, next } = known;
    const find = () => records.findIndex((record, position) => position >= from && wanted(record));
    while (find() < 0 && next !== null) {
      const page = await request<SamplePage>("GET", route`/gates/${gate}/samples/${id}?offset=${next}`);
      records = [...records, ...page.decisions];
      pruned += page.pruned.length;
      total = page.count - pruned;
      next = page.next;
    }
    setProgress({ records, total, pruned, next, position: find() < 0 ? records.length : find() });
  }

  const lacksLabel = (record: DecisionRecord) => !isLabelled(record);
  const start = () => act.run(() => seek(START, 0, lacksLabel));
  useEffect(() => void start(), []);
  if (!progress) return act.error ? <Failure error={act.error} lead="Could not load" onRetry={start} /> : <Loading />;

  const { records, position, total } = progress;
  const record = records[position];
  const go = (to: number) => act.run(() => seek(progress, Math.max(0, to), () => true));
  const save = (outcome: Outcome | undefined) =>
    act.run(async () => {
      if (!outcome || !record) return seek(progress, position + 1, lacksLabel);
      await request("POST", "/outcomes", outcome);
      const { unsafe = null, trueFamily, probeUnsafe } = outcome;
      const said = { unsafe: [unsafe].flat(), trueFamily: trueFamily ?? undefined, probeUnsafe };
      const label = { ...said, by: me.name, at: new Date().toISOString() };
      return seek({ ...progress, records: records.with(position, { ...record, label }) }, position + 1, lacksLabel);
    });

  return (
    <>
      <div class="row">
        <h1>
          <a href={linkTo("review")}>Review</a> of <Text>{gate}</Text>
        </h1>
        <p class="muted push" role="status">
          {record && `${count(position + 1)} of ${count(total)}`}
        </p>
      </div>
      <progress aria-label="Labelled" max={total || 1} value={records.filter(isLabelled).length} />
      <Failure error={act.error} />
      {record ? (
        <ReviewCard key={record.id} record={record} busy={act.busy} onSave={save} onStep={(by) => go(position + by)} />
      ) : (
        <Finished gate={gate} id={id} progress={progress} onGo={go} />
      )}
    </>
  );
}
