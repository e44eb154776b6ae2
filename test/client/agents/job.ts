import { keyedSchema, rigFor, schema } from "./rig.ts";

const DRIVERS = {
  ai: () => import("./ai.ts"),
  "openai-agents": () => import("./openai-agents.ts"),
  langchain: () => import("./langchain.ts"),
};

/**
 * Runs an agent whose model makes the calls in `turns` and then stops, or resumes it from `saved`. It gives the record,
 * what the model was last `told` of its calls, and, if the run paused, its state as text in `saved`.
 */
export async function runJob(
  framework,
  { turns = [], saved = undefined, conversation = undefined, keyed = false, ...job },
) {
  const { drive } = await DRIVERS[framework]();
  const { record, ...rig } = rigFor(job);
  const result = await drive({ ...rig, turns, saved, conversation, schema: keyed ? keyedSchema : schema });
  return { ...record, ...result };
}

if (import.meta.main) console.log(JSON.stringify(await runJob(process.argv[2], JSON.parse(process.argv[3]))));
