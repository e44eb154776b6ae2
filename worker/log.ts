import { maskSecrets } from "../core/ledger/secrets.ts";

type Fields = Record<string, string | number | boolean | null | undefined>;

/** Logs one JSON line. Never pass arguments or a context. Fields are masked, since an exception may quote a secret. */
export function log(level: "info" | "warn" | "error", event: string, fields: Fields): void {
  console[level](JSON.stringify({ level, event, ...maskSecrets(fields) }));
}
