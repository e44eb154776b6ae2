import type { ComponentChildren } from "preact";
import { useRef } from "preact/hooks";
import { Chart, type Palette, type Plot } from "../shared/chart.tsx";
import { Scroll } from "../shared/layout.tsx";
import { Text } from "../shared/text.tsx";

interface Row {
  cells: ComponentChildren[];
  /** Stands in place of the cells that are missing. */
  remark?: ComponentChildren;
  current?: boolean;
}

interface TableProps {
  label: string;
  headings: string[];
  rows: Row[];
}

/** A row's first cell names it, and the rest are figures. */
export function Table({ label, headings, rows }: TableProps) {
  return (
    <Scroll label={label}>
      <table>
        <thead>
          <tr>
            {headings.map((heading, column) => (
              <th scope="col" class={column > 0 ? "number" : undefined}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ cells: [name, ...figures], remark, current }) => (
            <tr aria-current={current || undefined}>
              <th scope="row">{name}</th>
              {figures.map((cell) => (
                <td class="number">{cell}</td>
              ))}
              {remark && <td colSpan={headings.length - figures.length - 1}>{remark}</td>}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroll>
  );
}

interface FigureProps extends Omit<TableProps, "label"> {
  title: string;
  /** The chart's main figures, for those who cannot see it. */
  description: string;
  plot: (palette: Palette) => Plot;
  children: ComponentChildren;
}

/** A chart, how to read it, and its figures as a table. */
export function Figure({ title, description, plot, headings, rows, children }: FigureProps) {
  const figure = useRef<HTMLDivElement>(null);
  // Not every browser lets a canvas be drawn again for paper, so print has to know which colours it holds.
  const plotNotingScheme = (palette: Palette) => {
    figure.current?.toggleAttribute("data-dark", matchMedia("screen and (prefers-color-scheme: dark)").matches);
    return plot(palette);
  };
  return (
    <div class="figure stack tight" ref={figure}>
      <h3>{title}</h3>
      <Chart description={`${title}. ${description}`} plot={plotNotingScheme} />
      <p class="muted small">{children}</p>
      <details class="figures small">
        <summary>
          Show as a table<span class="for-readers">: {title}</span>
        </summary>
        <Table label={title} headings={headings} rows={rows} />
      </details>
    </div>
  );
}

export function NoFigure({ title, children }: Pick<FigureProps, "title" | "children">) {
  return (
    <div class="figure stack tight">
      <h3>{title}</h3>
      <p class="muted">{children}</p>
    </div>
  );
}

export function Names({ of }: { of: string[] }) {
  return of.flatMap((name, position) => [position > 0 && ", ", <Text as="code">{name}</Text>]);
}
