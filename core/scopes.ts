export const SCOPES = ["check", "evidence", "label", "approve", "read", "operate", "admin"] as const;
export type Scope = (typeof SCOPES)[number];

export function hasScope({ scopes }: { scopes: readonly Scope[] }, scope: Scope): boolean {
  return scopes.includes(scope) || scopes.includes("admin") || (scope === "read" && scopes.includes("operate"));
}
