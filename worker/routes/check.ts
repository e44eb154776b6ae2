import { z } from "zod";
import { checkReply } from "../../core/api/replies/check.ts";
import { text } from "../../core/api/replies/components.ts";
import { misplacedField, suppliedFields } from "../../core/decide/parts.ts";
import {
  type CheckRequest,
  callFields,
  checkRequestSchema,
  DEFAULT_DOER,
  idSchema,
} from "../../core/decide/request.ts";
import type { Decision } from "../../core/decide/steps.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import { toJson } from "../../core/json.ts";
import { hasScope } from "../../core/scopes.ts";
import { Check } from "../check/check.ts";
import { withEvaluation } from "../check/entry.ts";
import { refuseRoundedArguments } from "../check/rounding.ts";
import { maskIds } from "../check/secret-ids.ts";
import { beyondConfinement } from "../http/confinement.ts";
import { invocationOf } from "../http/context.ts";
import { confined, describePrincipal, type Principal } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { type Authorized, jsonResponse, route } from "../http/route.ts";
import { traceOf } from "../http/trace.ts";
import { regionOf } from "../ledger/regions.ts";
import { parseToken } from "../objects/approval/record.ts";
import { trustedOrigin } from "../public-url.ts";

export const checkBodySchema = z.compile(checkRequestSchema.extend({ gate: idSchema, ...callFields }));

export const traceparent = () =>
  text().optional().describe("The trace id is stored with the decision, and the header is forwarded to remote parts.");

/** An agent that could describe its own situation could have anything certified. */
function refuseEvidence(principal: Principal, gate: AnyGate, request: CheckRequest): void {
  const lacks = `${describePrincipal(principal)} lacks the scope evidence`;
  const field = request.context === undefined ? suppliedFields(request)[0]?.field : "context";
  if (field)
    throw new Problem(
      "Forbidden",
      `${lacks}, which sending ${field} needs. Send the check from your harness, with a key that has it`,
      field,
    );
  if (gate.context && !gate.snapshot)
    throw new Problem(
      "Forbidden",
      `${lacks}, and this gate needs a context. Send the check from your harness, with a key that has it`,
      "context",
    );
}

/** `text` is the reply as JSON. */
export async function answerCheck(
  { c, fleet, principal }: Authorized,
  request: z.infer<typeof checkBodySchema>,
): Promise<{ decision: Decision; text: string }> {
  refuseRoundedArguments(request, c.get("bodyText") ?? "");
  const served = fleet.get(principal, request.gate);
  if (served.gate.world) request.actor ??= principal.actor;
  if (served.gate.audit.maskSecrets) maskIds(request);
  const doer = request.doer ?? DEFAULT_DOER;
  const beyond = beyondConfinement(principal, { doer, session: request.session, actor: request.actor });
  if (beyond) throw confined(principal, beyond);
  const trusted = hasScope(principal, "evidence");
  if (!trusted) refuseEvidence(principal, served.gate, request);
  const misplaced = misplacedField(served.gate, request);
  if (misplaced)
    throw new Problem(
      "InvalidRequest",
      `${misplaced}: this gate runs that part itself, so leave the field out`,
      misplaced,
    );

  const invocation = invocationOf(c);
  if (!served.isLoaded) await served.load(invocation);
  const region = regionOf(c.req.raw.cf as IncomingRequestCfProperties | undefined, c.env);
  const origin = request.askOn || served.gate.budgets.length > 0 ? trustedOrigin(c.env, c.req.raw) : undefined;
  const { overrideToken } = request;
  const isAnotherGate = (gate: string) => gate !== served.name && fleet.has(gate);
  const token = overrideToken === undefined ? undefined : parseToken(overrideToken, isAnotherGate);
  const arrival = {
    token,
    request,
    key: principal.id,
    subject: principal.subject,
    region,
    origin,
    trace: traceOf(c),
    memory: c.get("memory"),
  };
  const checking = new Check(invocation, served, served.calibrationOf(doer), arrival);
  const answer = await checking.answer();
  const { decision, evaluation } = answer;
  const shown = trusted ? checking.textOf(evaluation) : toJson({ hazardGate: evaluation.hazardGate });
  return { decision, text: withEvaluation({ ...answer, evaluation: undefined }, shown) };
}

const DESCRIPTION = `Run the tool only on a 200 whose \`decision\` is "PASS", and run the reply's \`action\`. The reply
is a 200 even if something inside the check fails.

| Field | Meaning |
|---|---|
| \`candidates\` | The proposed actions, best first |
| \`context\` | What the harness knows about the situation. Sending it needs the \`evidence\` scope. |
| \`doer\` | A name for the agent's model and prompt. The default is "default". |
| \`group\` | The id of the task or conversation |
| \`callId\` | The id of the tool call |
| \`turn\` | The id of the model's message. Send it if call ids start again in each message. |
| \`metadata\` | Strings that describe the call, which the gate's rules and budgets can read |
| \`stage\`, \`parent\` | After running a probe: 2, and the id of the decision that asked for the probe |
| \`session\`, \`actor\` | For a gate with a world: the shared session, and who is acting in it |
| \`overrideToken\` | The token from an approval |
| \`hypotheses\`, \`predictions\`, \`probePredictions\`, a candidate's \`score\` | Results of the gate's supplied parts. Sending them needs the \`evidence\` scope. |
| \`versions\` | The versions of those supplied parts |`;

export const check = route({
  endpoint: "POST /check",
  summary: "Decide whether an action may run",
  description: DESCRIPTION,
  scopes: ["check"],
  headers: () => z.object({ traceparent: traceparent() }),
  body: { id: "CheckRequest", schema: checkBodySchema },
  reply: checkReply,
  problems: ["UnknownGate"],
  handle: async (request) => jsonResponse((await answerCheck(request, request.body)).text),
});
