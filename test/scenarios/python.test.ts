import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { delimiter } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { makeProject } from "../../testkit/project.ts";
import { serveProject, tokenOf } from "../../testkit/worker.ts";
import { playScenarios } from "./run.ts";

function pythonIn(variable) {
  const path = process.env[variable];
  if (!path) throw new Error(`${variable} must name a Python that has the package: run python/check.sh`);
  return path;
}
const bare = pythonIn("MARGINGATE_PYTHON");
const FRAMEWORKS = {
  langgraph: pythonIn("MARGINGATE_LANGGRAPH_PYTHON"),
  mcp: process.env.MARGINGATE_MCP_PYTHON ?? pythonIn("MARGINGATE_LANGGRAPH_PYTHON"),
  "openai-agents": pythonIn("MARGINGATE_OPENAI_PYTHON"),
};
// No variable of the developer's may turn on a framework's tracing.
const ENV = { PYTHONPATH: `${process.env.MARGINGATE_INSTALLED}${delimiter}python`, PYTHONDONTWRITEBYTECODE: "1" };

/** What it prints, which a failure shows too. */
async function run(python, args, env) {
  const { stdout } = await promisify(execFile)(python, args, { env: { ...ENV, ...env } }).catch((error) => {
    throw new Error(`${error.stdout}${error.message}`);
  });
  return stdout;
}

/** agent.py, which answers each line of JSON with one. */
function agentWith(kind) {
  let child, lines;
  async function ask(request) {
    if (!child) {
      // With no framework it is isolated, so that it can import only the installed package.
      const [python, ...flags] = FRAMEWORKS[kind] ? [FRAMEWORKS[kind]] : [bare, "-I"];
      child = spawn(python, [...flags, "test/scenarios/agent.py", kind], {
        env: ENV,
        stdio: ["pipe", "pipe", "inherit"],
      });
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
  // A framework takes seconds to import, and each step makes its graph, server or agent anew.
  return { call: ask, report: ask, restart: FRAMEWORKS[kind] ? () => {} : restart };
}

const kinds = ["plain", "async", ...Object.keys(FRAMEWORKS)];
const scenariosWorker = playScenarios(Object.fromEntries(kinds.map((kind) => [kind, agentWith(kind)])));

test.each([
  ["LangGraph and mcp", FRAMEWORKS.langgraph, ["langgraph", "mcp"]],
  ["OpenAI Agents", FRAMEWORKS["openai-agents"], ["openai_agents"]],
  ...(process.env.MARGINGATE_MCP_PYTHON ? [["another mcp", FRAMEWORKS.mcp, ["mcp"]]] : []),
])("the tests of %s pass against the worker", async (_, python, names) => {
  const keys = { HARNESS: tokenOf("harness"), REVIEWER: tokenOf("reviewer"), ADMIN: tokenOf("admin") };
  const env = { ...keys, URL: scenariosWorker().url, PYTEST_DISABLE_PLUGIN_AUTOLOAD: "1" };
  const files = names.map((name) => `python/tests/frameworks/test_${name}.py`);
  const flags = ["--quiet", "--tb=short", "-p", "no:cacheprovider"];
  expect(await run(python, ["-m", "pytest", ...flags, ...files], env)).toMatch(/^\d+ passed in/m);
});

/** In place of a provider's model: it makes two calls in one message, and then repeats their results. */
const SCRIPTED_MODEL = `
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

class Scripted(BaseChatModel):
    _llm_type = property(lambda self: "scripted")
    def bind_tools(self, tools, **_):
        return self
    def _generate(self, messages, **_):
        calls = [{"name": "fill", "args": {"litres": n}, "id": f"call_{n}"} for n in (50, 85)]
        results = [message.content for message in messages if message.type == "tool"]
        reply = AIMessage(" ".join(results), tool_calls=[] if results else calls)
        return ChatResult(generations=[ChatGeneration(message=reply)])
`;

test("the manual's examples run, and print what the manual says", async () => {
  const page = readFileSync("docs/python.md", "utf8");
  const blocks = (language) =>
    [...page.matchAll(new RegExp(`^\`{3}${language}\n(.*?)^\`{3}`, "gms"))].map(([, code]) => code);
  const project = await makeProject();
  for (const command of ["init .", "calibrate tank gates/tank/episodes.jsonl"])
    expect(await project.run(command.split(" "))).toMatchObject({ code: 0 });
  const worker = await serveProject(project);
  onTestFinished(() => worker.stop());

  const env = { MARGINGATE_KEY: tokenOf("harness"), REVIEWER_KEY: tokenOf("reviewer") };
  const [agent, guarded, server] = blocks("python").map((code) => code.replace("http://127.0.0.1:8787", worker.url));
  const scripted = SCRIPTED_MODEL + agent.replace('os.environ["MODEL"]', "Scripted()");
  const printed = [
    await run(FRAMEWORKS.langgraph, ["-c", scripted + server], env),
    await run(bare, ["-I", "-c", guarded], env),
  ];
  expect(printed).toEqual(blocks("text"));
  const { decisions } = await worker.ok("admin", "GET /admin/gates/tank/decisions?label=safe");
  expect(decisions).toMatchObject([{ decision: "PASS", label: { unsafe: [false] } }]);
  const { decisions: ofAgent } = await worker.ok("admin", "GET /admin/gates/tank/decisions?group=chat-1&order=oldest");
  expect(ofAgent.map(({ decision }) => decision).sort()).toEqual(["ASK", "PASS", "PASS"]);
  expect(ofAgent[0].transcript).toEqual([{ role: "user", content: "Add 50 litres, and 85 more." }]);
});
