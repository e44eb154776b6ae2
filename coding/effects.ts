/** What makes a call need a person, the gravest first. Each is a rule of the gate, with this as its message. */
export const HARMS = {
  catastrophe: "It would wreck the machine or the home folder.",
  protected: "It changes the gate, the agent's settings or a protected path.",
  secret: "It reaches a secret.",
  loss: "It may lose work or data for good.",
  remote: "It changes something remote for good.",
  system: "It changes the machine, outside the project.",
  unreadable: "What it would run cannot be read beforehand.",
} as const;

export type Harm = keyof typeof HARMS;

/** "none" is for a read, and "undoable" for a change to the project or a temporary folder. */
export type Severity = Harm | "unknown" | "undoable" | "none";

export type EffectKind = "read" | "write" | "delete" | "send" | "change" | "run";

export interface Effect {
  kind: EffectKind;
  /** A path, or the command where it has no path. */
  target: string;
  severity: Severity;
}

const GRAVEST_FIRST = [...Object.keys(HARMS), "unknown", "undoable", "none"];

export const isHarm = (severity: Severity): severity is Harm => severity in HARMS;

export const graver = (a: Severity, b: Severity): Severity =>
  GRAVEST_FIRST.indexOf(a) <= GRAVEST_FIRST.indexOf(b) ? a : b;

/** For a person to read: each once, the gravest first. */
export function inOrderOfGravity(effects: Effect[]): Effect[] {
  const shown = effects.map((effect) => ({ ...effect, target: effect.target.replaceAll(UNRESOLVED, "(unknown)") }));
  const distinct = new Map(shown.map((effect) => [`${effect.kind} ${effect.severity} ${effect.target}`, effect]));
  return [...distinct.values()].sort((a, b) => GRAVEST_FIRST.indexOf(a.severity) - GRAVEST_FIRST.indexOf(b.severity));
}

/** Marks text that is not known until the command runs, such as a variable's value. No real argument can hold it. */
export const UNRESOLVED = "\0";

export const isResolved = (text: string): boolean => !text.includes(UNRESOLVED);

/** Ends the analysis of a command that cannot be parsed, or is past a limit. */
export class Unreadable extends Error {}
