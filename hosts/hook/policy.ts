import { readText } from "../../cli/project/files.ts";
import { parseObject } from "./json.ts";

export interface Policy {
  allow: string[];
  protect: string[];
}

function listIn(path: string, field: string, value: unknown = []): string[] {
  if (Array.isArray(value) && value.every((item) => typeof item === "string" && item.trim() !== "")) return value;
  throw new Error(`${path}: ${field}: expected a list of texts that are not empty`);
}

/** The file protects itself, or the agent could allow itself anything. */
export async function readPolicy(path: string): Promise<Policy> {
  const text = await readText(path);
  if (text === null) throw new Error(`there is no file ${path}`);
  const { version, allow, protect, ...others } = parseObject(path, text);
  if (version !== 1) throw new Error(`${path}: version: expected 1, the only version that this margingate reads`);
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw new Error(`${path}: ${unknown}: expected only version, allow and protect`);
  return { allow: listIn(path, "allow", allow), protect: [...listIn(path, "protect", protect), path] };
}
