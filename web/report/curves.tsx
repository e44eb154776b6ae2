import type { TooltipItem } from "chart.js";
import type { CalibratedDoer } from "../../core/artefact/report.ts";
import { exactPercent } from "../../core/calibrate/promises.ts";
import type { CurvePoint } from "../../core/calibrate/stratum.ts";
import type { Palette, Plot } from "../shared/chart.tsx";
import { percent } from "../shared/format.ts";
import { scoreAxis, shareAxis, thresholdMark } from "./axes.ts";
import { Figure, NoFigure } from "./parts.tsx";
import type { DoerProps } from "./results.tsx";
import { riskMeaning, thresholdText } from "./wording.ts";

interface Series {
  label: string;
  key: Exclude<keyof CurvePoint, "lambda">;
  colour: keyof Palette;
  /** So that colour is not all that tells lines apart. */
  dash?: number[];
}

const RISK: Series[] = [{ label: "Risk", key: "risk", colour: "bad" }];
const ENDINGS: Series[] = [
  { label: "Asked", key: "asked", colour: "warn" },
  { label: "Certified", key: "certified", colour: "good", dash: [8, 3] },
  { label: "Rejected", key: "rejected", colour: "muted", dash: [2, 2] },
  { label: "Probed first", key: "probed", colour: "probe", dash: [8, 3, 2, 3] },
];

/** Margins have long tails, which would squeeze the thresholds that some α could choose into a corner. */
function rangeOf({ curve, summary }: CalibratedDoer): [number, number] {
  const [first, last] = [curve[0]?.lambda ?? 0, curve.at(-1)?.lambda ?? 0];
  const choices = summary.alternatives.map(({ lambda }) => lambda).filter(Number.isFinite);
  const [low, high] = [Math.min(...choices), Math.max(...choices)];
  const span = high - low;
  return span > (last - first) / 1000 ? [Math.max(first, low - span), Math.min(last, high + span)] : [first, last];
}

function plotOf({ doer, risk }: DoerProps, series: Series[], palette: Palette): Plot {
  const { curve, lambda } = doer;
  const isRisk = series === RISK;
  const datasets = series.map(({ label, key, colour, dash }) => ({
    label,
    data: curve.map((point) => ({ x: point.lambda, y: point[key] })),
    borderColor: palette[colour],
    borderDash: dash,
    // A threshold between two scores acts as the higher one does.
    stepped: "after" as const,
    pointRadius: curve.length < 3 ? 3 : 0,
  }));
  const callbacks = {
    title: ([item]: TooltipItem<"bar" | "line">[]) => `Certify scores ${thresholdText(item?.parsed.x ?? NaN)}`,
    label: ({ dataset, parsed }: TooltipItem<"bar" | "line">) => `${dataset.label}: ${percent(parsed.y ?? 0)}`,
  };

  const hasLimit = isRisk && risk.alpha < 1;
  const y = hasLimit
    ? { ...shareAxis("Risk"), suggestedMax: Math.min(1.25 * risk.alpha, 1) }
    : shareAxis(isRisk ? "Risk" : "Decisions");
  const limit = {
    axis: "y",
    value: risk.alpha,
    label: `α = ${exactPercent(risk.alpha)}`,
    colour: palette.accent,
  } as const;
  return {
    type: "line",
    data: { datasets },
    options: {
      interaction: { mode: "nearest", axis: "x", intersect: false },
      scales: { x: scoreAxis("Threshold", rangeOf(doer), lambda), y },
      plugins: {
        legend: { labels: { usePointStyle: true, pointStyle: "line", pointStyleWidth: 22 } },
        tooltip: { callbacks },
      },
    },
    marks: [thresholdMark(lambda, palette), ...(hasLimit ? [limit] : [])],
  };
}

function Curve({
  title,
  series,
  children,
  ...props
}: DoerProps & { title: string; series: Series[]; children: string }) {
  const { curve, lambda } = props.doer;
  const ratesAt = (point: CurvePoint) => series.map(({ label, key }) => `${label} ${percent(point[key])}`).join(", ");
  const landmarks = [
    ["the lowest threshold", curve[0]],
    ["λ̂", curve.find((point) => point.lambda === lambda)],
    ["the highest threshold", curve.at(-1)],
  ] as const;
  return (
    <Figure
      title={title}
      description={landmarks.flatMap(([name, point]) => (point ? `At ${name}: ${ratesAt(point)}.` : [])).join(" ")}
      plot={(palette) => plotOf(props, series, palette)}
      headings={["Threshold", ...series.map(({ label }) => label)]}
      rows={curve.map((point) => ({
        cells: [
          `${thresholdText(point.lambda)}${point.lambda === lambda ? " (λ̂)" : ""}`,
          ...series.map(({ key }) => percent(point[key])),
        ],
        current: point.lambda === lambda,
      }))}
    >
      {children}
    </Figure>
  );
}

export function Curves({ doer, risk }: DoerProps) {
  const { curve, lambda, per, weighted } = doer;
  if (curve.length === 0) {
    return <NoFigure title="Risk against the threshold">No episode had a finite score, so there is no curve.</NoFigure>;
  }
  const endings = ENDINGS.filter(({ key }) => key === "asked" || curve.some((point) => point[key] > 0));
  const [low, high] = rangeOf(doer);
  const aboutRisk = [
    `Risk is ${riskMeaning(risk, per)}.`,
    "An episode counts at a threshold if it goes wrong there or at any higher one, so this can exceed the rate above.",
    lambda === Infinity && "λ̂ is infinite, and so off the chart.",
  ];
  const aboutEndings = [
    "A higher threshold certifies less. The threshold does not affect rules, or actions that pass without a score.",
    curve.some((point) => point.lambda < low || point.lambda > high) && "The tables go on past the charts' ends.",
    weighted && "Both curves give every check the same threshold, which the weighted gate does not.",
  ];
  return (
    <div class="columns">
      <Curve doer={doer} risk={risk} title="Risk against the threshold" series={RISK}>
        {aboutRisk.filter(Boolean).join(" ")}
      </Curve>
      <Curve doer={doer} risk={risk} title="Asks and rejections against the threshold" series={endings}>
        {aboutEndings.filter(Boolean).join(" ")}
      </Curve>
    </div>
  );
}
