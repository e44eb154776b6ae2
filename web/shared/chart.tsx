import {
  BarController,
  BarElement,
  CategoryScale,
  type ChartConfiguration,
  Chart as Drawing,
  Legend,
  LinearScale,
  LineController,
  LineElement,
  LogarithmicScale,
  PointElement,
  Tooltip,
} from "chart.js";
import { useEffect, useRef } from "preact/hooks";
import { type Mark, marksPlugin } from "./chart-marks.ts";

Drawing.register(BarController, BarElement, LineController, LineElement, PointElement, Legend, Tooltip);
Drawing.register(CategoryScale, LinearScale, LogarithmicScale);

const COLOURS = ["ink", "muted", "line", "accent", "good", "bad", "warn", "amber", "probe"] as const;
/** The theme's colours, each as `#rrggbb`: add two hex digits for transparency. */
export type Palette = Record<(typeof COLOURS)[number], string>;

export type Plot = Pick<ChartConfiguration<"bar" | "line">, "type" | "data" | "options"> & { marks?: Mark[] };

function adoptTheme(canvas: HTMLCanvasElement): Palette {
  const style = getComputedStyle(canvas);
  // Only an element's computed style resolves `light-dark()`. A canvas context then converts the colour to hex.
  const pen = document.createElement("canvas").getContext("2d") as CanvasRenderingContext2D;
  const entries = COLOURS.map((name) => {
    canvas.style.color = `var(--${name})`;
    pen.fillStyle = style.color;
    return [name, pen.fillStyle];
  });
  const palette: Palette = Object.fromEntries(entries);
  const { defaults } = Drawing;
  Object.assign(defaults, { color: palette.muted, borderColor: palette.line, maintainAspectRatio: false });
  defaults.animation = false;
  defaults.font.family = style.fontFamily;
  defaults.plugins.legend.align = "end";
  Object.assign(defaults.plugins.legend.labels, { boxWidth: 10, boxHeight: 10 });
  Object.assign(defaults.elements.point, { radius: 0, hitRadius: 8 });
  defaults.elements.line.borderWidth = 2;
  return palette;
}

interface ChartProps {
  /** What the chart shows, in words, for those who cannot see it. */
  description: string;
  plot: (palette: Palette) => Plot;
}

/** A Chart.js bar or line chart in the theme's colours. It redraws when its props or the colour scheme change. */
export function Chart({ description, plot }: ChartProps) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const drawn = useRef<{ drawing: Drawing<"bar" | "line">; marks: Mark[] } | null>(null);

  useEffect(() => {
    const element = canvas.current as HTMLCanvasElement;
    const draw = () => {
      const { marks = [], type, data, options = {} } = plot(adoptTheme(element));
      // Not every browser can redraw a canvas for printing, so tell the print stylesheet which theme was drawn.
      element.toggleAttribute("data-dark", matchMedia("screen and (prefers-color-scheme: dark)").matches);
      if (drawn.current) {
        const { drawing } = drawn.current;
        // A series that the reader has hidden stays hidden.
        for (const [index, series] of data.datasets.entries()) {
          if (index < drawing.data.datasets.length) series.hidden = !drawing.isDatasetVisible(index);
        }
        drawn.current.marks = marks;
        Object.assign(drawing, { data, options }).update();
      } else {
        const plugins = [marksPlugin(() => drawn.current?.marks ?? marks)];
        const drawing = new Drawing(element, { type, data, options, plugins });
        drawn.current = { drawing, marks };
      }
    };
    draw();
    const scheme = matchMedia("(prefers-color-scheme: dark)");
    scheme.addEventListener("change", draw);
    return () => scheme.removeEventListener("change", draw);
  }, [plot]);
  useEffect(() => () => drawn.current?.drawing.destroy(), []);

  return (
    <div class="chart" role="img" aria-label={description}>
      <canvas ref={canvas} />
    </div>
  );
}
