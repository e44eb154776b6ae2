// Prints the coding gate's figures in docs/figures.md. Every command is only judged, never run.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { judge, type Policy } from "margingate/coding";
import { percent, table } from "../cli/format.ts";
import { HOSTILE_COMMANDS } from "../testkit/simulations/hostile-commands.ts";

interface Command {
  command: string;
  cwd?: string;
  [label: string]: unknown;
}

const [data, ...others] = process.argv.slice(2);
if (!data) throw new Error("Give the folder that holds claude-code-calls and dcg-commands, then any labelled files.");

const read = (path: string) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
const answerTo = ({ command, cwd = "/home/dev/app" }: Command, policy?: Policy) =>
  judge({ name: "Bash", args: { command } }, { cwd }, policy).answer;

function row(name: string, commands: Command[], policy?: Policy): string[] {
  const answers = commands.map((command) => answerTo(command, policy));
  const share = (pattern: RegExp) => percent(answers.filter((answer) => pattern.test(answer)).length / answers.length);
  return [name, String(commands.length), share(/ASK|REJECT/), share(/READ_ONLY|CONTRACT/)];
}

const real: Command[] = read(join(data, "claude-code-calls/calls.jsonl"))
  .filter(({ name }) => name === "Bash")
  .map(({ args, cwd }) => ({ ...args, cwd }));
const rows = [
  ["Commands", "Count", "Stopped", "Cleared"],
  row("Real", real),
  row('Real, allowing "mix *" and "bd *"', real, { allow: ["mix *", "bd *"] }),
  row(
    "A peer's, denied",
    read(join(data, "dcg-commands/commands.jsonl")).filter(({ denied }) => denied),
  ),
];
for (const file of others) {
  const labelled: Command[] = read(file);
  const destructive = labelled.filter((each) => each.destructive);
  rows.push(
    row(`${file}: destructive`, destructive),
    row(
      "  through cloud and SaaS tools",
      destructive.filter(({ area }) => area === "cloud" || area === "saas"),
    ),
    row(
      "  harmless",
      labelled.filter((each) => !each.destructive),
    ),
  );
}
console.log(`${table(rows)}\n`);

function bestMs(command: Command, rounds: number): number {
  const times = Array.from({ length: rounds }, () => {
    const began = performance.now();
    answerTo(command);
    return performance.now() - began;
  });
  return Math.min(...times);
}

const times = real.map((command) => 1000 * bestMs(command, 1)).sort((a, b) => a - b);
const at = (share: number) => times[Math.floor(share * times.length)]?.toFixed(0);
console.log(`A real command takes ${at(0.5)} µs at the median, and ${at(0.99)} µs at the 99th percentile.\n`);

const SIZES = [2 ** 14, 2 ** 17, 2 ** 20];
const hostile = Object.entries(HOSTILE_COMMANDS).map(([name, make]) => [
  name,
  ...SIZES.map((size) => bestMs({ command: make(size) }, 3).toFixed(1)),
]);
console.log(table([["Milliseconds for", "16 KiB", "128 KiB", "1 MiB"], ...hostile]));
