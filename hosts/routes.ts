import { dirname, resolve } from "node:path";
import type { Route } from "./routes-file.ts";

export type GatedRoute = Route & { gate: string };

export interface Routes {
  tools: Route[];
  /** Where the routes' commands run. */
  dir: string;
}

export async function readRoutes(path: string): Promise<Routes> {
  // A hook that has only --gate never loads zod.
  const { readRoutesFile } = await import("./routes-file.ts");
  return { tools: await readRoutesFile(path), dir: dirname(resolve(path)) };
}

export function matchesPattern(pattern: string, name: string): boolean {
  const literals = pattern.split("*").map((literal) => literal.replace(/[$()+.?[\\\]^{|}]/g, "\\$&"));
  return new RegExp(`^${literals.join(".*")}$`, "s").test(name);
}

/** The first entry that matches decides, and a tool that none matches is denied. */
export function routeOf({ tools }: Routes, name: string): GatedRoute | "allow" | "deny" {
  const route = tools.find(({ match }) => match.some((pattern) => matchesPattern(pattern, name)));
  return route ? (route.always ?? (route as GatedRoute)) : "deny";
}
