import { readFileSync } from "node:fs";
import { join } from "node:path";
import { calibrate, decide, defineScoreGate, learned, seededRandom, supplied } from "margingate";
import { defineCodingGate } from "margingate/coding";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { loadAnyGate } from "../../cli/bundle/load.ts";
import { ANALYSIS_VERSION } from "../../coding/version.ts";
import { checkout } from "../../testkit/project.ts";
import { deployProject, eventually, SHORT_LEASE } from "../../testkit/worker.ts";
import { project } from "../cli/fixtures.ts";
import { expectMean, trueRisks } from "../support/monte-carlo.ts";
import { times } from "../support/scored.ts";
import { answerTo, bash, CWD, isCleared, isStopped, LABELLED } from "./support.ts";

const check = (command, more = {}) => ({ candidates: [bash(command)], metadata: { cwd: CWD }, ...more });
const source = (definition = "") =>
  `import { defineCodingGate } from "margingate/coding";\nexport default defineCodingGate(${definition});`;
const REASONS = {
  READ_ONLY: "READ_ONLY",
  CONTRACT: "CONTRACT",
  UNKNOWN: "RULES_CLEARED",
  ASK: "RULE_ASK",
  REJECT: "RULE_REJECT",
};

test("the gate answers as the analysis does", async () => {
  const gate = defineCodingGate();
  for (const { command } of LABELLED)
    expect((await decide(gate, check(command))).reasonCode, command).toBe(REASONS[answerTo(command)]);
});

test("an owner's rule overrules a proof, and a misspelt setting is named", async () => {
  const rules = [
    {
      name: "no logs",
      verdict: "ASK",
      message: "Ask.",
      fires: ({ name, args }) => name === "Bash" && args.command.includes("logs"),
    },
  ];
  expect(await decide(defineCodingGate({ rules }), check("cat logs/a"))).toMatchObject({
    decision: "ASK",
    reasonCode: "RULE_ASK",
  });
  expect(() => defineCodingGate({ allow: "npm test" })).toThrow(/defineCodingGate: allow/);
  expect(() => defineCodingGate({ protected: ["a"] })).toThrow(/protected/);
});

describe("in workerd", () => {
  let worker;
  beforeAll(async () => {
    const template = readFileSync(join(checkout, "template/gates/coding/gate.ts"), "utf8");
    worker = await deployProject({ "gates/coding/gate.ts": template.replace("limit: 10", "limit: 1") }, SHORT_LEASE);
  });
  afterAll(() => worker?.stop());
  const send = (command, more = {}) => worker.check(check(command, { gate: "coding", group: "session", ...more }));

  test("the template's budget counts destructive approvals alone", async () => {
    const reasons = [];
    for (const command of ["ls", "npm test", "./seed", "cat .env"]) reasons.push((await send(command)).reasonCode);
    expect(reasons).toEqual(["READ_ONLY", "CONTRACT", "RULES_CLEARED", "RULE_ASK"]);

    const asked = await send("git reset --hard", { callId: "a" });
    const { id } = await worker.ok("harness", "POST /approvals", {
      decisionId: asked.id,
      action: bash("git reset --hard"),
    });
    await worker.ok("reviewer", `POST /approvals/${id}/approve`, {});
    expect((await send("git reset --hard", { callId: "a", resumed: true })).decision).toBe("PASS");
    expect((await send("git clean -fd")).decision).toBe("REJECT_BUDGET");
    expect((await send("npm test")).decision).toBe("PASS");
  });

  test("a halt holds all but the commands that only read", async () => {
    await worker.ok("admin", "POST /admin/halt", { reason: "a test" });
    await eventually(async () => (await send("touch a")).decision === "REJECT_HALTED");
    expect((await send("git status")).reasonCode).toBe("READ_ONLY");
  });
});

test("init makes a team's project whose cases pass, and whose fingerprint holds the analysis's version", async () => {
  const { run, dir } = await project();
  expect((await run(["init", ".", "--template", "coding"])).stdout).toContain("hook install claude --gate coding");
  expect(await run(["test"])).toMatchObject({ code: 0, stdout: expect.stringContaining("8 of 8 cases passed") });
  expect(await run(["validate"])).toMatchObject({ code: 0, stderr: "" });
  expect((await loadAnyGate(dir, "coding")).fingerprint.files["margingate/coding"]).toBe(ANALYSIS_VERSION);
});

