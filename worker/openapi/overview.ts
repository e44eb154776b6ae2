import { LIMITS } from "../../core/limits.ts";

const MIB = 2 ** 20;

/** The part of the OpenAPI document that belongs to no single route, in Markdown. */
export const OVERVIEW = `## Conventions

Bodies are JSON. Unknown fields in a request are refused, and later versions may add fields and values to replies. An
infinite number is the string "Infinity" or "-Infinity". An error is an RFC 9457 problem document with a stable \`code\`.
A request that gets a 503 is safe to retry.

A key that is confined to doers sees only those doers' metrics, but gate-wide counts include every doer's checks.

## Limits

The schemas give the limits on each field. These limits also apply:

- A body may be up to ${LIMITS.bodyBytes / MIB} MiB, or ${LIMITS.evidenceBodyBytes / MIB} MiB with the \`evidence\` scope.
- JSON may be nested ${LIMITS.jsonDepth} levels deep, and contain ${LIMITS.jsonContainers} objects and arrays. It may use
  96 MiB of memory once parsed.
- A check may have ${LIMITS.predictedValues} predicted values.
- A number in \`args\` is refused if parsing would turn it into a different integer, or into infinity.
- A lone surrogate is refused, except in a context, a session's state or a supplied part's results.
- A session's state may be up to ${LIMITS.bodyBytes / MIB} MiB.
- An import may contain ${LIMITS.importedCalls} calls.
- A key may have ${LIMITS.pendingApprovals} pending approvals at each gate.
- Once ${LIMITS.halts} halts are in force, a new halt must cover a whole gate or every gate.

## Webhooks

The body is \`{type, timestamp, text, data}\`. \`data.url\` is always a link to the console.

| \`type\` | Other fields of \`data\` |
|---|---|
| approval.opened | id, gate, key, doer, decisionId, action (its name), args, metadata, reasonCode, objections, expiresAt |
| approval.answered | The fields of approval.opened, and state, by, note |
| approval.queue_full | gate, key, limit |
| agents.halted, agents.resumed | reason, by, and any gate and doer that the halt names |
| budget.exhausted | gate, budget, per, limit, windowMs, and any unit |
| sample.waiting | gate, id, count, since, until |
| drift.latched | gate, artefact, stratum, and the fields of the Alarm schema |

\`args\` and \`metadata\` are redacted as in the ledger. approval.queue_full is sent at most once an hour for each key.
While a budget is refusing calls, budget.exhausted is sent once for each window, but at most once a minute and at least
once an hour.

The worker obeys a receiver's Retry-After header, for up to an hour. After a 410 it sends nothing until the URL or the
secret changes. A \`user:password@\` in the URL is sent as Basic authorization, so store such a URL as a secret. The URL is
never logged.`;
