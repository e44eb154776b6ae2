/** The kinds of harm that stop a call, most severe first. Each is a rule of the gate, with this text as its message. */
export const HARMS = {
  catastrophe: "It would wreck the machine or the home folder.",
  protected: "It changes the gate, the agent's settings or a protected path.",
  secret: "It reads or changes a secret.",
  loss: "It may lose work or data for good.",
  remote: "It changes a remote system permanently.",
  system: "It changes the machine, outside the project.",
  unreadable: "The gate cannot tell in advance what it would run.",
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

const MOST_SEVERE_FIRST = [...Object.keys(HARMS), "unknown", "undoable", "none"];

export const isHarm = (severity: Severity): severity is Harm => severity in HARMS;

export const moreSevere = (a: Severity, b: Severity): Severity =>
  MOST_SEVERE_FIRST.indexOf(a) <= MOST_SEVERE_FIRST.indexOf(b) ? a : b;

/** Prepares effects for display: removes duplicates, and puts the most severe first. */
export function sortedBySeverity(effects: Effect[]): Effect[] {
  const shown = effects.map((effect) => ({ ...effect, target: effect.target.replaceAll(UNRESOLVED, "(unknown)") }));
  const distinct = new Map(shown.map((effect) => [`${effect.kind} ${effect.severity} ${effect.target}`, effect]));
  return [...distinct.values()].sort(
    (a, b) => MOST_SEVERE_FIRST.indexOf(a.severity) - MOST_SEVERE_FIRST.indexOf(b.severity),
  );
}

/** Marks text that is unknown until the command runs, such as a variable's value. No real argument can contain it. */
export const UNRESOLVED = "\0";

export const isResolved = (text: string): boolean => !text.includes(UNRESOLVED);

/** Thrown to end the analysis of a command that cannot be parsed or exceeds a limit. */
export class Unreadable extends Error {}
