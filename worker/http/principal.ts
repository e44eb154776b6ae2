import type { ApiKey } from "../../core/api-keys.ts";
import { hasScope, type Scope } from "../../core/scopes.ts";
import { Problem } from "./problem.ts";

/** Whoever sent a request. `name` is recorded with what they do. */
export interface Principal extends Omit<ApiKey, "hash"> {
  kind: "key" | "person";
  /** What owns their checks, approvals and tokens. A key's is its name, and a person's is never a key's. */
  id: string;
  /** The provider's own id for a person, which is the same in a token that lacks their email. */
  subject?: string;
}

export const describePrincipal = ({ kind, name }: Principal): string => `the ${kind} "${name}"`;

/** The principal, if it has one of `scopes`, or none is asked for. */
export function authorize(principal: Principal, scopes: Scope[]): Principal {
  if (scopes.length === 0 || scopes.some((scope) => hasScope(principal, scope))) return principal;
  throw new Problem("Forbidden", `${describePrincipal(principal)} lacks the scope ${scopes.join(" or ")}`);
}

export function confined(principal: Principal, field: string): Problem {
  return new Problem("Forbidden", `${describePrincipal(principal)} may not be used for this ${field}`, field);
}

/** An act on the whole gate, or on a whole doer, reaches further than a confined key may. */
export function checkReach(principal: Principal, doer: string | undefined): void {
  const { doers, sessions, actor } = principal;
  if (doers && (doer === undefined || !doers.includes(doer))) throw confined(principal, "doer");
  if (sessions || actor !== undefined) throw confined(principal, "gate");
}
