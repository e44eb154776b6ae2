import { z } from "zod";
import { misplacedField, suppliedFields } from "../../core/decide/parts.ts";
import { type CheckRequest, checkRequestSchema, DEFAULT_DOER, idSchema } from "../../core/decide/request.ts";
import type { CheckResponse, Evaluation } from "../../core/decide/types.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import { hasScope } from "../../core/scopes.ts";
import { Check } from "../check/check.ts";
import { refuseRoundedArguments } from "../check/rounding.ts";
import type { Fleet } from "../fleet.ts";
import { beyondConfinement } from "../http/confinement.ts";
import { type App, invocationOf, json, type RouteContext } from "../http/context.ts";
import { readJson, validated } from "../http/input.ts";
import type { Principal } from "../http/principal.ts";
import { authorize, confined, describePrincipal } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { traceOf } from "../http/trace.ts";
import { regionOf } from "../ledger/regions.ts";
import { trustedOrigin } from "../public-url.ts";

const bodySchema = z.compile(checkRequestSchema.extend({ gate: idSchema }));

export type CheckReply = Omit<CheckResponse, "evaluation"> & {
  evaluation: Evaluation | Pick<Evaluation, "hazardGate">;
};

/** An agent that could describe its own situation could have anything certified. */
function refuseEvidence(principal: Principal, gate: AnyGate, request: CheckRequest): void {
  const lacks = `${describePrincipal(principal)} lacks the scope evidence`;
  const field = request.context === undefined ? suppliedFields(request)[0]?.field : "context";
  if (field) throw new Problem("Forbidden", `${lacks}, which sending ${field} needs`, field);
  if (gate.context && !gate.snapshot)
    throw new Problem("Forbidden", `${lacks}, and this gate needs a context`, "context");
}

export async function answerCheck(
  c: RouteContext,
  fleet: Fleet,
  principal: Principal,
  body: unknown,
): Promise<CheckReply> {
  const request = validated(bodySchema, body);
  refuseRoundedArguments(request, c.get("bodyText") ?? "");
  const served = fleet.get(principal, request.gate);
  if (served.gate.world) request.actor ??= principal.actor;
  const doer = request.doer ?? DEFAULT_DOER;
  const beyond = beyondConfinement(principal, { doer, session: request.session, actor: request.actor });
  if (beyond) throw confined(principal, beyond);
  const trusted = hasScope(principal, "evidence");
  if (!trusted) refuseEvidence(principal, served.gate, request);
  const misplaced = misplacedField(served.gate, request);
  if (misplaced) throw new Problem("InvalidRequest", `${misplaced}: this gate runs that part itself`, misplaced);

  const invocation = invocationOf(c);
  if (!served.isLoaded) await served.load(invocation);
  const region = regionOf(c.req.raw.cf as IncomingRequestCfProperties | undefined);
  const origin = served.gate.budgets.length > 0 ? trustedOrigin(c.env, c.req.raw) : undefined;
  const arrival = { request, key: principal.id, region, origin, trace: traceOf(c), reservation: c.get("reservation") };
  const answer = await new Check(invocation, served, served.calibrationOf(doer), arrival).answer(fleet);
  return trusted ? answer : { ...answer, evaluation: { hazardGate: answer.evaluation.hazardGate } };
}

export function checkRoutes(app: App, fleet: Fleet): void {
  app.post("/check", async (c) => json(await answerCheck(c, fleet, authorize(c, "check"), await readJson(c))));
}
