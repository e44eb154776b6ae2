export const SCOPES = ["check", "evidence", "label", "approve", "metrics", "read", "operate", "admin"] as const;
export type Scope = (typeof SCOPES)[number];

const INCLUDED: Partial<Record<Scope, Scope[]>> = { read: ["metrics"], operate: ["read", "metrics"] };

export function hasScope({ scopes }: { scopes: readonly Scope[] }, scope: Scope): boolean {
  return scopes.some((held) => held === scope || held === "admin" || INCLUDED[held]?.includes(scope));
}
