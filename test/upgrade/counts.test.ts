import { readFileSync } from "node:fs";
import { brotliDecompressSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { budgetsOf, payCheck } from "../../testkit/controls/gates.ts";
import { ENTRY } from "../../testkit/operations/rig.ts";
import { makeProject } from "../../testkit/project.ts";
import { serveProject } from "../../testkit/worker.ts";

// Each recording is of a release that had budgets and attempts, made by record-counts.ts.

test.each(["57f0ba3", "1cdb829"])("the budgets, limits and attempts that %s stored go on counting", async (commit) => {
  const then = JSON.parse(brotliDecompressSync(readFileSync(new URL(`counts/${commit}.json.br`, import.meta.url))));
  const files = Object.entries(then.files).map(([path, base64]) => [path, Buffer.from(base64, "base64")]);
  // The clock goes back before any object starts, or its alarm would find that the counts have lapsed.
  const entry = ENTRY.replace("clockShift: 0", `clockShift: ${then.at - Date.now()}`);
  const worker = await serveProject(await makeProject(Object.fromEntries(files)), { entry });
  onTestFinished(() => worker.stop());
  expect(await budgetsOf(worker, "pay")).toMatchObject([
    { limit: 150, used: 60.5 },
    { limit: 100, accounts: [{ per: "spent", used: 60.5 }] },
  ]);
  const steps = [
    [1, "tried twice", "ATTEMPTS_EXHAUSTED"],
    [1, "tried once", "RULES_CLEARED"],
    [2000, "tried once", "RULE_ASK"],
    [1, "tried once", "ATTEMPTS_EXHAUSTED"],
    [40, "spent", "BUDGET_EXHAUSTED"],
    [39.5, "spent", "RULES_CLEARED"],
    [50, "new", "BUDGET_EXHAUSTED"],
    [49, "new", "RULES_CLEARED"],
  ];
  for (const [dollars, group, reasonCode] of steps)
    expect(await worker.check(payCheck("pay", dollars, "pot", { group }))).toMatchObject({ reasonCode });
});
