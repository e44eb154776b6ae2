import type { ApiKey } from "../../core/api-keys.ts";
import type { Halt } from "../../core/controls/halts.ts";

export type Confinement = Pick<ApiKey, "doers" | "sessions" | "actor">;

interface Owned {
  doer: string;
  session?: string;
  actor?: string;
}

/** The field of a check that the key is not allowed to use, if any. A check may omit its session and actor. */
export function beyondConfinement(key: Confinement, { doer, session, actor }: Owned): keyof Owned | undefined {
  if (key.doers && !key.doers.includes(doer)) return "doer";
  if (key.sessions && session !== undefined && !key.sessions.includes(session)) return "session";
  return key.actor !== undefined && actor !== undefined && actor !== key.actor ? "actor" : undefined;
}

/** Whether the key may see or change a check's records. A key confined to sessions cannot see sessionless checks. */
export function withinConfinement(key: Confinement, owned: Owned): boolean {
  const isUnplaced =
    (key.sessions && owned.session === undefined) || (key.actor !== undefined && owned.actor === undefined);
  return !isUnplaced && beyondConfinement(key, owned) === undefined;
}

/** The halts that affect the key's gates and doers. */
export function haltsShownTo({ gates, doers }: Pick<ApiKey, "gates" | "doers">, halts: Halt[]): Halt[] {
  const meets = (allowed: string[] | undefined, name: string | undefined) =>
    !allowed || name === undefined || allowed.includes(name);
  return halts.filter(({ gate, doer }) => meets(gates, gate) && meets(doers, doer));
}
