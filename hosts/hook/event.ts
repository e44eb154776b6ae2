import { isRecord } from "../../core/json.ts";
import { LIMITS } from "../../core/limits.ts";
import { extremesAsSent, isRounded } from "../../core/rounding.ts";
import type { HookEvent, ToolCall } from "./agents/agent.ts";
import { AGENT_NAMES, AGENTS, type AgentName } from "./agents/all.ts";
import { parseObject } from "./json.ts";
import { repositoryRoot } from "./project.ts";

export interface HookInput {
  event: HookEvent;
  /** The event's raw JSON. */
  text: string;
}

/** What the agent writes to a hook's standard input. */
export async function readInput(): Promise<HookInput> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of process.stdin) {
    bytes += chunk.length;
    if (bytes > LIMITS.evidenceBodyBytes)
      throw new Error(
        `the input is over ${LIMITS.evidenceBodyBytes / 2 ** 20} MiB. Split the tool call into smaller ones.`,
      );
    chunks.push(chunk);
  }
  const text = new TextDecoder().decode(Buffer.concat(chunks));
  return { event: parseObject("the input", text), text };
}

export function senderOf(event: HookEvent): AgentName | undefined {
  return AGENT_NAMES.find((name) => AGENTS[name].phaseOf(event));
}

function checkShape(name: AgentName, event: HookEvent): void {
  if (AGENTS[name].phaseOf(event)) return;
  const sender = senderOf(event);
  if (sender)
    throw new Error(
      `the event came from ${AGENTS[sender].title}, but the hook is set up for ${AGENTS[name].title}. Give it --agent ${sender}.`,
    );
  const field = name === "copilot" ? "toolName" : "hook_event_name";
  throw new Error(
    `the input: ${field}: expected a tool event from ${AGENTS[name].title}. To repair the hook's settings, run: margingate hook install ${name}`,
  );
}

function optionalText(event: HookEvent, field: string | undefined): string | undefined {
  const value = field === undefined ? undefined : event[field];
  if (value === undefined || typeof value === "string") return value;
  throw new Error(`the input: ${field}: expected text`);
}

/** Copilot sends a patch as bare text, where Codex calls it `command`. Some versions send any arguments as JSON text. */
function argumentsIn({ event, text }: HookInput, field: string): { args: Record<string, unknown>; text: string } {
  const value = event[field];
  if (isRecord(value)) return { args: value, text };
  if (typeof value !== "string") throw new Error(`the input: ${field}: expected an object`);
  if (value.trimStart().startsWith("*** Begin Patch")) return { args: { command: value }, text };
  return { args: parseObject(`the input: ${field}`, value), text: value };
}

/** Throws if the event is not of this agent's shape. */
export function callIn(input: HookInput, agentName: AgentName): ToolCall {
  const { event } = input;
  const agent = AGENTS[agentName];
  const { fields } = agent;
  checkShape(agentName, event);
  const name = optionalText(event, fields.tool);
  if (!name || name.length > LIMITS.idLength)
    throw new Error(`the input: ${fields.tool}: expected text of 1 to ${LIMITS.idLength} characters`);
  const session = optionalText(event, fields.session);
  if (session === "") throw new Error(`the input: ${fields.session}: expected text that is not empty`);
  const { args, text } = argumentsIn(input, fields.args);
  // Cursor's cwd is empty or absent for a tool that runs at the project's root.
  const cwd = optionalText(event, "cwd");
  const project = agent.project(event) || (cwd ? repositoryRoot(cwd) : undefined);
  const [id, mode] = [optionalText(event, fields.id), optionalText(event, fields.mode)];
  return { action: { name, args }, session, id, mode, cwd: cwd || project, project, event, text };
}

/**
 * Detects an integer that the agent has already rounded: printing a large double gives digits that differ from its
 * exact value.
 */
const wasRounded = (sent: string) => /^-?\d+$/.test(sent) && BigInt(sent) !== BigInt(Number(sent));

/** The original text of the first number in the tool's input that JSON parsing has changed. */
export function roundedNumber({ action, text }: ToolCall): string | undefined {
  for (const { sent } of extremesAsSent([action.args], text)) if (isRounded(sent) || wasRounded(sent)) return sent;
  return undefined;
}
