import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { chromium } from "playwright-core";
import { packageRoot } from "../../cli/package.ts";
import { createClient } from "../../client/index.ts";
import { chromiumPath } from "../../testkit/chromium.ts";
import { megabytesIn, REPORT_PEAK } from "./calibration.ts";
import { brief, interleave, type Row } from "./compare.ts";
import { tankEpisodes } from "./episodes.ts";
import { expectSame } from "./pairs.ts";
import { ownerToken, tankProject, token } from "./project.ts";
import { serve } from "./served.ts";

// Each interface of a gate with ten times the usual history, against one with the usual.

const USUAL = { gate: "tank", decisions: 30_000, approvals: 300 };
const LARGE = { gate: "tank1", decisions: 10 * USUAL.decisions, approvals: 10 * USUAL.approvals };
const PAGES = ["gates?gate=GATE", "decisions?gate=GATE", "decisions?gate=GATE&doer=nobody", "approvals?gate=GATE"];
const COMMANDS = ["ledger export GATE", "ledger sample GATE -n 300", "calibrate GATE --from-ledger --all --force"];

type Size = typeof USUAL;

const clientsAt = (url: string) => ({
  agent: createClient({ url, key: token }),
  owner: createClient({ url, key: ownerToken }),
});

let calls = 0;

/** Milliseconds from the check that is refused to the pass, with a person who answers at once. */
async function approveOne(url: string, gate: string): Promise<number> {
  const { agent, owner } = clientsAt(url);
  const request = {
    ...{ gate, callId: "1", group: `asked-${calls++}`, askOn: ["ASK" as const] },
    ...{ candidates: [{ name: "fill", args: { litres: 90 } }], context: { level: 50, flow: 15, locked: false } },
  };
  const began = performance.now();
  const id = (await agent.check(request)).approval?.id;
  await Promise.all([
    agent.request("GET", `/approvals/${id}?wait=60`),
    owner.request("POST", `/approvals/${id}/approve`, {}),
  ]);
  expectSame("the approved call", (await agent.check({ ...request, resumed: true })).decision, "PASS");
  return performance.now() - began;
}

/** Records simulated decisions, each with its label, and approvals. */
export async function fill(url: string, { gate, decisions, approvals }: Size): Promise<void> {
  const { agent, owner } = clientsAt(url);
  const episodes = tankEpisodes(decisions, 3);
  async function work(): Promise<void> {
    const outcomes = [];
    for (const { candidates, context, ...label } of episodes) {
      const { id } = await agent.check({ gate, callId: `call-${calls++}`, candidates, context });
      if (outcomes.push({ decisionId: id, ...label }) === 500) await owner.outcomes(outcomes.splice(0));
    }
    if (outcomes.length > 0) await owner.outcomes(outcomes);
  }
  await Promise.all(Array.from({ length: 32 }, work));
  for (let opened = 0; opened < approvals; opened += 10) {
    await Promise.all(Array.from({ length: 10 }, () => approveOne(url, gate)));
  }
}

async function compare(
  work: string,
  unit: string,
  rounds: number,
  time: (gate: string) => Promise<number>,
): Promise<Row> {
  const [ours = [], baseline = []] = await interleave(rounds, [() => time(LARGE.gate), () => time(USUAL.gate)]);
  return { work: `${work}, ten times the history against the usual`, unit, ours, baseline };
}

/** Each is timed from asking for it until its last reply has come. */
export async function* pages(url: string): AsyncGenerator<Row | string> {
  if (!chromiumPath) return yield "The console's pages were skipped: there is no `chromium` on the PATH.";
  const args = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server", "--disable-gpu"];
  const browser = await chromium.launch({ executablePath: chromiumPath, args });
  try {
    const page = await browser.newPage();
    await page.goto(`${url}/console`);
    await page.getByLabel("API key").fill(ownerToken);
    await page.keyboard.press("Enter");
    await page.getByRole("button", { name: "Sign out" }).waitFor();
    for (const address of PAGES) {
      yield await compare(`The console's \`#${address}\``, "ms", 5, async (gate) => {
        await page.goto("about:blank");
        await page.goto(`${url}/console#${address.replace("GATE", gate)}`, { waitUntil: "networkidle", timeout: 0 });
        await page.getByRole("button", { name: "Sign out" }).waitFor();
        return page.evaluate<number>(
          `Math.max(...performance.getEntriesByType("resource").map((each) => each.responseEnd))`,
        );
      });
    }
  } finally {
    await browser.close();
  }
}

export async function* commands(url: string, cwd: string): AsyncGenerator<Row | string> {
  for (const line of COMMANDS) {
    const peaks = new Map<string, number>();
    yield await compare(`\`${line}\``, "s", 1, async (gate) => {
      const words = line.replace("GATE", gate).split(" ");
      const args = ["--import", REPORT_PEAK, join(packageRoot, "dist/cli/main.js"), ...words, "--url", url];
      const began = performance.now();
      const env = { ...process.env, MARGINGATE_KEY: ownerToken };
      // A child's peak starts at its parent's size, so its output is not kept.
      const child = spawn(process.execPath, args, { cwd, env, stdio: ["ignore", "ignore", "pipe"] });
      const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, "exit")]);
      if (code !== 0) throw new Error(stderr);
      peaks.set(gate, megabytesIn(stderr));
      return (performance.now() - began) / 1000;
    });
    const [large, usual] = [LARGE, USUAL].map(({ gate }) => brief(peaks.get(gate) as number));
    yield `Peak memory of \`${line}\`: ${large} MB, and ${usual} MB at the usual size.`;
  }
}

export async function* withHistory(scratch: string): AsyncGenerator<Row | string> {
  const dir = await tankProject(join(scratch, "history"), 2);
  const worker = await serve(dir);
  try {
    for (const size of [USUAL, LARGE]) await fill(worker.url, size);
    yield `The usual history is ${brief(USUAL.decisions)} labelled decisions and ${USUAL.approvals} approvals.`;
    yield await compare("An approval's round trip", "ms", 101, (gate) => approveOne(worker.url, gate));
    yield* pages(worker.url);
    yield* commands(worker.url, dir);
  } finally {
    await worker.stop();
  }
}
