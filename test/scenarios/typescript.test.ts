import { setTimeout as sleep } from "node:timers/promises";
import { createClient, guard, Refusal } from "../../client/index.ts";
import { playScenarios } from "./run.ts";

function fail(message) {
  throw new Error(message);
}

function inTurn(items) {
  return () => {
    const item = items.length > 1 ? items.shift() : items[0];
    if (item === "hangs") return new Promise(() => {});
    return item === "throws" ? fail("no reading") : item;
  };
}

async function call({
  url,
  key,
  timeoutMs,
  gate,
  args,
  callId,
  resumed,
  turn,
  calls = 1,
  refresh,
  contexts,
  states,
  ...spec
}) {
  const seen = { ran: [], decisions: [], errors: [], asked: 0 };
  const observed = () => spec.observersThrow && fail("no observer");
  const nextContext = contexts && inTurn([...contexts]);
  const nextState = states && inTurn([...states]);
  const read = async () => ({ actors: ["a"], state: await nextState() });
  function tool(checked) {
    seen.ran.push(checked);
    return spec.toolThrows ? fail("stuck") : "returned";
  }
  const guarded = guard(tool, {
    ...spec,
    gate: createClient({ url, key, timeoutMs }).gate(gate),
    fields: spec.fields && (() => spec.fields),
    context: contexts && (async ({ probe }) => ({ ...(await nextContext()), leak: probe?.result })),
    probes: Object.fromEntries(Object.entries(spec.probes ?? {}).map(([name, result]) => [name, inTurn([result])])),
    session: states && { id: spec.session, actor: "a", refresh, read },
    askIf: spec.askIf === undefined ? undefined : () => spec.askIf,
    async onDecision({ id, decision }) {
      seen.decisionId = id;
      seen.decisions.push(decision);
      if (spec.observerMs && seen.decisions.length === 1) await sleep(spec.observerMs);
      observed();
    },
    onApproval() {
      seen.asked++;
      observed();
    },
    onError: (error) => seen.errors.push(error.code ?? error.message),
  });
  let result;
  for (let made = 0; made < calls; made++)
    result = await guarded(args, { callId, resumed, turn }).catch((error) =>
      error.message === "stuck" ? "threw" : Promise.reject(error),
    );
  if (!(result instanceof Refusal)) return { ...seen, end: result };
  return { ...seen, end: result.details.why, feedback: `${result}`, approvalId: result.details.approval?.id };
}

playScenarios({
  typescript: {
    call,
    report: ({ url, key, outcome }) => createClient({ url, key }).outcomes(outcome),
    // No step keeps anything for the next.
    restart() {},
  },
});
