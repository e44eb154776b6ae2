import { readText } from "../../cli/project/files.ts";
import { parseObject, repeatsAKey } from "./json.ts";

export interface Policy {
  allow: string[];
  protect: string[];
}

function listIn(path: string, field: string, value: unknown = []): string[] {
  if (Array.isArray(value) && value.every((item) => typeof item === "string" && item.trim() !== "")) return value;
  throw new Error(`${path}: ${field}: expected a list of texts that are not empty`);
}

/** Pasting leaves spaces that nobody can see. */
const tidied = (text: string) => text.replaceAll("\u00a0", " ").trim();

/** An accent has two spellings, and macOS takes both for the same file. */
function spellingsOf(path: string): string[] {
  return [...new Set([path, tidied(path).normalize("NFC"), tidied(path).normalize("NFD")])];
}

/** The file protects itself, or the agent could allow itself anything. */
export async function readPolicy(path: string): Promise<Policy> {
  const text = await readText(path);
  if (text === null) throw new Error(`there is no file ${path}`);
  if (text.includes("\ufffd")) throw new Error(`${path} is not in UTF-8`);
  const { version, allow, protect, ...others } = parseObject(path, text);
  if (repeatsAKey(text)) throw new Error(`${path} has a key twice`);
  if (version !== 1) throw new Error(`${path}: version: expected 1, the only version that this margingate reads`);
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw new Error(`${path}: ${unknown}: expected only version, allow and protect`);
  return {
    allow: listIn(path, "allow", allow).map(tidied),
    protect: [...listIn(path, "protect", protect), path].flatMap(spellingsOf),
  };
}
