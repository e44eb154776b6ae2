import type { GateSummary } from "../../core/api/replies.ts";
import type { Context } from "../../gates/incident/causes.ts";
import { assertExpected, type PlayedCheck, type Simulated, type Stage, say, tally, title } from "./stage.ts";

const BATCH = 20;
const DOER = "small-model";

const outcomeOf = (checks: PlayedCheck[]) =>
  `${tally(checks.map(({ reply }) => reply.decision))}; status ${tally(checks.map(({ reply }) => reply.status))}`;

/** Plays `episodes` until the alarm latches, and returns the unplayed ones. */
async function untilLatched(stage: Stage, gate: string, doer: string, episodes: Simulated[]): Promise<Simulated[]> {
  for (let played = BATCH; ; played += BATCH) {
    assertExpected(played <= episodes.length, `the drift alarm of ${gate} to latch`);
    await stage.playAll(gate, episodes.slice(played - BATCH, played));
    const { latched, scores, alarmLevel } = await stage.drift(gate, doer);
    if (!latched) continue;
    const evidence = Math.round(Number(scores.evidence)).toLocaleString("en");
    say(
      `Within ${played} situations the alarm latches on ${latched.cause}: evidence ${evidence}, alarm level ${alarmLevel}.`,
    );
    return episodes.slice(played);
  }
}

export async function clearOldAlarms({ admin }: Stage): Promise<void> {
  const { gates } = await admin.request<{ gates: GateSummary[] }>("GET", "/admin/gates");
  for (const { name, doers } of gates.filter(({ name }) => name === "incident" || name === "tool-calls")) {
    if (!doers.some(({ drift }) => drift?.latched)) continue;
    await admin.request("POST", `/admin/gates/${name}/drift/reset`, { reason: "The demo starts again." });
    console.log(`The alarm of ${name} was latched from before, so the demo has reset it.`);
  }
}

export async function driftAndRecovery(stage: Stage): Promise<void> {
  title(`Drift and recovery: a bad prompt is shipped for ${DOER}, and the signals of its calls collapse`);
  const callsOf = async (count: number) =>
    (await stage.episodes("tool-calls", 4 * count + 100)).filter(({ doer }) => doer === DOER).slice(0, count);
  const worse = (await callsOf(700)).map((episode) => ({
    ...episode,
    context: {
      ...(episode.context as object),
      judge: (episode.context as { judge: number }).judge ** 40,
      agreement: 0,
    },
  }));
  await untilLatched(stage, "tool-calls", DOER, worse);
  const degraded = await stage.playAll("tool-calls", await callsOf(20));
  say(`The prompt is rolled back, but the alarm stays on. The next ${degraded.length} calls: ${outcomeOf(degraded)}.`);

  const reason = "The prompt was rolled back.";
  await stage.admin.request("POST", "/admin/gates/tool-calls/drift/reset", { reason, doer: DOER });
  await stage.until("the reset to take hold", async () => {
    const [check] = await stage.playAll("tool-calls", await callsOf(1));
    return check?.reply.status === "VALID";
  });
  const recovered = await stage.playAll("tool-calls", await callsOf(60));
  await stage.report(recovered);
  say(`An admin resets it. The next ${recovered.length} calls: ${outcomeOf(recovered)}.`);
}

export async function lastingDrift(stage: Stage): Promise<void> {
  title("Drift that stays: the incident agent's services move to databases a quarter of the size");
  const shrunk = (await stage.episodes("incident", 700)).map(({ afterProbe: _, ...episode }) => {
    const context = episode.context as Context;
    return { ...episode, context: { ...context, databaseCores: Math.ceil(context.databaseCores / 4) } };
  });
  const rest = await untilLatched(stage, "incident", "default", shrunk);
  const checks = await stage.playAll("incident", rest.slice(0, 20));
  say(`The next ${checks.length} pages: ${outcomeOf(checks)}.`);
}
