import { isResolved } from "../effects.ts";
import { baseName } from "../files/paths.ts";
import type { Invocation, Printed, Program } from "../invocation.ts";
import { ARCHIVES } from "./archives.ts";
import { CLOUD } from "./cloud.ts";
import { CONTAINERS } from "./containers.ts";
import { DATABASES } from "./databases.ts";
import { FILES } from "./files.ts";
import { FIND } from "./find.ts";
import { GIT } from "./git.ts";
import { HTTP } from "./http.ts";
import { INTERPRETERS } from "./interpreters.ts";
import { KUBERNETES } from "./kubernetes.ts";
import { PACKAGES } from "./packages.ts";
import { READERS } from "./readers.ts";
import { REMOTE } from "./remote.ts";
import { STREAM_EDITORS } from "./stream-editors.ts";
import { SYSTEM } from "./system.ts";
import { unlisted } from "./unlisted.ts";
import { WRAPPERS } from "./wrappers.ts";

const TABLES = [
  ARCHIVES,
  CLOUD,
  CONTAINERS,
  DATABASES,
  FILES,
  FIND,
  GIT,
  HTTP,
  INTERPRETERS,
  KUBERNETES,
  PACKAGES,
  READERS,
  REMOTE,
  STREAM_EDITORS,
  SYSTEM,
  WRAPPERS,
];

const PROGRAMS = new Map<string, Program>();
for (const [names, program] of TABLES.flatMap(Object.entries<Program>)) {
  for (const name of names.split(/\s+/)) {
    if (PROGRAMS.has(name)) throw new Error(`${name} is in two tables`);
    PROGRAMS.set(name, program);
  }
}

const NAMED_AFTER_ITS_PROGRAM = /^\0(PYTHON|PIP|PYTEST|NODE|NPM|CARGO|GO|MAKE|CC|GIT|RM)$/;

const INSTALLED = /^(\/usr(\/local)?|\/opt\/homebrew)?\/s?bin\/[^/]+$/;

/** Programs for which an unresolved argument is harmless, since they only print, compare or list it. */
const INERT = /^(echo|printf|test|\[|sleep|basename|dirname|seq|:|ls|wc|stat|du|realpath|readlink)$/;

export function runProgram(given: Invocation): Printed {
  if (NAMED_AFTER_ITS_PROGRAM.test(given.name))
    return given.run([`./${given.name.slice(1).toLowerCase()}`, ...given.args]);
  const file = baseName(given.name);
  if (!isResolved(file) || file.includes("*")) return given.does("run", "unreadable");
  // A version or a kind may follow the name, as in python3.12 and mkfs.ext4.
  const name = PROGRAMS.has(file) ? file : file.toLowerCase().replace(/\.exe$|(?<=^mkfs)\.\w+$|[\d.]{1,6}$/, "");
  const program = PROGRAMS.get(name);
  const isOwn = given.name.includes("/") && !INSTALLED.test(given.name);
  const written = isOwn ? given.textOf(given.name) : undefined;
  if (written !== undefined) return given.run(["sh", given.name, ...given.args]);
  if (!program) return unlisted(given);
  // A project's own program may bear a familiar name, and an unresolved argument may be any option.
  if (isOwn || !(INERT.test(name) || given.args.every(isResolved))) given.unknown();
  if (given.args.length === 1 && /^--(version|help)$/.test(given.args[0] as string)) return given.does("read", "none");
  return program(given.as(name));
}
