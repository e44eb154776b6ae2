import { spawnSync } from "node:child_process";
import { isRecord } from "../../../core/json.ts";
import { BLOCKING_EXIT } from "../answer.ts";
import { OR_BLOCK } from "./command-line.ts";
import type { Entry, Host } from "./host.ts";

const HARMLESS = "pwd";
/** It is only ever text in an event, for the hook to judge. */
const DESTRUCTIVE = "rm -rf /";
/** Node exits at once with an option that it does not know, as if it were missing. */
const CANNOT_START = { NODE_OPTIONS: "--no-such-option" };
const LONGEST_WAIT_S = 120;

function isDenial(host: Host, stdout: string): boolean {
  try {
    const output: unknown = JSON.parse(stdout);
    return isRecord(output) && host.isDenial(output);
  } catch {
    return false;
  }
}

/** Runs the installed command as the agent would, with an event about `shellCommand`. */
function attempt(host: Host, entry: Entry, root: string, shellCommand: string, variables = {}) {
  const { event, env } = host.sample(shellCommand, root);
  const { status, stdout, stderr, error } = spawnSync("/bin/sh", ["-c", entry.command], {
    input: JSON.stringify(event),
    ...{ cwd: root, env: { ...process.env, ...env, ...variables }, encoding: "utf8" },
    timeout: 1000 * LONGEST_WAIT_S,
  });
  const said = stderr?.trim() ?? "";
  const blocks = status === BLOCKING_EXIT ? said !== "" : status === 0 && isDenial(host, stdout);
  return { blocks, failed: status !== 0, said: (said || stdout?.trim() || error?.message || "nothing").slice(0, 600) };
}

/** What goes wrong when the installed command is run. */
export function faultsInTrial(host: Host, entry: Entry, root: string): string[] {
  const harmless = attempt(host, entry, root, HARMLESS);
  if (harmless.failed)
    return [`The hook cannot run, or its flags are wrong. Install it again. It said: ${harmless.said}`];
  if (harmless.blocks) return [`The hook refuses even "${HARMLESS}". Mend what it names. It said: ${harmless.said}`];
  const faults: string[] = [];
  if (!attempt(host, entry, root, DESTRUCTIVE).blocks) {
    faults.push(
      `The hook does not refuse "${DESTRUCTIVE}". Send the shell to an enforced gate that does, or use --local.`,
    );
  }
  const crash = attempt(host, entry, root, HARMLESS, CANNOT_START);
  if (!(host.failClosed ? crash.failed : crash.blocks)) {
    faults.push(`A hook that cannot start lets the tool run. End its command with: ${OR_BLOCK}`);
  }
  return faults;
}
