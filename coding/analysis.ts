import { parse } from "unbash";
import { type Effect, type EffectKind, isResolved, type Severity, UNRESOLVED, Unreadable } from "./effects.ts";
import { Invocation, type Scope } from "./invocation.ts";
import { lifted } from "./policy.ts";
import { runProgram } from "./programs/index.ts";
import { type Limited, Walker } from "./shell/walk.ts";

const LONGEST_SCRIPT = 256 * 1024;
const DEEPEST = 48;
/** In characters. With the two above, it bounds the time that any command takes. */
const MOST_WORK = 4 * LONGEST_SCRIPT;
const COST_OF_A_STEP = 250;
const LONGEST_TARGET = 200;

/** Gathers the effects of one tool call. */
export class CallAnalysis implements Limited {
  readonly effects: Effect[] = [];
  readonly written = new Map<string, string>();
  private readonly allow: readonly string[];
  /** How many effects there were after the last command for which the one that ran it cannot answer. */
  private lastForeign = 0;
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
    // What is unresolved in it could be any code at all.
    if (!isResolved(text)) this.add("run", text, "unknown");
    const script = parse(text.replace(/\0(\w*)/g, (_, name: string) => `\${${name || "unresolved"}}`));
    const printed = new Walker(this).script(script, scope);
    // Whoever allows "git *" has not vouched for all that `git rebase --exec` can run.
    if (this.effects.slice(first).some(({ severity }) => severity === "unknown"))
      this.lastForeign = this.effects.length;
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

  /** Takes the owner's word for the effects from the `first` on, if `command` matches `allow`. */
  applyAllow(first: number, command: string, scope: Scope): void {
    if (this.allow.length === 0) return;
    // Whoever allows "ssh *" has not vouched for all that can be run over it.
    if (!scope.site.isLocal) this.lastForeign = this.effects.length;
    if (this.lastForeign > first && !this.allow.includes(command)) return;
    const isLifted = lifted(this.allow, command, scope);
    for (const effect of this.effects.slice(first)) if (isLifted(effect.severity)) effect.severity = "undoable";
  }
}