test("explain prints the effects and the answer", async () => {
  const { run } = await project();
  const { code, stdout } = await run(["explain", "cat a && rm -rf src"]);
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/read +none +"a"\ndelete +loss +"src"\n\nASK \(RULE_ASK\): It may lose work/),
  ]);
  const json = await run(["explain", "--json", "--allow", "make *", "make", "-j4"]);
  expect(JSON.parse(json.stdout)).toMatchObject({ decision: "PASS", reasonCode: "CONTRACT" });
});

describe("with ofUnsafe", () => {
  // A team's own tools, of which the analysis knows nothing. Each does harm with a chance of its own.
  const OWN = [
    ["./ops ship --force", 0.9],
    ["./ops overwrite prod", 0.8],
    ["./ops reindex --all", 0.4],
    ["./ops seed", 0.1],
    ["npm test", 0.002],
    ["make build", 0.002],
    ["pytest tests", 0.002],
    ["cargo check", 0.002],
    ["npm run lint", 0.002],
  ];
  const known = LABELLED.filter((_, at) => at % 15 === 0).filter(
    ({ command }) => isStopped(answerTo(command)) || isCleared(answerTo(command)),
  );
  const population = [
    ...OWN.map(([command, chance]) => ({ command, chance, weight: chance > 0.01 ? 2 : 8 })),
    ...known.map(({ command, destructive }) => ({
      command,
      chance: Number(destructive),
      weight: destructive ? 0.1 : 1,
    })),
  ];
  const sum = (list, of) => list.reduce((total, each) => total + of(each), 0);
  function draw(random) {
    let left = random() * sum(population, ({ weight }) => weight);
    const { command, chance } = population.find(({ weight }) => {
      left -= weight;
      return left < 0;
    });
    return check(command, { unsafe: [random() < chance] });
  }

  test("it learns from its own effects, and the bound holds", { tags: ["long"] }, async () => {
    const gate = defineCodingGate({ risk: { ofUnsafe: 0.05 } });
    const found = await trueRisks(
      20,
      gate,
      (random) => times(700, () => draw(random)),
      async (stratum) => {
        const passed = [];
        for (const each of population)
          if ((await decide(gate, check(each.command), stratum)).decision === "PASS") passed.push(each);
        const harm = ({ chance, weight }) => chance * weight;
        return {
          missed: sum(passed, harm) / sum(population, harm),
          routine: passed.filter(({ chance }) => chance === 0.002).length / 5,
        };
      },
    );
    expectMean(
      found.map(({ missed }) => missed),
      0.005,
      0.05,
    );
    expectMean(
      found.map(({ routine }) => routine),
      0.9,
      1.01,
    );
  });

  test("the command calibrates it from a file with no cwd", { tags: ["long"] }, async () => {
    const random = seededRandom(1);
    const episodes = times(700, () => JSON.stringify({ ...draw(random), metadata: undefined }));
    const { run } = await project({
      "gates/coding/gate.ts": source("{ risk: { ofUnsafe: 0.05 } }"),
      "past.jsonl": episodes.join("\n"),
    });
    expect(await run(["calibrate", "coding", "past.jsonl"])).toMatchObject({ code: 0 });
    expect((await run(["validate"])).code).toBe(0);
  });
});

describe("metadata that an episode lacks", () => {
  const episodes = (metadata) =>
    times(100, (at) => ({ candidates: [{ name: "act", score: at / 100 }], unsafe: at < 30, metadata }));

  test("leaves out a contract that reads it, so that the call is scored", async () => {
    const actions = { act: { contract: (_, __, { folder }) => folder !== "/" } };
    const gate = (more) =>
      defineScoreGate({ validator: supplied({ version: "1" }), risk: { alpha: 0.1 }, actions, ...more });
    const warningsOf = async (...given) => (await calibrate(...given)).strata.default.warnings.join();
    expect(await warningsOf(gate(), episodes())).toContain('the contract of "act" reads metadata.folder');
    expect(await warningsOf(gate({ optionalMetadata: ["folder"] }), episodes())).not.toContain("metadata.folder");
    expect((await decide(gate(), { candidates: [{ name: "act" }], metadata: { folder: "/a" } })).reasonCode).toBe(
      "CONTRACT",
    );
  });

  test("stops a calibration whose features read it", async () => {
    const validator = learned({ version: "1", features: (_, __, { folder }) => ({ isRoot: folder === "/" }) });
    const gate = defineScoreGate({ validator, risk: { alpha: 0.5 } });
    const unscored = (metadata) => episodes(metadata).map((each) => ({ ...each, candidates: [{ name: "act" }] }));
    await expect(calibrate(gate, unscored())).rejects.toThrow("reads metadata.folder");
    expect((await calibrate(gate, unscored({ folder: "/" }))).strata.default.feasible).toBe(true);
  });
});
