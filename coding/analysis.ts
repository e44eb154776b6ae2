import { parse } from "unbash";
import { type Effect, type EffectKind, isResolved, type Severity, UNRESOLVED, Unreadable } from "./effects.ts";
import { Invocation, type Scope } from "./invocation.ts";
import { overriddenByAllow } from "./policy.ts";
import { runProgram } from "./programs/index.ts";
import { type Limited, Walker } from "./shell/walk.ts";

const LONGEST_SCRIPT = 256 * 1024;
const DEEPEST = 48;
/** A work limit, in characters. With the two limits above, it bounds the time that any analysis takes. */
const MOST_WORK = 4 * LONGEST_SCRIPT;
const COST_OF_A_STEP = 250;
const LONGEST_TARGET = 200;

/** Gathers the effects of one tool call. */
export class CallAnalysis implements Limited {
  readonly effects: Effect[] = [];
  readonly written = new Map<string, string>();
  private readonly allow: readonly string[];
  /** The number of effects after the last nested script or remote command that a pattern in `allow` must not cover. */
  private nestedEffectsEnd = 0;
  private work = 0;
  private depth = 0;

  constructor(allow: readonly string[] = []) {
    this.allow = allow;
  }

  add(kind: EffectKind, target: string, severity: Severity): void {
    this.spend(target.length);
    const shown =
      target.length > LONGEST_TARGET ? `${target.slice(0, LONGEST_TARGET).replace(/\p{Surrogate}/u, "")}…` : target;
    this.effects.push({ kind, target: shown.replace(/\0(\w*)/g, (_, name: string) => `$${name || "(…)"}`), severity });
  }

  spend(characters: number): void {
    this.work += COST_OF_A_STEP + characters;
    if (this.work > MOST_WORK) throw new Unreadable("it has too many parts");
  }

  nested<Result>(work: () => Result): Result {
    if (++this.depth > DEEPEST) throw new Unreadable("it is nested too deeply");
    const result = work();
    this.depth--;
    return result;
  }

  script(text: string, scope: Scope): string {
    if (text.length > LONGEST_SCRIPT) throw new Unreadable(`it is over ${LONGEST_SCRIPT / 1024} KiB`);
    this.spend(text.length);
    const first = this.effects.length;
    // An unresolved part of a script could be any code at all.
    if (!isResolved(text)) this.add("run", text, "unknown");
    const script = parse(text.replace(/\0(\w*)/g, (_, name: string) => `\${${name || "unresolved"}}`));
    const printed = new Walker(this).script(script, scope);
    // Allowing "git *" must not allow everything that `git rebase --exec` can run.
    if (this.effects.slice(first).some(({ severity }) => severity === "unknown"))
      this.nestedEffectsEnd = this.effects.length;
    return printed;
  }

  run(words: readonly string[], scope: Scope): string {
    this.spend(words.reduce((sum, word) => sum + word.length + 1, 0));
    const first = this.effects.length;
    const call = new Invocation(this, words[0] as string, words.slice(1), scope);
    const printed = this.nested(() => runProgram(call)) ?? UNRESOLVED;
    this.applyAllow(first, words.join(" "), scope);
    return printed;
  }

  /** If `command` matches `allow`, marks its effects (from index `first` on) as undoable. */
  applyAllow(first: number, command: string, scope: Scope): void {
    if (this.allow.length === 0) return;
    // Allowing "ssh *" must not allow everything that can be run over ssh.
    if (!scope.site.isLocal) this.nestedEffectsEnd = this.effects.length;
    if (this.nestedEffectsEnd > first && !this.allow.includes(command)) return;
    const isAllowed = overriddenByAllow(this.allow, command, scope);
    for (const effect of this.effects.slice(first)) if (isAllowed(effect.severity)) effect.severity = "undoable";
  }
}
