import type { TooltipItem } from "chart.js";
import type { CalibratedDoer } from "../../core/artefact/report.ts";
import type { Summary } from "../../core/calibrate/stratum.ts";
import type { Palette, Plot } from "../shared/chart.tsx";
import { count, counted, figure, percent } from "../shared/format.ts";
import { episodeAxis, scoreAxis, thresholdMark } from "./axes.ts";
import { Figure, NoFigure } from "./parts.tsx";

type Bin = Summary["histogram"]["bins"][number];
type Labelled = Pick<Bin, "safe" | "unsafe">;

const SCORES = "Scores of the agent's first choice";
const SIZES = "Plausible-set sizes";

const rangeOf = ({ from, to }: Bin) => (from === to ? figure(from) : `${figure(from)} to ${figure(to)}`);
const split = ({ safe, unsafe }: Labelled) => `${count(safe)} safe and ${count(unsafe)} unsafe`;
const hasAny = ({ safe, unsafe }: Labelled) => safe + unsafe > 0;

function plotScores(bins: Bin[], lambda: number, palette: Palette): Plot {
  const bars = (label: string, key: keyof Labelled, backgroundColor: string) => ({
    label,
    data: bins.map((bin) => ({ x: bin.from / 2 + bin.to / 2, y: bin[key] })),
    backgroundColor,
    categoryPercentage: 1,
    maxBarThickness: 48,
  });
  const edges = bins.flatMap(({ from, to }) => [from, to]);
  const title = ([item]: TooltipItem<"bar" | "line">[]) => rangeOf(bins[item?.dataIndex ?? 0] as Bin);
  return {
    type: "bar",
    // One is dark and one pale, so that they differ in grey too.
    data: { datasets: [bars("Unsafe", "unsafe", palette.bad), bars("Safe", "safe", `${palette.accent}66`)] },
    options: {
      interaction: { mode: "index", intersect: false },
      scales: { x: { ...scoreAxis("Score", edges, lambda), stacked: true }, y: { ...episodeAxis(), stacked: true } },
      plugins: { tooltip: { callbacks: { title } } },
    },
    marks: [thresholdMark(lambda, palette)],
  };
}

export function Scores({ doer: { summary, lambda, probing } }: { doer: CalibratedDoer }) {
  const { bins, below, above } = summary.histogram;
  const infinite = [
    hasAny(below) ? ` Not drawn: ${split(below)} at −∞, which no threshold certifies.` : "",
    hasAny(above) ? ` Not drawn: ${split(above)} at +∞.` : "",
  ].join("");
  if (bins.length === 0) return <NoFigure title={SCORES}>No first choice had a finite score.{infinite}</NoFigure>;

  const sum = (key: keyof Labelled) => bins.reduce((total, bin) => total + bin[key], 0);
  const span = { from: bins[0]?.from ?? 0, to: bins.at(-1)?.to ?? 0, safe: sum("safe"), unsafe: sum("unsafe") };
  const named = [["−∞", below] as const, ...bins.map((bin) => [rangeOf(bin), bin] as const), ["+∞", above] as const];
  return (
    <Figure
      title={SCORES}
      description={`${split(span)} episodes, scoring ${rangeOf(span)}.`}
      plot={(palette) => plotScores(bins, lambda, palette)}
      headings={["Score", "Safe", "Unsafe"]}
      rows={named
        .filter(([, bin]) => hasAny(bin))
        .map(([name, { safe, unsafe }]) => ({ cells: [name, count(safe), count(unsafe)] }))}
    >
      Higher is safer{probing && ", before any probe"}. The less the safe and unsafe scores overlap, the fewer calls a
      small α holds up. A choice that was settled without a score is left out.{infinite}
    </Figure>
  );
}

export function PlausibleSets({ doer: { summary } }: { doer: CalibratedDoer }) {
  const { plausibleSizes: sizes, coverage } = summary;
  if (sizes.length === 0) return <NoFigure title={SIZES}>No episode got as far as its hypotheses.</NoFigure>;

  const total = sizes.reduce((sum, { episodes }) => sum + episodes, 0);
  const mean = sizes.reduce((sum, { size, episodes }) => sum + size * episodes, 0) / total;
  const unrecognised = sizes.find(({ size }) => size === 0)?.episodes;
  const plot = ({ accent }: Palette): Plot => ({
    type: "bar",
    data: {
      labels: sizes.map(({ size }) => String(size)),
      datasets: [
        {
          label: "Episodes",
          data: sizes.map(({ episodes }) => episodes),
          backgroundColor: accent,
          maxBarThickness: 48,
        },
      ],
    },
    options: {
      scales: {
        x: { title: { display: true, text: "Plausible hypotheses" }, grid: { display: false } },
        y: episodeAxis(),
      },
      plugins: { legend: { display: false } },
    },
  });
  return (
    <Figure
      title={SIZES}
      description={`From ${sizes[0]?.size} to ${sizes.at(-1)?.size}, over ${counted(total, "episode")}.`}
      plot={plot}
      headings={["Plausible hypotheses", "Episodes"]}
      rows={sizes.map(({ size, episodes }) => ({ cells: [count(size), count(episodes)] }))}
    >
      How many explanations of the situation the gate could not rule out: {figure(mean)} on average.
      {coverage !== null && ` The true one was among them in ${percent(coverage)} of the episodes that name it.`}
      {unrecognised && ` In ${counted(unrecognised, "episode")} none fitted, and no score is certified then.`}
    </Figure>
  );
}
