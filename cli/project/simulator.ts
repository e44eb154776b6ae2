import { existsSync } from "node:fs";
import { join } from "node:path";
import { toJson } from "../../core/json.ts";
import { loadScript } from "../bundle/load.ts";
import { requireGate } from "./layout.ts";

export const DEFAULT_COUNT = 2000;
export const DEFAULT_SEED = 1;

export const simulatorFile = (name: string) => `gates/${name}/simulate.ts`;

/** A gate's simulated episodes, as the lines of a JSON Lines file. */
export async function* simulatedLines(
  dir: string,
  name: string,
  { count, seed = DEFAULT_SEED }: { count?: number; seed?: number } = {},
): AsyncGenerator<string> {
  requireGate(dir, name);
  const file = simulatorFile(name);
  const { episodes, defaultCount = DEFAULT_COUNT } = existsSync(join(dir, file)) ? await loadScript(dir, file) : {};
  if (typeof episodes !== "function")
    throw new Error(`expected ${file} to have "export function* episodes(count, seed)"`);
  for await (const episode of episodes(count ?? defaultCount, seed))
    yield `${toJson({ ...episode, simulated: true })}\n`;
}
