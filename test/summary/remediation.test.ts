/** @module-tag long */
import { afterAll, beforeAll, expect, test } from "vitest";
import { readTrustedKeys, writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { generateSigningKey } from "../../core/artefact/signing.ts";
import { checkOf, scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { filledSheet } from "../../testkit/ledger.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { inFlight, tokenOf } from "../../testkit/worker.ts";

// Each way in which a gate comes to be VOID, and the commands that its status then offers.

const edited = (source) => `${source}\n// edited`;
const withContext = (source) =>
  `import { z } from "zod";${source.replace("risk:", "context: z.object({ tier: z.number() }), risk:")}`;
const STATES = {
  "few-labels": { labelled: 30, first: "ledger sample" },
  "all-labelled": { labelled: Infinity, first: "calibrate" },
  pooled: { source: scoreSource().replace("alpha:", 'mode: "agnostic", alpha:'), labelled: 30, first: "ledger sample" },
  edited: { edit: edited, labelled: 30, first: "ledger sample" },
  "edited-and-sampled": { edit: edited, sampled: 200, first: "calibrate" },
  "new-version": { edit: (source) => source.replace('"1"', '"2"'), labelled: Infinity, first: "ledger sample" },
  "needs-context": { edit: withContext, sent: { context: {} }, labelled: Infinity, first: "ledger sample" },
  "needs-evidence": { edit: withContext, sent: { context: {} }, labelled: Infinity, first: "calibrate" },
  expired: {
    source: scoreSource().replace("alpha:", "validForDays: 1e-6, alpha:"),
    edit: (source) => source,
    first: "ledger sample",
  },
};
const CALLS = 220;

const truth = new Map();
const offered = {};
let worker, env;

async function traffic(gate, count, seed, more = {}) {
  return inFlight(scoreEpisodes(count, seed, more), async (episode, at) => {
    const { id } = await worker.check(checkOf(gate, { ...episode, callId: `call-${seed}-${at}` }));
    truth.set(id, episode.unsafe[0]);
    return id;
  });
}

const label = (ids) =>
  worker.ok(
    "reviewer",
    "POST /outcomes",
    ids.map((id) => ({ decisionId: id, unsafe: truth.get(id) })),
  );
const doerAt = async (gate) =>
  (await worker.ok("admin", `GET /admin/gates/${gate}`)).doers.find(({ doer }) => doer === "default");

beforeAll(async () => {
  const states = Object.entries(STATES);
  const files = Object.fromEntries(
    states.map(([gate, { source = scoreSource() }]) => [`gates/${gate}/gate.ts`, source]),
  );
  const episodes = Object.fromEntries(
    states.flatMap(([gate, { edit }]) => (edit ? [[gate, scoreEpisodes(1000, 9)]] : [])),
  );
  worker = await deployScored([], { files, episodes });
  const { project } = worker;
  const signer = await generateSigningKey();
  await writeTrustedKeys(project.dir, [...(await readTrustedKeys(project.dir)), signer.trusted]);
  env = { MARGINGATE_URL: worker.url, MARGINGATE_KEY: tokenOf("admin"), MARGINGATE_SIGNING_KEY: signer.privateKey };

  for (const [gate, { labelled, sampled, edit, sent }] of states) {
    const ids = await traffic(gate, CALLS, 1, sent);
    // Another doer's few labels must not draw its traffic in.
    if (edit) await label((await traffic(gate, 50, 2, { doer: "other" })).slice(0, 20));
    if (labelled) await label(ids.slice(0, labelled));
    if (sampled) {
      await worker.seedNextDraw();
      const { id } = await worker.ok("admin", `POST /admin/gates/${gate}/samples`, { size: sampled, doer: "default" });
      for (const offset of [0, 100]) {
        const { decisions } = await worker.ok("admin", `GET /gates/${gate}/samples/${id}?offset=${offset}`);
        await label(decisions.map((record) => record.id));
      }
    }
    if (edit) project.write(`gates/${gate}/gate.ts`, edit(files[`gates/${gate}/gate.ts`]));
  }
  await worker.redeploy();
  await traffic("new-version", CALLS, 3, { versions: { validator: "2" } });
  await traffic("needs-context", CALLS, 3, { context: { tier: 1 } });
  for (const [gate] of states) offered[gate] = await doerAt(gate);
});
afterAll(() => worker?.stop());

test.each(Object.keys(STATES))("the commands for a gate in the state %s make it useful", async (gate) => {
  const { project } = worker;
  const { status, mendSteps } = offered[gate];
  const commands = mendSteps.map(({ command }) => command).filter((command) => !command.endsWith(" FILE"));
  expect([status, commands.pop()]).toEqual(["VOID", "npx wrangler deploy"]);
  // That step says to go on to the last.
  if (commands[0].endsWith(" COMMAND")) commands.length = 1;
  const evidence = `echo '{"context": {"tier": 1}}'`;
  for (const command of commands) {
    const words = command.split(" ").map((word) => (word === "COMMAND" ? evidence : word));
    await worker.seedNextDraw("offered");
    const { code, stdout, stderr } = await project.run(words.slice(2), { env });
    expect(code, `${command}\n${stdout}${stderr}`).toBe(0);
    const sheet = /--out (\S+)/.exec(command)?.[1];
    const answer = ({ decisionId }) => ({ unsafe: truth.get(decisionId) ? "yes" : "no" });
    if (sheet) project.write(sheet, filledSheet(project.read(sheet), answer));
  }
  const { strata } = JSON.parse(project.read(`artefacts/${gate}.json`));
  // With endless labels, these scores certify 53% at α = 5%.
  expect(Object.values(strata).map(({ summary }) => summary?.certified > 0.35)).toEqual([true]);
  expect(commands[0]).toContain(`margingate ${STATES[gate].first} `);
});
