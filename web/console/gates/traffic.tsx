import type { GateDetail } from "../../../core/api/replies.ts";
import { answersIn } from "../../../core/summary-wording.ts";
import { Chart, type Palette, type Plot } from "../../shared/chart.tsx";
import { count, counted } from "../../shared/format.ts";
import { ANSWER_TONES, ANSWERS } from "../parts/badge.tsx";
import { Empty } from "../parts/states.tsx";
import { tickFormat } from "../parts/time.tsx";

export function Traffic({ traffic: { buckets, stepMinutes } }: Pick<GateDetail, "traffic">) {
  const answers = buckets.map((bucket) => answersIn({ verdicts: bucket, ranAnyway: bucket.ranAnyway }));
  const totals = ANSWERS.map((answer) => answers.reduce((sum, bucket) => sum + bucket[answer], 0));
  const tick = tickFormat((buckets.length + 1) * stepMinutes * 60_000);
  const plot = (palette: Palette): Plot => ({
    type: "bar",
    data: {
      labels: buckets.map(({ at }) => tick(at)),
      datasets: ANSWERS.map((answer) => ({
        label: answer,
        data: answers.map((bucket) => bucket[answer]),
        backgroundColor: { ...palette, warn: palette.amber, neutral: palette.muted }[ANSWER_TONES[answer]],
        categoryPercentage: 0.95,
      })),
    },
    options: {
      interaction: { mode: "index", intersect: false },
      scales: {
        x: { stacked: true, grid: { display: false }, ticks: { maxRotation: 0, autoSkipPadding: 40 } },
        y: { stacked: true, ticks: { precision: 0, maxTicksLimit: 6 } },
      },
    },
  });
  const inWords = ANSWERS.map((answer, position) => `${count(totals[position] ?? 0)} ${answer}`).join(", ");
  return (
    <section class="card">
      <h2>Verdicts {stepMinutes === 1 ? "a minute" : `every ${counted(stepMinutes, "minute")}`}</h2>
      {totals.some(Boolean) ? (
        <Chart description={`Verdicts over time: ${inWords}`} plot={plot} />
      ) : (
        <Empty title="No checks in this period" />
      )}
    </section>
  );
}
