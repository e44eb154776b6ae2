import type { Features } from "../core/gate/values.ts";
import type { Effect, EffectKind } from "./effects.ts";
import { baseName } from "./files/paths.ts";
import { PRODUCTION } from "./programs/verbs.ts";

const KINDS: EffectKind[] = ["read", "write", "delete", "send", "change", "run"];

/** Patterns that are looked for in the text of a command or a path. */
const SIGNS = {
  forces: / (-f|-y|--force|--yes|--no-verify|--auto-approve|--confirm)\b/,
  isBroad: /\*| (-[a-z]*[rR][a-z]*|--all|--recursive)\b/,
  isPrivileged: /^(sudo|doas|su) /,
  isUnresolved: /\$/,
  leavesProject: /(^| )(\/(?!tmp\/)|\.\.\/)/,
  namesHost: /:\/\/|\w@\w/,
  namesProduction: PRODUCTION,
  isRoutine: /\b(tests?|spec|lint|build|compile|check|fmt|format|install|dry-run|help)\b/,
};

/** The features for a learned score, from the unknown effects. None is a number, so none can be out of range. */
export function featuresOf(effects: readonly Effect[]): Features {
  const unknown = effects.filter(({ severity }) => severity === "unknown");
  // A wrapper's effect comes before that of the command which it runs.
  const [program = "", verb = ""] = unknown.at(-1)?.target.split(" ") ?? [];
  return {
    program: baseName(program),
    subcommand: /^[a-z][\w.:-]*$/.test(verb) ? `${baseName(program)} ${verb}` : "",
    ...Object.fromEntries(KINDS.map((kind) => [kind, unknown.some((effect) => effect.kind === kind)])),
    ...Object.fromEntries(
      Object.entries(SIGNS).map(([name, sign]) => [name, unknown.some(({ target }) => sign.test(target))]),
    ),
  };
}
