import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parse } from "csv-parse/sync";
import { z } from "zod";
import { driftMonitor } from "../../core/drift/monitor.ts";
import { type DriftSettings, GATE_DEFAULTS, STRICTEST } from "../../core/drift/settings.ts";
import { describeIssue } from "../../core/errors.ts";

const REFERENCE_ROWS = 800;
const number = z.string().trim().min(1).transform(Number).pipe(z.number());

function readCsv<Row>(path: string, row: z.ZodType<Row>): Row[] {
  const rows = z
    .array(row)
    .min(1)
    .safeParse(parse(readFileSync(path), { columns: true, bom: true, skip_empty_lines: true }));
  if (!rows.success) throw new Error(`${path}: ${describeIssue(rows.error)}`);
  return rows.data;
}

/** The first rows are the reference and the rest are live. */
function alarmRow(values: number[], settings: DriftSettings): number {
  const monitor = driftMonitor(values.slice(0, REFERENCE_ROWS), settings);
  const row = values.findIndex((value, at) => at >= REFERENCE_ROWS && monitor.observe(value));
  return row < 0 ? Infinity : row;
}

/**
 * Runs each series of the Numenta Anomaly Benchmark in `folder`. Its quiet part ends where its first labelled window
 * opens.
 */
export function runSeries(folder: string) {
  const labels = readCsv(
    join(folder, "onsets.csv"),
    z.object({ series: z.string(), label_row: number, window_first_row: number }),
  );
  const files = readdirSync(folder).filter((file) => file.endsWith(".csv") && file !== "onsets.csv");
  return files.sort().map((file) => {
    const name = basename(file, ".csv");
    const values = readCsv(join(folder, file), z.object({ value: number })).map((row) => row.value);
    const own = labels.filter((label) => label.series === name);
    const quiet = Math.min(values.length, ...own.map((label) => label.window_first_row));
    if (quiet <= REFERENCE_ROWS) throw new Error(`${name} needs over ${REFERENCE_ROWS} quiet rows, and has ${quiet}`);
    const [alarm, strictAlarm] = [GATE_DEFAULTS, STRICTEST].map((settings) => alarmRow(values, settings)) as [
      number,
      number,
    ];
    return { name, quiet, labelRows: own.map((label) => label.label_row), alarm, strictAlarm };
  });
}
