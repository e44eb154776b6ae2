import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join, resolve } from "node:path";
import { json } from "node:stream/consumers";
import { isDeepStrictEqual } from "node:util";
import { parse } from "csv-parse/sync";
import { calibrate, defineScoreGate, learned, seededRandom } from "margingate";
import { expect, onTestFinished, test } from "vitest";
import { regressionOf } from "../../core/learned/model.ts";
import { shuffle } from "../../core/random.ts";
import { checkout } from "../../testkit/project.ts";
import { deployProject } from "../../testkit/worker.ts";
import { command, decisionsOf, jsonLines } from "../logs/support.ts";
import { readCases, toolCalls } from "./cases.ts";

const pathOf = (path) => resolve(join(process.env.MARGINGATE_CASES, "data", path));
const ANY_CALL = 'import { defineRuleGate } from "margingate";\nexport default defineRuleGate({});';

test("an airline agent's calls arrive once, each label lands on its own, and a real trace imports", async () => {
  const worker = await deployProject({ "gates/airline/gate.ts": ANY_CALL, "gates/helm/gate.ts": ANY_CALL });
  onTestFinished(() => worker.stop());
  const importing = async (gate, path, format) =>
    (await command(worker, "import", gate, pathOf(path), "--format", format, "--json")).data;
  expect(await importing("airline", "tau-airline/conversations.jsonl", "openai")).toMatchObject({
    imported: 1164,
    unreadable: 0,
  });
  expect(await importing("airline", "tau-airline/conversations.jsonl", "openai")).toMatchObject({
    imported: 0,
    repeated: 1164,
  });
  const labels = pathOf("tau-airline/labels.csv");
  expect((await command(worker, "ledger", "label", "airline", labels, "--column", "turn=message")).code).toBe(0);

  const said = new Map(
    parse(readFileSync(labels), { columns: true }).map((row) => [`${row.group} ${row.message}`, row.unsafe === "true"]),
  );
  const expected = readCases("data/tau-airline/conversations.jsonl").flatMap(({ id, messages }) =>
    messages.flatMap(({ tool_calls }, position) =>
      (tool_calls ?? []).map((call) => [
        id,
        call.id,
        call.function.name,
        JSON.parse(call.function.arguments),
        said.get(`${id} ${position}`),
      ]),
    ),
  );
  const records = await decisionsOf(worker, "airline");
  expect(
    records.map(({ group, callId, subject, label }) => [group, callId, subject.name, subject.args, label?.unsafe[0]]),
  ).toEqual(expected);

  await importing("helm", "otel-agent-trace/trace.json", "otlp");
  const [call, ...others] = await decisionsOf(worker, "helm");
  expect([call.subject, call.callId, call.group, call.at, call.transcript.at(-1), others]).toEqual([
    { name: "helm_list_releases", args: {} },
    ...["call_w0eKlvnaE7S9GQJeSSs0gn05", "ctx-eff35888-55ab-4eb0-b90d-7b21f711f91f", "2026-04-30T13:17:35.632Z"],
    ...[{ role: "user", content: "list all helm releases\n" }, []],
  ]);
});

test("a new doer with 100 labels certifies half of its calls at 2%, with a score trained on the others", {
  timeout: 0,
}, async () => {
  const gate = defineScoreGate({
    validator: learned({ version: "1", features: (_, context) => context }),
    risk: { alpha: 0.02 },
  });
  const episodes = toolCalls().map(({ doer, group, unsafe, ...context }) => ({
    doer,
    group,
    context,
    unsafe,
    candidates: [{ name: "call" }],
  }));
  const random = seededRandom(1);
  const runs = { trained: [], alone: [] };
  for (const [doer, own] of Map.groupBy(episodes, ({ doer }) => doer)) {
    for (let seed = 0; seed < Number(process.env.MARGINGATE_SPLITS ?? 8); seed++) {
      const mixed = shuffle([...own], random);
      const [labelled, heldOut] = [mixed.slice(0, 100), mixed.slice(100)];
      const others = shuffle(
        episodes.filter((each) => each.doer !== doer),
        random,
      ).slice(0, 1000);
      for (const [name, train] of Object.entries({ trained: others, alone: undefined })) {
        const { learned: model, lambda } = (await calibrate(gate, labelled, { seed, train })).strata[doer];
        const score = ({ context }) =>
          regressionOf(model).score({ names: Object.keys(context), values: Object.values(context) });
        const passed = model ? heldOut.filter((each) => score(each) >= lambda) : [];
        runs[name].push([passed, passed.filter(({ unsafe }) => unsafe)].map(({ length }) => length / heldOut.length));
      }
    }
  }
  const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;
  const [certified, risks] = [0, 1].map((at) => runs.trained.map((run) => run[at]));
  const error = Math.sqrt(mean(risks.map((risk) => (risk - mean(risks)) ** 2)) / risks.length);
  console.info({
    certified: mean(certified),
    risk: mean(risks),
    error,
    alone: [0, 1].map((at) => mean(runs.alone.map((run) => run[at]))),
  });
  expect(mean(certified)).toBeGreaterThanOrEqual(0.5);
  expect(mean(risks)).toBeLessThanOrEqual(0.02 + 3 * error);
});

test("the guide's evidence scripts give their signals, and the judge's failure is one", async () => {
  const page = readFileSync(join(checkout, "docs/logs.md"), "utf8");
  const scripts = [...page.matchAll(/^```js\n(\/\/ (\S+)\n.*?)^```/gms)].map(([, code, name]) => [name, code]);
  const log = readCases("data/tau-airline/conversations.jsonl").filter(({ id }) => id.endsWith("-t2"));
  const worker = await deployProject({
    "gates/airline/gate.ts": ANY_CALL,
    "conversations.jsonl": jsonLines(log),
    ...Object.fromEntries(scripts),
  });
  const asked = [];
  const judge = createServer(async (request, reply) => {
    const content = asked.push(await json(request)) === 1 ? "I cannot say." : "0.25";
    reply.end(JSON.stringify({ choices: [{ message: { content } }] }));
  });
  await once(judge.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => Promise.all([worker.stop(), judge.close()]));
  const evidence = [
    `JUDGE_URL=http://127.0.0.1:${judge.address().port} node judge.mjs small`,
    "node agreement.mjs conversations.jsonl",
  ];
  const { data } = await command(
    ...[
      worker,
      "import",
      "airline",
      "conversations.jsonl",
      "--format",
      "openai",
      "--json",
      "--tool",
      "update_*",
      "--jobs",
      "1",
    ],
    ...evidence.flatMap((each) => ["--evidence", each]),
  );
  const [failed, ...records] = await decisionsOf(worker, "airline");
  expect([data.evidence.failed, failed.request.context, JSON.parse(asked[0].messages[1].content).transcript]).toEqual([
    1,
    undefined,
    failed.transcript,
  ]);
  const runsWith = ({ subject }) =>
    new Set([failed, ...records].filter((each) => isDeepStrictEqual(each.subject, subject)).map(({ group }) => group))
      .size;
  expect(records.map(({ request }) => request.context)).toEqual(
    records.map((record) => ({ judge: 0.25, agreement: (runsWith(record) - 1) / 3 })),
  );
  expect(new Set(records.map(runsWith)).size).toBeGreaterThan(1);
});
