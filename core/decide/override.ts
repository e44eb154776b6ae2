import canonicalize from "canonicalize";
import type { Action } from "../gate/values.ts";
import { sha256HexSync } from "../hash.ts";
import { toJson } from "../json.ts";
import { feedbackFor } from "./feedback.ts";
import type { CheckRequest } from "./request.ts";
import type { Objection } from "./steps.ts";
import type { CheckResponse, OverrideError } from "./types.ts";

/** Who is asking, and under which code. An approval holds for one such setting only. */
export interface Setting {
  gate: string;
  fingerprint: string;
  key: string;
  doer: string;
  session?: string;
  actor?: string;
  metadataDigest?: string;
}

/** What a person approved. */
export interface Grant extends Setting {
  approval: string;
  approvedBy: string;
  decisionId: string;
  actionDigest: string;
  /** The objections that the approver saw. */
  seen: string[];
  /** Set if the approved decision was at stage 2. */
  parent?: string;
}

export type TokenRefusal = Exclude<OverrideError, "DecisionNotOverrideable" | "TokenMismatch">;
export type TokenInspection = Grant | TokenRefusal;

/** The same for the same arguments in any key order; undefined for an action that has no canonical JSON form. */
export function actionDigest({ name, args = {} }: Pick<Action, "name"> & Partial<Action>): string | undefined {
  try {
    return sha256HexSync(canonicalize({ name, args }) as string);
  } catch {
    return undefined;
  }
}

/** Undefined if there is none, as for every check of an older version. */
export function metadataDigest({ metadata }: Pick<CheckRequest, "metadata">): string | undefined {
  const fields = metadata && Object.entries(metadata).sort(([a], [b]) => (a < b ? -1 : 1));
  return fields?.length ? sha256HexSync(JSON.stringify(fields)) : undefined;
}

export function objectionKey({ reasonCode, name }: Pick<Objection, "reasonCode" | "name">): string {
  return toJson([reasonCode, name]);
}

/** Attempts are left out: the very refusal that was approved may have used up the last, and they only call for a person. */
export function sawAll(seen: readonly string[], objections: Objection[]): boolean {
  return objections.every((each) => each.reasonCode === "ATTEMPTS_EXHAUSTED" || seen.includes(objectionKey(each)));
}

const SETTING_FIELDS = ["gate", "fingerprint", "key", "doer", "session", "actor", "metadataDigest"] as const;

export function sameSetting(a: Setting, b: Setting): boolean {
  return SETTING_FIELDS.every((field) => a[field] === b[field]);
}

/** Whether the grant is for this answer's action and setting, and its approver saw what now objects. */
export function covers(
  grant: Grant,
  { candidate, evaluation }: CheckResponse,
  actions: Action[],
  setting: Setting,
): boolean {
  const action = actions[candidate ?? -1];
  const isSame = action !== undefined && sameSetting(grant, setting) && grant.actionDigest === actionDigest(action);
  return isSame && sawAll(grant.seen, evaluation.objections);
}

/** Turns a fresh decision into PASS if the token covers it. The caller must then spend the token. */
export function applyOverride(
  response: CheckResponse,
  actions: Action[],
  setting: Setting,
  token: TokenInspection,
): CheckResponse {
  if (response.decision === "PASS") return response;
  const refuse = (error: OverrideError): CheckResponse => ({ ...response, override: { accepted: false, error } });
  const action = actions[response.candidate ?? -1];
  if (!response.overrideable || !action) return refuse("DecisionNotOverrideable");
  if (typeof token === "string") return refuse(token);
  if (!covers(token, response, actions, setting)) return refuse("TokenMismatch");
  return {
    ...response,
    decision: "PASS",
    action,
    probe: null,
    bound: null,
    overrideable: false,
    override: { accepted: true, approval: token.approval, approvedBy: token.approvedBy },
    feedback: feedbackFor("PASS", action, undefined, false, null),
  };
}
