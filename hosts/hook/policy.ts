import { readText } from "../../cli/project/files.ts";
import { parseObject, repeatsAKey } from "./json.ts";

export interface Policy {
  allow: string[];
  protect: string[];
}

function listIn(path: string, field: string, value: unknown = []): string[] {
  if (Array.isArray(value) && value.every((item) => typeof item === "string" && item.trim() !== "")) return value;
  throw new Error(`${path}: ${field}: expected a list of non-empty strings`);
}

/** Removes the invisible spaces that pasting can leave. */
const tidied = (text: string) => text.replaceAll("\u00a0", " ").trim();

/** An accented letter has two Unicode forms, and macOS treats both as the same file name. */
function spellingsOf(path: string): string[] {
  return [...new Set([path, tidied(path).normalize("NFC"), tidied(path).normalize("NFD")])];
}

/** Reads a policy file. Its own path is added to `protect`, or the agent could edit the file to allow anything. */
export async function readPolicy(path: string): Promise<Policy> {
  const text = await readText(path);
  if (text === null)
    throw new Error(
      `there is no file ${path}. Create it, or correct --policy. To change an installed hook, run: margingate hook install`,
    );
  if (text.includes("\ufffd")) throw new Error(`${path} is not in UTF-8. Save it as UTF-8.`);
  const { version, allow, protect, ...others } = parseObject(path, text);
  if (repeatsAKey(text)) throw new Error(`${path} contains the same key twice. Merge the two entries.`);
  if (version !== 1) throw new Error(`${path}: version: expected 1, the only version that this margingate reads`);
  const [unknown] = Object.keys(others);
  if (unknown !== undefined) throw new Error(`${path}: ${unknown}: expected only version, allow and protect`);
  return {
    allow: listIn(path, "allow", allow).map(tidied),
    protect: [...listIn(path, "protect", protect), path].flatMap(spellingsOf),
  };
}
