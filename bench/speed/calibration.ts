import { execFile } from "node:child_process";
import { createWriteStream } from "node:fs";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import { packageRoot } from "../../cli/package.ts";
import { brief, interleave, type Row } from "./compare.ts";
import { tankEpisodes } from "./episodes.ts";
import { tankProject } from "./project.ts";

const SIZES = [1_000_000, 100_000];
export const REPORT_PEAK =
  'data:text/javascript,process.on("exit", () => console.error("peak", process.resourceUsage().maxRSS))';

export const megabytesIn = (stderr: string) => (1024 * Number(/peak (\d+)/.exec(stderr)?.[1])) / 1e6;

function* lines(count: number) {
  for (const episode of tankEpisodes(count, 1)) yield `${JSON.stringify(episode)}\n`;
}

/** The whole command, from its start to the signed artefact. */
async function* growth(cwd: string, gate: string, work: string, mostMegabytes: number): AsyncGenerator<Row | string> {
  const sides = SIZES.map((count) => {
    const file = join(cwd, `${count}.jsonl`);
    return async () => {
      const began = performance.now();
      const command = ["--import", REPORT_PEAK, join(packageRoot, "dist/cli/main.js"), "calibrate", gate, file];
      const { stderr } = await promisify(execFile)(process.execPath, command, { cwd });
      return {
        seconds: (performance.now() - began) / 1000,
        megabytes: megabytesIn(stderr),
      };
    };
  });
  const [large = [], small = []] = await interleave(3, sides);
  yield {
    work: `${work}, 1,000,000 episodes against 100,000`,
    unit: "s",
    ours: large.map(({ seconds }) => seconds),
    baseline: small.map(({ seconds }) => seconds),
    target: { atMost: 12 },
  };
  yield `Peak memory of ${work}: ${brief(Math.max(...large.map(({ megabytes }) => megabytes)))} MB (target: under ${mostMegabytes}).`;
}

export async function* calibration(scratch: string): AsyncGenerator<Row | string> {
  const cwd = await tankProject(join(scratch, "calibrated"), 2);
  const learned = join(cwd, "gates/tank1/gate.ts");
  await writeFile(learned, (await readFile(learned, "utf8")).replace("risk: {", 'risk: { score: "learned",'));
  for (const count of SIZES) await pipeline(lines(count), createWriteStream(join(cwd, `${count}.jsonl`)));
  yield* growth(cwd, "tank", "`calibrate`", 500);
  yield* growth(cwd, "tank1", "`calibrate` with a learned score", 600);
}
