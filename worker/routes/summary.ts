import { summary } from "../../core/api/replies/summary.ts";
import { summaryQuerySchema } from "../../core/api/requests.ts";
import { checkReach } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { route } from "../http/route.ts";
import { summarise } from "../status/summary.ts";
import { DAY, HOUR } from "../time.ts";

export const getSummary = route({
  endpoint: "GET /admin/summary",
  summary: "What happened in a period, by default the last seven days",
  scopes: ["read"],
  query: summaryQuerySchema,
  reply: summary,
  problems: ["UnknownGate"],
  handle({ c, fleet, principal, query }) {
    // The totals combine every doer, session and actor, so a confined key may not read them.
    checkReach(principal, undefined);
    const gates = query.gate === undefined ? fleet.all(principal) : [fleet.get(principal, query.gate)];
    const until = query.until === undefined ? Date.now() + 1 : Date.parse(query.until);
    const since = query.since === undefined ? until - 7 * DAY : Date.parse(query.since);
    // A caller's clock may be a little ahead of ours.
    const period = { since: Math.floor(since / HOUR) * HOUR, until: Math.ceil(until / HOUR) * HOUR };
    if (since >= (query.until === undefined ? period.until : until))
      throw new Problem("InvalidRequest", "since: it must be earlier than until, which is now by default", "since");
    return summarise(
      c.env,
      gates.map(({ name }) => name),
      period,
    );
  },
});
