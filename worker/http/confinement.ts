import type { ApiKey } from "../../core/api-keys.ts";
import type { Halt } from "../../core/controls/halts.ts";

export type Confinement = Pick<ApiKey, "doers" | "sessions" | "actor">;

interface Owned {
  doer: string;
  session?: string;
  actor?: string;
}

/** The field that puts a check, or something that came of one, outside a key's reach. */
export function beyondConfinement(key: Confinement, { doer, session, actor }: Owned): keyof Owned | undefined {
  if (key.doers && !key.doers.includes(doer)) return "doer";
  if (key.sessions && session !== undefined && !key.sessions.includes(session)) return "session";
  return key.actor !== undefined && actor !== undefined && actor !== key.actor ? "actor" : undefined;
}

export function withinConfinement(key: Confinement, owned: Owned): boolean {
  return beyondConfinement(key, owned) === undefined;
}

/** The halts that stop something within a key's reach. */
export function haltsShownTo({ gates, doers }: Pick<ApiKey, "gates" | "doers">, halts: Halt[]): Halt[] {
  const meets = (allowed: string[] | undefined, name: string | undefined) =>
    !allowed || name === undefined || allowed.includes(name);
  return halts.filter(({ gate, doer }) => meets(gates, gate) && meets(doers, doer));
}
