import { scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import * as tank from "../client/tank.ts";

/** Takes any call. It needs a person while the context says `ask`, or the arguments do. */
export const deskSource = (more = "") => `
import { defineRuleGate } from "margingate";
const fires = ({ args }, context) => context?.ask === true || args.ask === true;
export default defineRuleGate({ rules: [{ name: "ask", verdict: "ASK", message: "Ask.", fires }], ${more} });`;

const budget = (limit, windowMs, verdict) =>
  `budgets: [{ name: "dollars", limit: ${limit}, windowMs: ${windowMs}, verdict: "${verdict}", per: "doer", amount: ({ args }) => args.litres }]`;

/** What the caller supplies to the gate `gauged`, which may differ from one check to the next. */
export const leaks = (...leaks) => ({
  hypotheses: leaks.map((leak) => ({ name: `leak-${leak}`, params: { leak }, score: 0 })),
  versions: { hypotheses: "1" },
});
const gauged = ({ afterProbe: { readGauge }, ...episode }) => ({
  ...{ ...episode, ...leaks(0, 30) },
  afterProbe: { readGauge: { ...readGauge, ...leaks(readGauge.context.leak) } },
});

const SOURCES = {
  gauged: tank.source
    .replace("envelope }", "envelope, supplied }")
    .replace(/hypotheses: {.*?\n {2}}/s, 'hypotheses: supplied({ version: "1" })'),
  desk: deskSource(),
  till: deskSource(budget(1000, 3_600_000, "REJECT")),
  purse: deskSource(budget(5000, 3_600_000, "ASK")),
  "brief-purse": deskSource(budget(100, 1500, "ASK")),
  scored: scoreSource('onNewAction: "certify"'),
  watched: scoreSource(),
  lift: `
import { defineRuleGate } from "margingate";
import { z } from "zod";
export default defineRuleGate({
  world: {
    state: z.object({ floor: z.number() }), moves: () => ["wait", "climb"], policy: () => "wait", toMove: () => "climb",
    step: (state) => state, loss: ({ floor }) => (floor > 90 ? "ROOF" : null), conflicts: () => false, gamma: () => 1, gammaFloor: 0, horizon: 1,
  },
});`,
};

export const FILES = Object.fromEntries(
  Object.entries(SOURCES).map(([name, source]) => [`gates/${name}/gate.ts`, source]),
);
export const EPISODES = {
  scored: scoreEpisodes(2000),
  watched: scoreEpisodes(2000),
  gauged: tank.episodes().map(gauged),
};
