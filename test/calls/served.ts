import { once } from "node:events";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { afterAll, beforeAll } from "vitest";
import { createClient, guard, Refusal } from "../../client/index.ts";
import { deployProject, tokenOf } from "../../testkit/worker.ts";
import { EPISODES, FILES } from "./gates.ts";

/** For one test file: these gates in workerd, and in `notices` the webhooks that it sends. */
export function serveGates(options = {}) {
  const served = {
    notices: [],
    client: (key = "harness", more = {}) => createClient({ url: served.url, key: tokenOf(key), ...more }),
    answer: ({ id }, act, note = undefined) => served.ok("reviewer", `POST /approvals/${id}/${act}`, { note }),
    approval: ({ id }) => served.ok("reviewer", `GET /approvals/${id}`),
    halt: (doer) => served.ok("admin", "POST /admin/halt", { doer, reason: "a drill" }),
    async used(gate, doer) {
      const [{ accounts }] = (await served.ok("admin", `GET /admin/gates/${gate}`)).budgets;
      return accounts.find(({ per }) => per === doer)?.used ?? 0;
    },
    /** A guarded tool whose `runtime` is the context, less its `score`. A call gives "ran", or a refusal's details. */
    tool(gate, { key = "harness", ...more } = {}) {
      const guarded = guard(() => "ran", {
        ...{ gate: served.client(key).gate(gate), action: "call", waitMs: 0, onError() {} },
        context: ({ runtime: { score: _, ...context } }) => context,
        fields: ({ runtime: { score } }) => (score === undefined ? {} : { score, versions: { validator: "1" } }),
        ...more,
      });
      return async (args, runtime = {}, call = {}) => {
        const result = await guarded(args, { runtime, ...call });
        return result instanceof Refusal ? { ...result.details, feedback: result.feedback } : result;
      };
    },
  };
  const receiver = createServer(async (request, reply) => {
    served.notices.push(await json(request));
    reply.end();
  });
  beforeAll(async () => {
    await once(receiver.listen(0, "127.0.0.1"), "listening");
    const bindings = {
      MARGINGATE_WEBHOOK_URL: `http://127.0.0.1:${receiver.address().port}`,
      MARGINGATE_WEBHOOK_SECRET: `whsec_${Buffer.from("a secret for this test alone").toString("base64")}`,
    };
    Object.assign(served, await deployProject(FILES, { episodes: EPISODES, bindings, ...options }));
  });
  afterAll(async () => {
    await served.stop?.();
    receiver.close();
  });
  return served;
}

/** Arguments that no other test uses, so that no call has another's history. */
export const unique = (more = {}) => ({ order: crypto.randomUUID(), ...more });
