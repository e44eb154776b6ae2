import type { ComponentChildren } from "preact";
import { Chart, type Palette, type Plot } from "../shared/chart.tsx";
import { Part } from "../shared/layout.tsx";
import { Table, type TableProps } from "../shared/table.tsx";
import { Text } from "../shared/text.tsx";

interface FigureProps extends Omit<TableProps, "label"> {
  title: string;
  /** The chart's main figures, for those who cannot see it. */
  description: string;
  plot: (palette: Palette) => Plot;
  children: ComponentChildren;
}

/** A chart, how to read it, and its figures as a table. */
export function Figure({ title, description, plot, headings, rows, children }: FigureProps) {
  return (
    <Part title={title}>
      <Chart description={`${title}. ${description}`} plot={plot} />
      <p class="muted small">{children}</p>
      <details class="figures small">
        <summary>
          Show as a table<span class="for-readers">: {title}</span>
        </summary>
        <Table label={title} headings={headings} rows={rows} />
      </details>
    </Part>
  );
}

export function NoFigure({ title, children }: Pick<FigureProps, "title" | "children">) {
  return (
    <Part title={title}>
      <p class="muted">{children}</p>
    </Part>
  );
}

export function Names({ of }: { of: string[] }) {
  return of.flatMap((name, position) => [position > 0 && ", ", <Text as="code">{name}</Text>]);
}
