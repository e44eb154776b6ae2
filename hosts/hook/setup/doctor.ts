import { EXIT, printResult } from "../../../cli/terminal.ts";
import { messageOf } from "../../../core/errors.ts";
import { AGENT_NAMES, AGENTS, type AgentName } from "../agents/all.ts";
import { faultsInDryRun } from "./dry-run.ts";
import { entriesIn } from "./entries.ts";
import { faultsOfSettings } from "./faults.ts";
import type { Scope } from "./host.ts";
import { filesMentioningAHook, HOSTS, noHookIn, rootFor } from "./hosts.ts";
import { type InstalledPolicy, installedPolicy } from "./installed-policy.ts";

interface Finding {
  agent: AgentName;
  file: string;
  faults: string[];
  policy?: InstalledPolicy;
}

function examine(agent: AgentName, scope: Scope, file: string): Finding[] {
  const [host, root] = [HOSTS[agent], rootFor(agent)];
  try {
    return entriesIn(file, scope, host.events.before).map((entry) => ({
      ...{ agent, file },
      policy: installedPolicy(agent, entry, root),
      faults: [...faultsOfSettings(agent, entry, root), ...faultsInDryRun(host, entry, root)],
    }));
  } catch (error) {
    return [{ agent, file, faults: [messageOf(error)] }];
  }
}

function findingsFor(agent: AgentName): Finding[] {
  return filesMentioningAHook(agent).flatMap(({ scope, file }) => examine(agent, scope, file));
}

function describePolicy({ isLocal, files }: InstalledPolicy): string {
  if (!isLocal) return "the worker's gate";
  return files.join(" and ") || "none, so only the built-in rules apply";
}

function describe({ agent, file, faults, policy }: Finding): string {
  const verdict = faults.length === 0 ? " a harmless command passes, and a destructive one is blocked." : "";
  return [
    `${AGENTS[agent].title}, ${file}:${verdict}`,
    ...faults.map((fault) => `  - ${fault}`),
    ...(policy ? [`  Policy: ${describePolicy(policy)}`] : []),
  ].join("\n");
}

export function doctor(agent: AgentName | undefined): void {
  const findings = (agent ? [agent] : AGENT_NAMES).flatMap(findingsFor);
  if (findings.length === 0) throw new Error(`${noHookIn(agent)}. Run: margingate hook install ${agent ?? "AGENT"}`);
  printResult({}, undefined, findings.map(describe).join("\n"));
  if (findings.some(({ faults }) => faults.length > 0)) process.exitCode = EXIT.error;
}
