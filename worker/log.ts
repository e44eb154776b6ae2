import { maskSecrets } from "../core/ledger/secrets.ts";

type Fields = Record<string, string | number | boolean | null | undefined>;

/** One JSON line. Fields are scalars, and never an argument or a context. An exception's text may still quote a secret. */
export function log(level: "info" | "warn" | "error", event: string, fields: Fields): void {
  console[level](JSON.stringify({ level, event, ...maskSecrets(fields) }));
}
