import { EXIT, printResult } from "../../../cli/terminal.ts";
import { messageOf } from "../../../core/errors.ts";
import { AGENT_NAMES, AGENTS, type AgentName } from "../agents/all.ts";
import { faultsInDryRun } from "./dry-run.ts";
import { entriesIn } from "./entries.ts";
import { faultsOfSettings } from "./faults.ts";
import type { Scope } from "./host.ts";
import { filesMentioningAHook, HOSTS, noHookIn, rootFor } from "./hosts.ts";

interface Finding {
  agent: AgentName;
  file: string;
  faults: string[];
}

function examine(agent: AgentName, scope: Scope, file: string): Finding[] {
  const [host, root] = [HOSTS[agent], rootFor(agent)];
  try {
    return entriesIn(file, scope, host.events.before).map((entry) => ({
      ...{ agent, file },
      faults: [...faultsOfSettings(agent, entry, root), ...faultsInDryRun(host, entry, root)],
    }));
  } catch (error) {
    return [{ agent, file, faults: [messageOf(error)] }];
  }
}

function findingsFor(agent: AgentName): Finding[] {
  return filesMentioningAHook(agent).flatMap(({ scope, file }) => examine(agent, scope, file));
}

function describe({ agent, file, faults }: Finding): string {
  const heading = `${AGENTS[agent].title}, ${file}:`;
  if (faults.length === 0) return `${heading} a harmless command passes, and a destructive one is blocked.`;
  return [heading, ...faults.map((fault) => `  - ${fault}`)].join("\n");
}

export function doctor(agent: AgentName | undefined): void {
  const findings = (agent ? [agent] : AGENT_NAMES).flatMap(findingsFor);
  if (findings.length === 0) throw new Error(`${noHookIn(agent)}. Run: margingate hook install ${agent ?? "AGENT"}`);
  printResult({}, undefined, findings.map(describe).join("\n"));
  if (findings.some(({ faults }) => faults.length > 0)) process.exitCode = EXIT.error;
}
