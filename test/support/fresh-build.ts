import { requireFresh } from "#freshness";

/** Vitest's global set-up. The tests run the built kernel, worker, pages and command. */
export function setup() {
  requireFresh("all");
}
