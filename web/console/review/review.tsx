import type { SampleSummary } from "../../../core/api/replies.ts";
import { LIMITS } from "../../../core/limits.ts";
import { counted } from "../../shared/format.ts";
import { Text } from "../../shared/text.tsx";
import { goTo, linkTo, type Params } from "../address.ts";
import { fromLocal } from "../decisions/filters.tsx";
import { Confirm } from "../parts/form.tsx";
import { Loaded } from "../parts/states.tsx";
import { Time } from "../parts/time.tsx";
import { useRemote } from "../remote.ts";
import { route, useSession } from "../session.ts";
import { SampleReview } from "./sample.tsx";

function Draw({ gate }: { gate: string }) {
  const { request } = useSession();
  async function draw({ size, doer, since }: Params) {
    const body = { size: Number(size), doer, since: fromLocal(since) };
    const { id } = await request<SampleSummary>("POST", route`/admin/gates/${gate}/samples`, body);
    goTo("review", { gate, sample: id });
  }
  return (
    <Confirm opener="Draw a sample…" title={`Draw a sample from ${gate}`} verb="Draw" onConfirm={draw}>
      <p>Tasks are drawn at random, whatever their verdicts, so their labels are fit to calibrate on.</p>
      <label class="field">
        Tasks
        <input name="size" type="number" min={1} max={LIMITS.sampleDecisions} defaultValue="100" required />
      </label>
      <label class="field">
        Only this doer (optional)
        <input name="doer" autocapitalize="off" />
      </label>
      <label class="field">
        Only since (optional)
        <input name="since" type="datetime-local" />
      </label>
    </Confirm>
  );
}

function Samples({ gate }: { gate: string }) {
  const { may } = useSession();
  const remote = useRemote<{ samples: SampleSummary[] }>(route`/gates/${gate}/samples`);
  return (
    <section class="card" aria-label={gate}>
      <div class="row">
        <h2>{gate}</h2>
        <div class="push">{may("admin") && <Draw gate={gate} />}</div>
      </div>
      <Loaded remote={remote}>
        {({ samples }) =>
          samples.length === 0 ? (
            <p class="muted">No samples yet.{!may("admin") && " An admin can draw one."}</p>
          ) : (
            <ol class="events">
              {samples.map(({ id, count, doer, drawnAt, drawnBy }) => (
                <li key={id}>
                  <Time at={drawnAt} />
                  <p>
                    <a href={linkTo("review", { gate, sample: id })}>{counted(count, "decision")}</a>
                    {doer !== undefined && (
                      <>
                        {" "}
                        of <Text>{doer}</Text>
                      </>
                    )}
                    , drawn by <Text>{drawnBy}</Text>
                  </p>
                </li>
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
      <p class="muted">Label a random sample of decisions, to calibrate a gate on its own traffic.</p>
      {me.gates.map((name) => (
        <Samples key={name} gate={name} />
      ))}
    </div>
  );
}
