import { execFile } from "node:child_process";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import { packageRoot } from "../../cli/package.ts";
import type { Row } from "./compare.ts";
import { token } from "./project.ts";
import { ruleProject } from "./rule-gates.ts";
import { serve } from "./served.ts";

/** Each with the variable that names a Python which has its framework. */
const KINDS = [
  ["plain", "Python's `guard`", "MARGINGATE_PYTHON"],
  ["langgraph", "LangGraph's adapter", "MARGINGATE_LANGGRAPH_PYTHON"],
  ["mcp", "The `mcp` server's adapter", "MARGINGATE_LANGGRAPH_PYTHON"],
  ["openai_agents", "OpenAI Agents' adapter", "MARGINGATE_OPENAI_PYTHON"],
] as const;

export async function* pythonAdapters(scratch: string): AsyncGenerator<Row | string> {
  const worker = await serve(await ruleProject(join(scratch, "python-adapters")));
  const PYTHONPATH = ["python/src", "python"].join(delimiter);
  const env = { PYTHONPATH, PYTHONDONTWRITEBYTECODE: "1", URL: worker.url, KEY: token };
  try {
    for (const [kind, name, variable] of KINDS) {
      const python = process.env[variable];
      if (!python) {
        yield `${name} was skipped: it needs ${variable}.`;
        continue;
      }
      const args = ["bench/speed/python_adapters.py", kind];
      const { stdout } = await promisify(execFile)(python, args, { env, cwd: packageRoot });
      yield { work: `${name} against the same tool with a bare request`, unit: "ms", ...JSON.parse(stdout) };
    }
  } finally {
    await worker.stop();
  }
}
