import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { replaceFile } from "./files.ts";

// Names go into paths and URLs. With no dot, no gate's artefact can be mistaken for the list of trusted keys.
const GATE_NAME = /^[A-Za-z0-9][\w-]{0,63}$/;

export const TRUSTED_KEYS_FILE = "artefacts/trusted.keys.json";
export const gateFile = (name: string) => `gates/${name}/gate.ts`;
export const casesFile = (name: string) => `gates/${name}/cases.jsonl`;
export const artefactFile = (name: string) => `artefacts/${name}.json`;

const entriesOf = (folder: string) => (existsSync(folder) ? readdirSync(folder).sort() : []);

export function gateNames(dir: string): string[] {
  const names = entriesOf(join(dir, "gates")).filter((name) => existsSync(join(dir, gateFile(name))));
  const odd = names.find((name) => !GATE_NAME.test(name));
  if (odd)
    throw new Error(
      `gates/${odd}: a gate's name is up to 64 letters, digits, "-" and "_", and starts with a letter or digit. Rename the folder.`,
    );
  if (names.length === 0) {
    throw new Error(
      `there is no gates/<name>/gate.ts in ${dir}. Run this in a project; "margingate init DIR" makes one.`,
    );
  }
  return names;
}

export function requireGate(dir: string, name: string): void {
  const names = gateNames(dir);
  if (!names.includes(name)) throw new Error(`there is no ${gateFile(name)}. The gates here are: ${names.join(", ")}.`);
}

/** The gates that the files in artefacts/ are named after. */
export function artefactNames(dir: string): string[] {
  return entriesOf(join(dir, "artefacts"))
    .filter((file) => file.endsWith(".json"))
    .map((file) => file.slice(0, -".json".length))
    .filter((name) => GATE_NAME.test(name));
}

/** A path in `.margingate/`, which contains this machine's keys and state. */
export const localPath = (dir: string, name: string) => join(dir, ".margingate", name);

/** Gives `.margingate/` its own .gitignore, so its secrets stay out of git whatever the project's .gitignore says. */
export async function prepareLocalFolder(dir: string): Promise<void> {
  const ignore = localPath(dir, ".gitignore");
  if (!existsSync(ignore)) await replaceFile(ignore, "*\n");
}
