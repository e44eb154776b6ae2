import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { makeProject } from "../support/project.ts";
import { serveProject, tokenOf } from "../support/worker.ts";
import { playScenarios } from "./run.ts";

const python = process.env.MARGINGATE_PYTHON;
if (!python) throw new Error("MARGINGATE_PYTHON must name a Python that has the package: run python/check.sh");

/** agent.py, which answers each line of JSON with one. */
function agentWith(kind) {
  let child, lines;
  async function ask(request) {
    if (!child) {
      // Isolated, so that it can import only the installed package.
      child = spawn(python, ["-I", "test/scenarios/agent.py", kind], { stdio: ["pipe", "pipe", "inherit"] });
      lines = createInterface(child.stdout)[Symbol.asyncIterator]();
    }
    child.stdin.write(`${JSON.stringify(request)}\n`);
    const { value, done } = await lines.next();
    if (!done) return JSON.parse(value);
    child = undefined;
    throw new Error("the Python agent has ended");
  }
  async function restart() {
    if (child?.kill()) await once(child, "close");
    child = undefined;
  }
  afterAll(restart);
  return { call: ask, report: ask, restart };
}

playScenarios({ plain: agentWith("plain"), async: agentWith("async") });

test("the manual's example prints what the manual says", async () => {
  const page = readFileSync("docs/python.md", "utf8");
  const blocks = (language) =>
    [...page.matchAll(new RegExp(`^\`{3}${language}\n(.*?)^\`{3}`, "gms"))].map(([, code]) => code);
  const project = await makeProject();
  for (const command of ["init .", "calibrate tank gates/tank/episodes.jsonl"])
    expect(await project.run(command.split(" "))).toMatchObject({ code: 0 });
  const worker = await serveProject(project);
  onTestFinished(() => worker.stop());

  const code = blocks("python").join("\n").replace("http://127.0.0.1:8787", worker.url);
  const env = { MARGINGATE_KEY: tokenOf("harness"), REVIEWER_KEY: tokenOf("reviewer") };
  const { stdout } = await promisify(execFile)(python, ["-I", "-c", code], { env });
  expect(stdout).toBe(blocks("text").join(""));
  const { decisions } = await worker.ok("admin", "GET /admin/gates/tank/decisions?label=safe");
  expect(decisions).toMatchObject([{ decision: "PASS", label: { unsafe: [false] } }]);
});
