import { afterAll, beforeAll, expect, test } from "vitest";
import { deployProject } from "../../testkit/worker.ts";
import { calling, command, jsonLines } from "./support.ts";

// A call that was checked live, and is later imported from the agent's log.

const GATE = `import { defineScoreGate, learned } from "margingate";
export default defineScoreGate({
  validator: learned({ version: "1", features: ({ args }) => ({ dollars: args.dollars }) }),
  risk: { alpha: 0.05 },
  audit: { redact: ["card"] },
});`;

let worker;
beforeAll(async () => {
  const gates = ["both", "others"].map((name) => [`gates/${name}/gate.ts`, GATE]);
  worker = await deployProject(Object.fromEntries(gates));
});
afterAll(() => worker?.stop());

function check(gate, callId, args, more = {}) {
  return worker.check({ gate, candidates: [{ name: "pay", args }], group: "task", callId, ...more });
}

async function importLog(gate, messages, ...more) {
  worker.project.write("log.jsonl", jsonLines([{ id: "task", messages }]));
  expect((await command(worker, "import", gate, "log.jsonl", "--format", "openai", ...more)).code).toBe(0);
}

async function episodesOf(gate, ...more) {
  const { stdout } = await command(worker, "ledger", "export", gate, "--episodes", ...more);
  return stdout
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
}

const drawAll = (gate) => worker.ok("admin", `POST /admin/gates/${gate}/samples`, { size: 100 });

test("it counts once in a sample and in a range, with the label of either copy", async () => {
  const args = { dollars: 5, description: "A refund", card: "4111111111111111" };
  // A log records none of these.
  const unlogged = { turn: "a-uuid", metadata: { cwd: "/app" }, incidental: { labels: ["description"] } };
  const first = await check("both", "a", args, unlogged);
  const second = await check("both", "b", args);
  await check("both", "b", args);
  await worker.ok("reviewer", "POST /outcomes", { decisionId: first.id, unsafe: false });
  await importLog("both", [calling("a", "pay", args), calling("b", "pay", args)]);
  await worker.ok("reviewer", "POST /outcomes", { gate: "both", callId: "a", unsafe: false });
  await worker.ok("reviewer", "POST /outcomes", { gate: "both", callId: "b", turn: "1", unsafe: true });

  const sample = await drawAll("both");
  expect([sample.count, sample.tasks]).toEqual([2, 1]);
  for (const selection of [[], ["--sample", sample.id]]) {
    expect(await episodesOf("both", ...selection)).toMatchObject([
      { id: first.id, unsafe: [false] },
      { id: second.id, unsafe: [true] },
    ]);
  }
});

test("other calls with its id still count, and the conversation is one task", async () => {
  await check("others", "c", { dollars: 1 });
  await check("others", "c", { dollars: 2 }, { group: "another task" });
  await check("others", "c", { dollars: 3 }, { doer: "another model" });
  // Only the first of these was checked.
  const messages = [1, 1, 2, 3].map((dollars) => calling("c", "pay", { dollars }));
  await importLog("others", messages, "--doer", "default");

  expect((await drawAll("others")).count).toBe(6);
  const episodes = await episodesOf("others");
  expect(episodes.flatMap(({ turn }) => turn ?? [])).toEqual(["1", "2", "3"]);
  expect(new Set(episodes.map(({ group }) => group))).toEqual(new Set(["task", "another task"]));
});
