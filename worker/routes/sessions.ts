import { z } from "zod";
import { sessionUpdateSchema } from "../../core/api/requests.ts";
import { idSchema } from "../../core/decide/request.ts";
import { parseDecisionId } from "../../core/ledger/ids.ts";
import { LIMITS } from "../../core/limits.ts";
import type { Fleet } from "../fleet.ts";
import { type App, json, type RouteContext } from "../http/context.ts";
import { readBody, validated } from "../http/input.ts";
import type { Principal } from "../http/principal.ts";
import { authorize, confined } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import type { Overreach } from "../session/object.ts";
import { sessionReply } from "../session/view.ts";
import { withDeadline } from "../storage/deadline.ts";
import { sessionObject } from "../storage/reach.ts";

const PATH = "/gates/:gate/sessions/:id";
const pathSchema = z.object({ gate: idSchema, id: idSchema });

function addressed(c: RouteContext, fleet: Fleet) {
  const principal = authorize(c, "evidence");
  const { gate, id } = validated(pathSchema, c.req.param());
  const { world } = fleet.get(principal, gate).gate;
  if (principal.sessions && !principal.sessions.includes(id)) throw confined(principal, "session");
  if (!world) throw new Problem("InvalidRequest", `the gate "${gate}" has no world, so it has no sessions`, "gate");
  return { id, principal, world, object: sessionObject(c.env, gate, id) };
}

function unknown(id: string): Problem {
  return new Problem("UnknownSession", `no session is called "${id}"`, "id");
}

function shared({ name }: Principal, { beyond }: Overreach): Problem {
  return new Problem("Forbidden", `the key "${name}" may not remove other actors or their moves`, beyond);
}

export function sessionRoutes(app: App, fleet: Fleet): void {
  app.put(PATH, async (c) => {
    const { id, principal, world, object } = addressed(c, fleet);
    const { actors, state: sent, done = [] } = await readBody(c, sessionUpdateSchema);
    const state = JSON.stringify(sent ?? null);
    if (new Blob([state]).size > LIMITS.bodyBytes)
      throw new Problem("LimitExceeded", "a state may be 1 MiB at most", "state");
    // What is checked is what will be read back.
    validated(world.state, JSON.parse(state), ["state"]);
    const nonces = done.map((decisionId, position) => {
      const nonce = parseDecisionId(decisionId)?.nonce;
      if (!nonce) throw new Problem("InvalidRequest", `done.${position}: expected a decision's id`, `done.${position}`);
      return nonce;
    });
    const session = await withDeadline((deadline) =>
      object.refresh({ actors, state }, nonces, world.inFlightMs, principal, deadline),
    );
    if ("beyond" in session) throw shared(principal, session);
    return json(sessionReply(id, session, world));
  });

  app.get(PATH, async (c) => {
    const { id, world, object } = addressed(c, fleet);
    const session = await object.read();
    if (!session) throw unknown(id);
    return json(sessionReply(id, session, world));
  });

  app.delete(PATH, async (c) => {
    const { id, principal, object } = addressed(c, fleet);
    const removed = await withDeadline((deadline) => object.remove(principal, deadline));
    if (!removed) throw unknown(id);
    if (removed !== true) throw shared(principal, removed);
    return json({ id, deleted: true });
  });
}
