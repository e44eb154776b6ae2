import type { ComponentChildren } from "preact";
import { Scroll } from "./layout.tsx";

interface Row {
  cells: ComponentChildren[];
  /** Spans the columns for which the row has no cells. */
  remark?: ComponentChildren;
  current?: boolean;
}

export interface TableProps {
  label: string;
  headings: string[];
  rows: Row[];
  /** The index of the first column that contains numbers. */
  figuresFrom?: number;
}

/** A table in which each row's first cell is the row's heading. */
export function Table({ label, headings, rows, figuresFrom = 1 }: TableProps) {
  const classOf = (column: number) => (column >= figuresFrom ? "number" : undefined);
  return (
    <Scroll label={label}>
      <table>
        <thead>
          <tr>
            {headings.map((heading, column) => (
              <th scope="col" class={classOf(column)}>
                {heading}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ cells: [name, ...others], remark, current }) => (
            <tr aria-current={current || undefined}>
              <th scope="row">{name}</th>
              {others.map((cell, before) => (
                <td class={classOf(before + 1)}>{cell}</td>
              ))}
              {remark && <td colSpan={headings.length - others.length - 1}>{remark}</td>}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroll>
  );
}
