import type { Environment } from "./values.ts";

export interface Supplied {
  kind: "supplied";
  version: string;
}

/** A part that a trusted harness runs; its result arrives in the request. */
export function supplied({ version }: { version: string }): Supplied {
  return { kind: "supplied", version };
}

export interface Remote {
  kind: "remote";
  version: string;
  /** An address, or a function of the environment that gives an address or a service binding. */
  url: string | ((env: Environment) => unknown);
  headers?: Record<string, string> | ((env: Environment) => Record<string, string>);
}

/** A part that the gate calls with one POST per check. */
export function remote({ version, url, headers }: Omit<Remote, "kind">): Remote {
  return { kind: "remote", version, url, headers };
}
