import { messageOf } from "../core/errors.ts";
import type { Action } from "../core/gate/values.ts";
import { CallAnalysis } from "./analysis.ts";
import { type Effect, HARMS, isHarm, moreSevere, type Severity } from "./effects.ts";
import { Site } from "./files/site.ts";
import { Invocation, scopeOn } from "./invocation.ts";
import type { Policy } from "./policy.ts";
import { TOOL_EFFECTS } from "./tool-effects.ts";
import { type ToolCall, toolCallOf } from "./tools.ts";

export type { Policy };

/**
 * Where a call is made. The project's root defaults to `cwd`. A home folder, `/`, or a folder of keys or settings such
 * as `~/.ssh` or `/etc/nginx` is never treated as a project.
 */
export interface Location {
  cwd?: string;
  project?: string;
}

export interface Judgement {
  answer: "READ_ONLY" | "CONTRACT" | "UNKNOWN" | "ASK" | "REJECT";
  /** The severity of the most severe effect. */
  severity: Severity;
  reason: string;
  effects: Effect[];
}

const PASSES = {
  none: ["READ_ONLY", "It only reads."],
  undoable: ["CONTRACT", "It is on the allow list, or changes only the project or a temporary folder."],
  unknown: ["UNKNOWN", "No harm was found, but some of its effects are unknown."],
} as const;

const LONGEST_PATH = 4096;

function effectsOf(tool: ToolCall, { cwd, project }: Location, { allow, protect }: Policy): Effect[] {
  const analysis = new CallAnalysis(allow);
  try {
    if ([cwd, project, tool.folder, ...tool.paths].some((path = "") => path.length > LONGEST_PATH))
      throw new Error("a path is too long");
    const scope = scopeOn(new Site({ cwd, project, protect }));
    TOOL_EFFECTS[tool.kind](new Invocation(analysis, tool.name, [], scope), tool);
    if (tool.kind === "other" || tool.kind === "opaque") analysis.applyAllow(0, tool.name, scope);
    return analysis.effects;
  } catch (error) {
    // Catch every error, since the parser overflows the stack on very deep nesting.
    return [
      ...analysis.effects,
      { kind: "run", target: `a call that could not be analysed: ${messageOf(error)}`, severity: "unreadable" },
    ];
  }
}

export function judgeCall(tool: ToolCall, location: Location, policy: Policy): Judgement {
  const effects = effectsOf(tool, location, policy);
  const severity = effects.reduce<Severity>((worst, effect) => moreSevere(worst, effect.severity), "none");
  if (!isHarm(severity)) return { answer: PASSES[severity][0], severity, reason: PASSES[severity][1], effects };
  const { kind, target } = effects.find((effect) => effect.severity === severity) as Effect;
  return {
    answer: severity === "catastrophe" ? "REJECT" : "ASK",
    severity,
    reason: `${HARMS[severity]} (${kind}: ${target})`,
    effects,
  };
}

/**
 * Works out what a coding agent's tool call would do, from its text alone. A call that cannot be analysed gets ASK, for
 * example after a syntax error or with over 256 KiB of shell text.
 */
export function judge(action: Action, location: Location = {}, policy: Policy = {}): Judgement {
  return judgeCall(toolCallOf(action), location, policy);
}
