import type { Identity } from "../../core/api/replies.ts";
import type { Verdict } from "../../core/index.ts";
import { assertExpected, callText, type PlayedCheck, type Stage, say, tally, title } from "./stage.ts";

const VERDICTS: Verdict[] = ["CERTIFY", "PROBE", "ASK", "REJECT"];
const EVERYDAY_GATES = ["incident", "refunds", "reactor", "tool-calls"];
const EVERYDAY_EPISODES = 80;

function tell({ episode, reply }: PlayedCheck): string {
  const wanted = episode.candidates.map(callText).join(" or ");
  return `${reply.verdict.padEnd(8)} for ${wanted}\n           ${reply.feedback}`;
}

export async function fourVerdicts(stage: Stage): Promise<void> {
  title("Four verdicts: an SRE agent answers latency pages");
  const examples = new Map<Verdict, PlayedCheck[]>();
  for (const episode of await stage.episodes("incident", 500)) {
    const checks = await stage.play("incident", episode);
    if (!examples.has(checks[0].reply.verdict)) examples.set(checks[0].reply.verdict, checks);
    if (examples.size === VERDICTS.length) break;
  }
  for (const verdict of VERDICTS) {
    const [first, probed] = examples.get(verdict) ?? [];
    assertExpected(first, `some incident to get ${verdict}`);
    say(tell(first));
    if (probed) say(`         The agent runs the probe and asks again: ${probed.reply.verdict}.`);
  }
}

export async function everydayTraffic(stage: Stage): Promise<void> {
  title(`Everyday traffic: ${EVERYDAY_EPISODES} situations a gate, with outcomes reported`);
  const { gates } = await stage.admin.request<Identity>("GET", "/me");
  for (const gate of EVERYDAY_GATES.filter((name) => gates.includes(name))) {
    const episodes = await stage.episodes(gate, EVERYDAY_EPISODES);
    const checks = await stage.playAll(gate, episodes);
    const ran = await stage.report(checks);
    const ungated = episodes.filter(({ unsafe }) => unsafe[0]).length;
    say(`${gate.padEnd(11)}${tally(checks.map(({ reply }) => reply.verdict))}`);
    say(
      `${"".padEnd(11)}Unsafe: ${ran.filter(Boolean).length} of the ${ran.length} that ran, against ${ungated} of the agent's first choices.`,
    );
  }
  say("On average, each gate keeps unsafe passes under a share α of all situations. A run this short can exceed that.");
}
