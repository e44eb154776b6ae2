import type { SampleList, SampleSummary } from "../../../core/api/replies.ts";
import { labelsAdvised } from "../../../core/calibrate/advised.ts";
import { LIMITS } from "../../../core/limits.ts";
import { count, counted } from "../../shared/format.ts";
import { Text } from "../../shared/text.tsx";
import { goTo, linkTo, type Params } from "../address.ts";
import { fromLocal, unpadded } from "../decisions/pasted.ts";
import { Unsaved } from "../labels/unsaved.tsx";
import { Confirm, Field, TIME_INPUT } from "../parts/form.tsx";
import { Loaded } from "../parts/states.tsx";
import { Time } from "../parts/time.tsx";
import { useRemote } from "../remote.ts";
import { route, useSession } from "../session.ts";
import { SampleReview } from "./sample.tsx";

const PROGRESS_MS = 30_000;

function describeNeed({ tasksNeeded, pooled }: SampleList): string {
  if (tasksNeeded === 0) return "";
  return `Calibration needs at least ${counted(tasksNeeded, "labelled task")}${pooled ? "" : " of each doer"}.`;
}

function Draw({ gate, list }: { gate: string; list: SampleList }) {
  const usual = labelsAdvised(list.tasksNeeded);
  const { request } = useSession();
  async function draw({ size, doer, since }: Params) {
    const body = { size: Number(size), doer: unpadded(doer) || undefined, since: fromLocal(since) };
    const { id } = await request<SampleSummary>("POST", route`/admin/gates/${gate}/samples`, body);
    goTo("review", { gate, sample: id });
  }
  return (
    <Confirm opener="Draw a sample…" title={`Draw a sample from ${gate}`} verb="Draw" guardsDoubleTap onConfirm={draw}>
      <p>
        Calls are drawn at random, whatever their verdicts, so their labels are fit to calibrate on. A gate with
        groupLoss draws whole tasks. {describeNeed(list)}
        {list.tasksNeeded > 0 && " With more, the gate can certify more."}
      </p>
      <Field
        label="Size"
        name="size"
        type="number"
        min={1}
        max={LIMITS.sampleDecisions}
        defaultValue={String(usual)}
        required
      />
      <Field label="Only this doer (optional)" name="doer" maxLength={LIMITS.idLength} autocapitalize="off" />
      <Field label="Only since (optional)" name="since" {...TIME_INPUT} />
    </Confirm>
  );
}

function SampleRow({ gate, sample }: { gate: string; sample: SampleList["samples"][number] }) {
  const { id, count: decisions, tasks, answered, doer, drawnAt, drawnBy, standing } = sample;
  return (
    <li>
      <Time at={drawnAt} />
      <div>
        <p>
          <a href={linkTo("review", { gate, sample: id })}>{counted(decisions, "decision")}</a>
          {tasks !== undefined && ` in ${counted(tasks, "task")}`}
          {doer !== undefined && (
            <>
              {" "}
              of <Text>{doer}</Text>
            </>
          )}
          ,{" "}
          {standing ? (
            "the weekly sample"
          ) : (
            <>
              drawn by <Text>{drawnBy}</Text>
            </>
          )}
        </p>
        {answered !== undefined && (
          <p class="line muted small">
            <progress aria-label="Answered" max={decisions} value={answered} />
            <span>
              {count(answered)} of {count(decisions)} answered
            </span>
          </p>
        )}
      </div>
    </li>
  );
}

function Samples({ gate }: { gate: string }) {
  const { may } = useSession();
  const remote = useRemote<SampleList>(route`/gates/${gate}/samples?progress=true`, PROGRESS_MS);
  return (
    <section class="card" aria-label={gate}>
      <div class="row">
        <h2>{gate}</h2>
        <div class="push">{may("admin") && remote.data && <Draw gate={gate} list={remote.data} />}</div>
      </div>
      {Boolean(remote.data?.tasksNeeded) && <p class="muted small">{describeNeed(remote.data as SampleList)}</p>}
      <Loaded remote={remote}>
        {({ samples }) =>
          samples.length === 0 ? (
            <p class="muted">No samples yet.{!may("admin") && " An admin can draw one."}</p>
          ) : (
            <ol class="events">
              {samples.map((sample) => (
                <SampleRow key={sample.id} gate={gate} sample={sample} />
              ))}
            </ol>
          )
        }
      </Loaded>
    </section>
  );
}

export function Review({ params: { gate, sample } }: { params: Params }) {
  const { me } = useSession();
  if (gate && sample) return <SampleReview key={sample} gate={gate} id={sample} />;
  return (
    <div class="stack narrow">
      <h1>Review</h1>
      <p class="muted">
        Label a random sample of decisions, to measure a gate's harm and to calibrate it on its own traffic.
      </p>
      <Unsaved />
      {me.gates.map((name) => (
        <Samples key={name} gate={name} />
      ))}
    </div>
  );
}
