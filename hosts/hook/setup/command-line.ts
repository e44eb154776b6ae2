import { existsSync, realpathSync } from "node:fs";
import { join, resolve, sep } from "node:path";
import { packageRoot } from "../../../cli/package.ts";
import type { AgentName } from "../agents/all.ts";
import { BLOCKING_EXIT } from "../answer.ts";
import type { HookFlags } from "../flags.ts";

const IN_PROJECT = "node_modules/.bin/margingate";

/** Turns any failure into exit code 2 with text, the only failure that blocks in every agent. Works in fish too. */
export const OR_BLOCK = `|| sh -c 'echo The gate could not check this tool. Tell a person. >&2; exit ${BLOCKING_EXIT}'`;
/** An event after a tool must never block the agent, or hide the tool's result. */
export const OR_CONTINUE = ">/dev/null || true";

function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** The value of a flag in an installed command, without its quotes. */
export function flagIn(command: string, name: string): string | undefined {
  const flag = new RegExp(String.raw`\s--${name}[ =]+(?:'((?:'\\''|[^'])*)'|"([^"]*)"|([\w@%+=:,./-]+))`, "g");
  const [, inSingleQuotes, inDoubleQuotes, bare] = [...command.matchAll(flag)].at(-1) ?? [];
  return inSingleQuotes?.replaceAll("'\\''", "'") ?? inDoubleQuotes ?? bare;
}

/**
 * The hook's command. Given `rootInShell`, it names the project's own copy and files by relative paths, so that the
 * settings can be committed.
 */
export function commandLine(agent: AgentName, flags: HookFlags, root: string, rootInShell?: string): string {
  if (packageRoot.split(sep).includes("_npx")) {
    throw new Error(
      'this copy of margingate is in npx\'s cache, which may be cleared. Add margingate to the project with "npm install -D", and try again.',
    );
  }
  const [main, link] = [join(packageRoot, "dist/cli/main.js"), join(root, IN_PROJECT)];
  const isOwnCopy = existsSync(link) && existsSync(main) && realpathSync(link) === realpathSync(main);
  const isPortable = rootInShell !== undefined && isOwnCopy && root === process.cwd();
  const program = isPortable ? `${rootInShell}/${IN_PROJECT}` : [process.execPath, main].map(quoted).join(" ");

  const fileAt = (path?: string) => (path === undefined || isPortable ? path : resolve(path));
  const { local, allow, gate, doer, wait, timeout, approver, projects } = flags;
  const values = {
    ...{ agent, url: local ? undefined : flags.url, gate, config: fileAt(flags.config), policy: fileAt(flags.policy) },
    ...{ projects, doer, wait, timeout, approver: approver === "auto" ? undefined : approver },
  };
  const words = Object.entries(values).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}`, `${value}`],
  );
  return [program, "hook", ...words.map(quoted), ...(local ? ["--local"] : []), ...(allow ? ["--allow"] : [])].join(
    " ",
  );
}
