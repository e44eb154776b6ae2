import { z } from "zod";
import { session } from "../../core/api/replies/callers.ts";
import { named, text } from "../../core/api/replies/components.ts";
import { sessionUpdateSchema } from "../../core/api/requests.ts";
import { idSchema } from "../../core/decide/request.ts";
import { parseDecisionId } from "../../core/ledger/ids.ts";
import { LIMITS } from "../../core/limits.ts";
import { validated } from "../http/input.ts";
import { confined, type Principal } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { type Authorized, route } from "../http/route.ts";
import type { ForbiddenField } from "../objects/session/object.ts";
import { sessionObject } from "../objects/session/stub.ts";
import { sessionReply } from "../objects/session/view.ts";
import { withDeadline } from "../storage/deadline.ts";

const pathSchema = z.object({ gate: idSchema, id: idSchema });

function sessionInPath({ c, fleet, principal, params }: Authorized<"gate" | "id">) {
  const { gate, id } = validated(pathSchema, params);
  const { world } = fleet.get(principal, gate).gate;
  if (principal.sessions && !principal.sessions.includes(id)) throw confined(principal, "session");
  if (!world) throw new Problem("InvalidRequest", `the gate "${gate}" has no world, so it has no sessions`, "gate");
  return { id, world, object: sessionObject(c.env, gate, id) };
}

function unknown(id: string): Problem {
  return new Problem("UnknownSession", `no session is called "${id}". Create it with PUT`, "id");
}

function shared({ name }: Principal, { beyond }: ForbiddenField): Problem {
  return new Problem(
    "Forbidden",
    `the key "${name}" may not remove other actors or their moves. Use a key that is not confined to an actor or doer`,
    beyond,
  );
}

export const sessionRoutes = {
  putSession: route({
    endpoint: "PUT /gates/{gate}/sessions/{id}",
    summary: "Create or refresh a session",
    scopes: ["evidence"],
    find: sessionInPath,
    body: { id: "SessionUpdate", schema: sessionUpdateSchema },
    reply: session,
    async handle({ principal, found: { id, world, object }, body: { actors, state: sent, done = [], readMs } }) {
      const state = JSON.stringify(sent ?? null);
      if (new Blob([state]).size > LIMITS.bodyBytes)
        throw new Problem("LimitExceeded", "a state may be 1 MiB at most. Send only what the world reads", "state");
      // Validate the state after a JSON round trip, since that is what checks will read.
      validated(world.state, JSON.parse(state), ["state"]);
      const nonces = done.map((decisionId, position) => {
        const nonce = parseDecisionId(decisionId)?.nonce;
        if (!nonce)
          throw new Problem("InvalidRequest", `done.${position}: expected a decision's id`, `done.${position}`);
        return nonce;
      });
      const stored = await withDeadline((deadline) =>
        object.refresh({ actors, state }, nonces, world.inFlightMs, principal, deadline, readMs),
      );
      if ("beyond" in stored) throw shared(principal, stored);
      return sessionReply(id, stored, world);
    },
  }),

  getSession: route({
    endpoint: "GET /gates/{gate}/sessions/{id}",
    summary: "Read a session",
    scopes: ["evidence"],
    find: sessionInPath,
    reply: session,
    problems: ["InvalidRequest", "LimitExceeded", "UnknownSession"],
    async handle({ found: { id, world, object } }) {
      const stored = await object.read();
      if (!stored) throw unknown(id);
      return sessionReply(id, stored, world);
    },
  }),

  deleteSession: route({
    endpoint: "DELETE /gates/{gate}/sessions/{id}",
    summary: "End a session",
    scopes: ["evidence"],
    find: sessionInPath,
    reply: named("DeletedSession", () => z.object({ id: text(), deleted: z.literal(true) })),
    problems: ["InvalidRequest", "LimitExceeded", "UnknownSession"],
    async handle({ principal, found: { id, object } }) {
      const removed = await withDeadline((deadline) => object.remove(principal, deadline));
      if (!removed) throw unknown(id);
      if (removed !== true) throw shared(principal, removed);
      return { id, deleted: true as const };
    },
  }),
};
