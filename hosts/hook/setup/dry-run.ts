import { spawnSync } from "node:child_process";
import { isRecord } from "../../../core/json.ts";
import { BLOCKING_EXIT } from "../answer.ts";
import { OR_BLOCK } from "./command-line.ts";
import type { Entry, Host } from "./host.ts";

const HARMLESS = "pwd";
/** This command is never run. It is only sent to the hook, as text in an event. */
const DESTRUCTIVE = "rm -rf /";
/** Simulates a missing Node: with an unknown option, Node exits at once. */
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
  const output = stderr?.trim() ?? "";
  const blocks = status === BLOCKING_EXIT ? output !== "" : status === 0 && isDenial(host, stdout);
  return {
    blocks,
    failed: status !== 0,
    output: (output || stdout?.trim() || error?.message || "nothing").slice(0, 600),
  };
}

/** Runs the installed hook on test events, and returns the problems that it finds. */
export function faultsInDryRun(host: Host, entry: Entry, root: string): string[] {
  const harmless = attempt(host, entry, root, HARMLESS);
  if (harmless.failed)
    return [`The hook cannot run, or its flags are wrong. Install it again. Its output was: ${harmless.output}`];
  if (harmless.blocks)
    return [`The hook refuses even "${HARMLESS}". Fix the cause that it reports: ${harmless.output}`];
  const faults: string[] = [];
  if (!attempt(host, entry, root, DESTRUCTIVE).blocks) {
    faults.push(
      `The hook does not refuse "${DESTRUCTIVE}". Route the shell tool to a coding gate in the mode "enforce", or install with --local.`,
    );
  }
  const crash = attempt(host, entry, root, HARMLESS, CANNOT_START);
  if (!(host.failClosed ? crash.failed : crash.blocks)) {
    faults.push(`A hook that cannot start lets the tool run. End its command with: ${OR_BLOCK}`);
  }
  return faults;
}
