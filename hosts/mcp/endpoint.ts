import { validateHeaderName, validateHeaderValue } from "node:http";

/** A Streamable HTTP server. */
export interface Endpoint {
  url: URL;
  headers: Record<string, string>;
}

/** Shorter values are not treated as secrets, since they could appear in any text by chance. */
const SHORTEST_SECRET = 8;
const SET_BY_THE_PROXY =
  /^(accept(-encoding)?|connection|content-(type|length)|transfer-encoding|last-event-id|mcp-.*)$/;

function headerOf(line: string): [string, string] {
  const colon = line.indexOf(":");
  const [name, value] = [line.slice(0, Math.max(colon, 0)).trim().toLowerCase(), line.slice(colon + 1).trim()];
  try {
    validateHeaderName(name);
    validateHeaderValue(name, value);
  } catch {
    throw new Error('give a header for the upstream as "Name: value", on one line');
  }
  if (SET_BY_THE_PROXY.test(name))
    throw new Error(
      `the proxy sets the upstream's header ${name} itself: remove it from --upstream-header or MARGINGATE_UPSTREAM_HEADERS`,
    );
  return [name, value];
}

/** Reads the upstream's address and headers. Errors quote neither, since either may contain a secret. */
export function readEndpoint(address: string, given: string[] = []): Endpoint {
  const url = URL.canParse(address) ? new URL(address) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new Error("--upstream needs an http:// or https:// address");
  if (url.username || url.password) {
    throw new Error("put the upstream's credentials in MARGINGATE_UPSTREAM_HEADERS, and not in its address");
  }
  const lines = (process.env.MARGINGATE_UPSTREAM_HEADERS ?? "").split("\n").filter((line) => line.trim());
  const endpoint = { url, headers: Object.fromEntries([...lines, ...given].map(headerOf)) };
  const key = process.env.MARGINGATE_KEY?.trim() ?? "";
  if (key.length >= SHORTEST_SECRET && secretsOf(endpoint).some((secret) => secret.includes(key))) {
    throw new Error("the upstream would be sent MARGINGATE_KEY: give it a credential of its own");
  }
  return endpoint;
}

export function secretsOf({ url, headers }: Endpoint): string[] {
  const tokens = Object.values(headers).map((value) => value.replace(/^[a-z]+ +/i, ""));
  return [...tokens, ...url.searchParams.values()].filter(({ length }) => length >= SHORTEST_SECRET);
}

export function containsSecret(text: string, endpoint: Endpoint): boolean {
  return secretsOf(endpoint).some((secret) => text.includes(secret));
}
