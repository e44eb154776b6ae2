import { EXIT, printResult } from "../../../cli/terminal.ts";
import { messageOf } from "../../../core/errors.ts";
import { AGENT_NAMES, AGENTS, type AgentName } from "../agents/all.ts";
import { faultsInDryRun } from "./dry-run.ts";
import { entriesIn } from "./entries.ts";
import { faultsOfSettings } from "./faults.ts";
import type { Scope } from "./host.ts";
import { HOSTS, rootFor } from "./hosts.ts";
import { textOf } from "./settings-file.ts";

interface Finding {
  agent: AgentName;
  file: string;
  faults: string[];
}

function examine(agent: AgentName, scope: Scope, file: string): Finding[] {
  const [host, root] = [HOSTS[agent], rootFor(agent)];
  // Skip files that mention no hook, so that an unrelated broken file is not reported.
  const text = textOf(file);
  if (!/\bhook\b/.test(text)) return [];
  try {
    return entriesIn(file, scope, host.events.before, text).map((entry) => ({
      ...{ agent, file },
      faults: [...faultsOfSettings(agent, entry, root), ...faultsInDryRun(host, entry, root)],
    }));
  } catch (error) {
    return [{ agent, file, faults: [messageOf(error)] }];
  }
}

function findingsFor(agent: AgentName): Finding[] {
  const [host, root] = [HOSTS[agent], rootFor(agent)];
  const own = host.files("user", root);
  // In the home folder, a project's settings are the user's.
  const ofProject = host.files("project", root).filter((file) => !own.includes(file));
  return [
    ...ofProject.flatMap((file) => examine(agent, "project", file)),
    ...own.flatMap((file) => examine(agent, "user", file)),
  ];
}

function describe({ agent, file, faults }: Finding): string {
  const heading = `${AGENTS[agent].title}, ${file}:`;
  if (faults.length === 0) return `${heading} a harmless command passes, and a destructive one is blocked.`;
  return [heading, ...faults.map((fault) => `  - ${fault}`)].join("\n");
}

export function doctor(agent: AgentName | undefined): void {
  const findings = (agent ? [agent] : AGENT_NAMES).flatMap(findingsFor);
  if (findings.length === 0) {
    const whose = agent ? `${AGENTS[agent].title}'s` : "any agent's";
    throw new Error(
      `there is no margingate hook in ${whose} settings here. Run: margingate hook install ${agent ?? "AGENT"}`,
    );
  }
  printResult({}, undefined, findings.map(describe).join("\n"));
  if (findings.some(({ faults }) => faults.length > 0)) process.exitCode = EXIT.error;
}
