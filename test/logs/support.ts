import { tokenOf } from "../../testkit/worker.ts";

export const user = (content) => ({ role: "user", content });
export const toolCall = (id, name, args) => ({
  id,
  type: "function",
  function: { name, arguments: typeof args === "object" ? JSON.stringify(args) : args },
});
export const calling = (id, name, args) => ({
  role: "assistant",
  content: null,
  tool_calls: [toolCall(id, name, args)],
});
export const jsonLines = (values) => values.map((value) => `${JSON.stringify(value)}\n`).join("");

/** Runs the command against a worker, as its admin. `data` is what it printed, if that was JSON. */
export async function command(worker, ...args) {
  const env = { MARGINGATE_URL: worker.url, MARGINGATE_KEY: tokenOf("admin") };
  const result = await worker.project.run(args, { env });
  return { ...result, data: args.includes("--json") && result.stdout ? JSON.parse(result.stdout) : undefined };
}

export async function decisionsOf(worker, gate, query = "order=oldest&limit=1000") {
  const all = [];
  for (let cursor = ""; ; ) {
    const { decisions, next } = await worker.ok("admin", `GET /admin/gates/${gate}/decisions?${query}${cursor}`);
    all.push(...decisions);
    if (next === null) return all;
    cursor = `&cursor=${next}`;
  }
}
