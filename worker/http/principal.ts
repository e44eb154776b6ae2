import type { ApiKey } from "../../core/api-keys.ts";
import { hasScope, type Scope } from "../../core/scopes.ts";
import { Problem } from "./problem.ts";

/** The sender of a request. `name` is recorded with their actions. */
export interface Principal extends Omit<ApiKey, "hash"> {
  kind: "key" | "person";
  /** The owner id on their checks, approvals and tokens. A key's id is its name. A person's id never equals a key's. */
  id: string;
  /** The provider's own id for a person, which is the same in a token that lacks their email. */
  subject?: string;
}

export const describePrincipal = ({ kind, name }: Principal): string => `the ${kind} "${name}"`;

/** Returns the principal if it has one of `scopes`, or if `scopes` is empty. Throws otherwise. */
export function authorize(principal: Principal, scopes: Scope[]): Principal {
  if (scopes.length === 0 || scopes.some((scope) => hasScope(principal, scope))) return principal;
  throw new Problem(
    "Forbidden",
    `${describePrincipal(principal)} lacks the scope ${scopes.join(" or ")}. Use a key that has it`,
  );
}

export function confined(principal: Principal, field: string): Problem {
  return new Problem(
    "Forbidden",
    `${describePrincipal(principal)} may not be used for this ${field}. Use a key whose confinement includes it`,
    field,
  );
}

/**
 * Throws if the key is too narrowly confined to act on this whole doer, or on the whole gate if `doer` is undefined.
 */
export function checkReach(principal: Principal, doer: string | undefined): void {
  const { doers, sessions, actor } = principal;
  if (doers && (doer === undefined || !doers.includes(doer))) throw confined(principal, "doer");
  if (sessions || actor !== undefined) throw confined(principal, "gate");
}
