import { z } from "zod";
import type { ApiKey } from "../../core/api-keys.ts";
import { misplacedField, suppliedFields } from "../../core/decide/parts.ts";
import { type CheckRequest, checkRequestSchema, DEFAULT_DOER, idSchema } from "../../core/decide/request.ts";
import type { CheckResponse, Evaluation } from "../../core/decide/types.ts";
import type { AnyGate } from "../../core/gate/types.ts";
import { hasScope } from "../../core/scopes.ts";
import { Check } from "../check/check.ts";
import { refuseRoundedArguments } from "../check/rounding.ts";
import type { Fleet } from "../fleet.ts";
import { confined, keyWith } from "../http/auth.ts";
import { beyondConfinement } from "../http/confinement.ts";
import { type App, invocationOf, json, type RouteContext } from "../http/context.ts";
import { readJson, validated } from "../http/input.ts";
import { Problem } from "../http/problem.ts";
import { regionOf } from "../ledger/regions.ts";

const bodySchema = z.compile(checkRequestSchema.extend({ gate: idSchema }));

export type CheckReply = Omit<CheckResponse, "evaluation"> & {
  evaluation: Evaluation | Pick<Evaluation, "hazardGate">;
};

/** An agent that could describe its own situation could have anything certified. */
function refuseEvidence(key: ApiKey, gate: AnyGate, request: CheckRequest): void {
  const lacks = `the key "${key.name}" lacks the scope evidence`;
  const field = request.context === undefined ? suppliedFields(request)[0]?.field : "context";
  if (field) throw new Problem("Forbidden", `${lacks}, which sending ${field} needs`, field);
  if (gate.context && !gate.snapshot)
    throw new Problem("Forbidden", `${lacks}, and this gate needs a context`, "context");
}

export async function answerCheck(c: RouteContext, fleet: Fleet, key: ApiKey, body: unknown): Promise<CheckReply> {
  const request = validated(bodySchema, body);
  refuseRoundedArguments(request, c.get("bodyText") ?? "");
  const served = fleet.get(key, request.gate);
  if (served.gate.world) request.actor ??= key.actor;
  const doer = request.doer ?? DEFAULT_DOER;
  const beyond = beyondConfinement(key, { doer, session: request.session, actor: request.actor });
  if (beyond) throw confined(key, beyond);
  const trusted = hasScope(key, "evidence");
  if (!trusted) refuseEvidence(key, served.gate, request);
  const misplaced = misplacedField(served.gate, request);
  if (misplaced) throw new Problem("InvalidRequest", `${misplaced}: this gate runs that part itself`, misplaced);

  const invocation = invocationOf(c);
  if (!served.isLoaded) await served.load(invocation);
  const region = regionOf(c.req.raw.cf as IncomingRequestCfProperties | undefined);
  const arrival = { request, key: key.name, region, reservation: c.get("reservation") };
  const answer = await new Check(invocation, served, served.calibrationOf(doer), arrival).answer(fleet);
  return trusted ? answer : { ...answer, evaluation: { hazardGate: answer.evaluation.hazardGate } };
}

export function checkRoutes(app: App, fleet: Fleet): void {
  app.post("/check", async (c) => json(await answerCheck(c, fleet, keyWith(c, "check"), await readJson(c))));
}
