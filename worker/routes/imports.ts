import { z } from "zod";
import { type ImportedCall, importReply, importSchema } from "../../core/api/imports.ts";
import { misplacedField, withSuppliedVersions } from "../../core/decide/parts.ts";
import { DEFAULT_DOER } from "../../core/decide/request.ts";
import { IMPORT_SHARD } from "../../core/ledger/ids.ts";
import { toStoredIds } from "../check/secret-ids.ts";
import { withinConfinement } from "../http/confinement.ts";
import { confined, type Principal } from "../http/principal.ts";
import { Problem } from "../http/problem.ts";
import { gateInPath, route } from "../http/route.ts";
import { draftConversation } from "../ledger/import.ts";
import { findLiveDecisions } from "../ledger/live-decisions.ts";
import { ledgerShard } from "../objects/ledger/stub.ts";
import type { ServedGate } from "../served-gate.ts";
import { DAY } from "../time.ts";

/** Validates a call as a check would be validated, and hashes any of its ids that contain a secret. */
function admit({ gate }: ServedGate, principal: Principal, call: ImportedCall): void {
  const { check, at } = call;
  if (gate.audit.maskSecrets) toStoredIds(check);
  if (!withinConfinement(principal, { doer: check.doer ?? DEFAULT_DOER })) throw confined(principal, "doer");
  const misplaced = misplacedField(gate, check);
  if (misplaced) throw new Problem("InvalidRequest", `${misplaced}: this gate runs that part itself`, misplaced);
  if (Date.parse(at ?? "") > Date.now() + DAY)
    throw new Problem("InvalidRequest", `at: ${at} is in the future: check the log's times`, "at");
  call.check = withSuppliedVersions(gate, check);
}

export const importCalls = route({
  endpoint: "POST /admin/gates/{gate}/imports",
  summary: "Put calls from a log in the ledger. They touch no budget, alarm or count",
  scopes: ["admin"],
  find: gateInPath,
  body: { id: "ImportRequest", schema: z.compile(importSchema) },
  reply: importReply,
  problems: ["LedgerFull"],
  async handle({ c, principal, found: served, body }) {
    const calls = body.conversations.flatMap(({ calls }) => calls);
    for (const call of calls) admit(served, principal, call);
    const liveDecisions = await findLiveDecisions(c.env, served, calls, principal);
    const conversations = [];
    for (const excerpt of body.conversations)
      conversations.push(await draftConversation(served, principal.id, excerpt, liveDecisions));
    const settings = { gate: served.name, shard: IMPORT_SHARD, retentionDays: served.gate.audit.retentionDays };
    const reply = await ledgerShard(c.env, settings).import(settings, conversations);
    const { redact, maskSecrets } = served.gate.audit;
    if (reply !== "full") return { ...reply, hidden: { redact, maskSecrets } };
    throw new Problem("LedgerFull", "the imported decisions fill a shard: import fewer, or raise MARGINGATE_LEDGER_MB");
  },
});
