import type { DriftDetail } from "../../../core/api/replies.ts";
import type { Palette, Plot } from "../../shared/chart.tsx";
import { figure, numberOf, percent } from "../../shared/format.ts";
import { fullTime, tickFormat } from "../parts/time.tsx";

/** The share of scores at or below each value. Infinite scores count, but have no place on the axis. */
function distribution(scores: Float64Array, from: number, to: number): { x: number; y: number }[] {
  if (scores.length === 0) return [];
  const sorted = scores.toSorted();
  const steps = [...sorted].map((x, rank) => ({ x, y: (rank + 1) / sorted.length }));
  const first = { x: from, y: steps.findLast(({ x }) => x === -Infinity)?.y ?? 0 };
  const finite = steps.filter(({ x }) => Number.isFinite(x));
  return [first, ...finite, { x: to, y: (finite.at(-1) ?? first).y }];
}

const series = (label: string, colour: string, data: { x: number; y: number }[]) => ({
  label,
  data,
  borderColor: colour,
  backgroundColor: colour,
});

export function scorePlot(drift: DriftDetail, threshold: number, palette: Palette): Plot {
  const reference = Float64Array.from(drift.reference, numberOf);
  const recent = Float64Array.from(drift.recent, numberOf);
  const finite = [...reference, ...recent, threshold].filter(Number.isFinite);
  const [least, most] = finite.length > 0 ? [Math.min(...finite), Math.max(...finite)] : [0, 0];
  const room = (most - least || 1) / 50;
  const [min, max] = [least - room, most + room];
  return {
    type: "line",
    data: {
      datasets: [
        { ...series("Live", palette.accent, distribution(recent, min, max)), stepped: true },
        { ...series("Reference", palette.muted, distribution(reference, min, max)), stepped: true, borderWidth: 1.5 },
      ],
    },
    options: {
      interaction: { mode: "nearest", intersect: false },
      scales: {
        x: {
          type: "linear",
          min,
          max,
          ticks: { includeBounds: false, maxRotation: 0 },
          title: { display: true, text: "Score" },
        },
        y: {
          min: 0,
          max: 1,
          ticks: { stepSize: 0.25, callback: (share) => percent(Number(share)) },
          title: { display: true, text: "Share at or below" },
        },
      },
    },
    marks: [{ axis: "x", value: threshold, label: "threshold", colour: palette.good }],
  };
}

// Evidence is unbounded, so values outside this range are drawn at the edge.
const EVIDENCE_AXIS = { min: 0.001, max: 10_000 };

export function evidenceCaption({ scores, outcomes, alarmLevel }: DriftDetail): string {
  const levels = [scores.evidence, outcomes.evidence].map(numberOf);
  const isBeyond = levels.some((level) => level < EVIDENCE_AXIS.min || level > EVIDENCE_AXIS.max);
  const caption = `Scores are at ${figure(scores.evidence)} and outcomes at ${figure(outcomes.evidence)}. Either latches the alarm at ${alarmLevel}.`;
  return isBeyond ? `${caption} A level beyond the axis is drawn at its edge.` : caption;
}

export function evidencePlot(drift: DriftDetail, palette: Palette): Plot {
  const { alarmLevel, scores, outcomes } = drift;
  // The last stored point may be higher than the current evidence, so end the line at the current value.
  const last = drift.trail.slice(-1).map(({ at }) => ({ at, scores: scores.evidence, outcomes: outcomes.evidence }));
  const trail = [...drift.trail, ...last];
  const times = trail.map(({ at }) => Date.parse(at));
  const [min, max] = [(times[0] ?? 0) - 500, (times.at(-1) ?? 0) + 500];
  const tick = tickFormat(max - min);
  const line = (test: "scores" | "outcomes", label: string, colour: string) => {
    const within = (level: number) => Math.min(Math.max(numberOf(level), EVIDENCE_AXIS.min), EVIDENCE_AXIS.max);
    const points = trail.map((point) => ({ x: Date.parse(point.at), y: within(point[test]) }));
    // Draw steps, since a level lasts until the next batch. A slope would cross the alarm level too early.
    return {
      ...series(label, colour, points),
      stepped: true,
      pointRadius: trail.length < 30 ? 2 : 0,
      clip: false as const,
    };
  };
  return {
    type: "line",
    data: { datasets: [line("scores", "Scores", palette.accent), line("outcomes", "Outcomes", palette.probe)] },
    options: {
      interaction: { mode: "index", intersect: false },
      plugins: {
        tooltip: {
          callbacks: {
            title: ([item]) => fullTime(item?.parsed.x ?? 0),
            label: ({ dataset, datasetIndex, dataIndex }) =>
              `${dataset.label}: ${figure(trail[dataIndex]?.[datasetIndex === 0 ? "scores" : "outcomes"])}`,
          },
        },
      },
      scales: {
        x: {
          type: "linear",
          min,
          max,
          ticks: { count: 3, maxRotation: 0, align: "inner", callback: (at) => tick(Number(at)) },
        },
        y: {
          type: "logarithmic",
          ...EVIDENCE_AXIS,
          afterBuildTicks: (axis) => {
            axis.ticks = [0.001, 0.01, 0.1, 1, 10, 100, 1000, 10_000].map((value) => ({ value }));
          },
          ticks: { callback: figure },
        },
      },
    },
    marks: [{ axis: "y", value: alarmLevel, label: "alarm", colour: palette.bad }],
  };
}
