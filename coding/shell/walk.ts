import type {
  AndOr,
  Command,
  CommandNode,
  ParsedScript,
  Pipeline,
  Redirection,
  Statement,
  TestExpression,
} from "unbash";
import { type Effect, UNRESOLVED, Unreadable } from "../effects.ts";
import { containsSecret } from "../files/names.ts";
import { type Analysis, Invocation, type Scope } from "../invocation.ts";
import { assign, BUILTINS, either, type Outcome } from "./builtins.ts";
import { Expander } from "./words.ts";

/** An analysis that keeps count of its work. */
export interface Limited extends Analysis {
  readonly effects: readonly Effect[];
  spend(characters: number): void;
  nested<Result>(work: () => Result): Result;
}

type Node = CommandNode | Pipeline | AndOr | { type: "CompoundList"; commands: readonly Statement[] };

/** A loop over more words than this is followed once, with its variable unresolved. */
const MOST_ITERATIONS = 24;

const unchanged = (scope: Scope, printed: string): Outcome => ({ ok: scope, failed: scope, printed });

/** The state after a command. Code that seems unreachable is still analysed, in case the analysis is wrong. */
const after = ({ ok, failed }: Outcome, before: Scope): Scope => either(ok, failed) ?? before;

/** Follows every path through a script, and hands each command to the analysis. */
export class Walker {
  private readonly analysis: Limited;
  /** The functions whose bodies are being followed. */
  private readonly defining: string[] = [];
  /** How many effects there were before the commands that feed this one. */
  private beforePipeline = 0;

  constructor(analysis: Limited) {
    this.analysis = analysis;
  }

  /** Analyses a script, and returns its output. */
  script(script: ParsedScript | undefined, scope: Scope): string {
    if (!script || script.errors?.length)
      throw new Unreadable(script?.errors?.[0]?.message ?? "it is nested too deeply");
    return this.analysis.nested(() => this.list(script.commands, scope).printed);
  }

  private expander(scope: Scope): Expander {
    return new Expander(scope, (script) => this.script(script, scope));
  }

  private shell(scope: Scope): Invocation {
    return new Invocation(this.analysis, "shell", [], scope);
  }

  private list(statements: readonly Statement[], start: Scope): Outcome {
    let [scope, last, printed] = [start, unchanged(start, ""), ""];
    for (const { command, background } of statements) {
      this.beforePipeline = this.analysis.effects.length;
      last = this.node(command, scope);
      printed += last.printed;
      if (background) last = unchanged(scope, "");
      scope = after(last, scope);
    }
    return { ...last, printed };
  }

  private node(node: Node, scope: Scope): Outcome {
    this.analysis.spend(1);
    return node.type === "Command" ? this.command(node, scope) : this.analysis.nested(() => this.compound(node, scope));
  }

  private compound(node: Exclude<Node, Command>, scope: Scope): Outcome {
    const words = this.expander(scope);
    switch (node.type) {
      case "CompoundList":
        return this.list(node.commands, scope);
      case "BraceGroup":
        return this.list(node.body.commands, scope);
      case "Subshell":
      case "Coproc":
        return unchanged(scope, this.node(node.body, scope).printed);
      case "Pipeline":
        return this.pipeline(node, scope);
      case "AndOr":
        return this.andOr(node, scope);
      case "Redirected":
        return this.redirected(node.redirects, scope, (inner) => this.node(node.command, inner));
      case "If": {
        let [rest, end]: [Scope, Scope | null] = [scope, null];
        for (const { clause, then } of [node, ...node.elif]) {
          const { ok, failed } = this.node(clause, rest);
          const branch = this.node(then, ok ?? rest);
          end = either(end, either(branch.ok, branch.failed));
          rest = failed ?? rest;
        }
        return unchanged(either(end, node.else ? after(this.node(node.else, rest), rest) : rest) ?? scope, UNRESOLVED);
      }
      case "Case": {
        words.text(node.word);
        let end = scope;
        for (const { pattern, body } of node.items) {
          for (const word of pattern) words.text(word);
          end = either(end, after(this.node(body, end), end)) as Scope;
        }
        return unchanged(end, UNRESOLVED);
      }
      case "For":
      case "Select": {
        const listed = node.wordlist?.flatMap((word) => words.fields(word)) ?? [];
        const values = listed.length > 0 && listed.length <= MOST_ITERATIONS ? listed : [UNRESOLVED];
        const round = (start: Scope, value: string) =>
          after(this.node(node.body, assign(this.shell(start), start, node.name.value, value)), start);
        return this.loop(scope, (start) => values.reduce(round, start));
      }
      case "While":
        return this.loop(scope, (start) => {
          const tested = after(this.node(node.clause, start), start);
          return after(this.node(node.body, tested), tested);
        });
      case "ArithmeticFor":
        for (const sum of [node.initialize, node.test, node.update]) words.arithmetic(sum);
        return this.loop(scope, (start) => after(this.node(node.body, start), start));
      case "ArithmeticCommand":
        words.arithmetic(node.expression);
        return unchanged(scope, UNRESOLVED);
      case "TestCommand":
        this.test(node.expression, words);
        return unchanged(scope, UNRESOLVED);
      case "Function": {
        // A function may be called anywhere, and may shadow a known program.
        this.shell(scope)
          .with([`${node.name.value}()`])
          .unknown();
        this.defining.push(node.name.value);
        const end = after(this.node(node.body, scope), scope);
        this.defining.pop();
        return unchanged(either(scope, end) as Scope, "");
      }
    }
  }

  /** Analyses the body a second time if the first iteration may have changed the folder or a variable. */
  private loop(scope: Scope, round: (start: Scope) => Scope): Outcome {
    const once = either(scope, round(scope)) as Scope;
    const isSame =
      once.dirs.length === scope.dirs.length &&
      [...scope.variables].every(([name, value]) => once.variables.get(name) === value);
    return unchanged(isSame ? once : (either(once, round(once)) as Scope), UNRESOLVED);
  }

  private test(expression: TestExpression, words: Expander): void {
    if (expression.type === "TestUnary") words.text(expression.operand);
    else if (expression.type === "TestBinary") for (const side of [expression.left, expression.right]) words.text(side);
    else if (expression.type === "TestLogical") for (const each of expression.operands) this.test(each, words);
    else this.test(expression.type === "TestNot" ? expression.operand : expression.expression, words);
  }

  private pipeline({ commands, prefixes }: Pipeline, scope: Scope): Outcome {
    const callsItself = commands.filter(
      (each) => each.type === "Command" && this.defining.includes(each.name?.value ?? ""),
    );
    if (callsItself.length > 1) this.analysis.add("run", "a function that starts itself without end", "catastrophe");
    let last = unchanged(scope, "");
    const first = this.analysis.effects.length;
    commands.forEach((command, at) => {
      this.beforePipeline = first;
      last = this.node(command, {
        ...scope,
        stdin: at > 0 ? last.printed : scope.stdin,
        isPiped: at < commands.length - 1,
      });
    });
    // zsh runs the last command in the shell itself, and bash does not.
    const end = { ...after(last, scope), stdin: scope.stdin, isPiped: scope.isPiped };
    return unchanged(commands.length === 1 && prefixes.length > 0 ? end : (either(scope, end) as Scope), last.printed);
  }

  private andOr({ commands, operators }: AndOr, scope: Scope): Outcome {
    let sofar = this.node(commands[0] as Node, scope);
    operators.forEach((operator, at) => {
      const next = this.node(commands[at + 1] as Node, (operator === "&&" ? sofar.ok : sofar.failed) ?? scope);
      sofar =
        operator === "&&"
          ? { ok: next.ok, failed: either(sofar.failed, next.failed), printed: sofar.printed + next.printed }
          : { ok: either(sofar.ok, next.ok), failed: next.failed, printed: `${sofar.printed}\n${next.printed}` };
    });
    return sofar;
  }

  private redirected(redirects: readonly Redirection[], scope: Scope, work: (scope: Scope) => Outcome): Outcome {
    if (redirects.length === 0) return work(scope);
    const [words, shell] = [this.expander(scope), this.shell(scope)];
    const outputs: { path: string; appends: boolean; isStdout: boolean }[] = [];
    const { effects } = this.analysis;
    let { stdin } = scope;
    const first = stdin === undefined ? effects.length : this.beforePipeline;
    for (const redirect of redirects) {
      if (redirect.type === "HereDoc") {
        stdin = redirect.body.parts ? words.join(redirect.body.parts) : redirect.body.text;
        continue;
      }
      const { operator, descriptor } = redirect;
      const path = words.text(redirect.target);
      if (operator === "<<<") stdin = `${path}\n`;
      else if (operator === "<") stdin = shell.read(path);
      else if (!(operator.endsWith("&") && /^(\d+-?|-)$/.test(path))) {
        const isStdout = !descriptor || (descriptor.type === "FileDescriptor" && descriptor.value === 1);
        outputs.push({ path, appends: operator.endsWith(">>"), isStdout });
      }
    }
    if (stdin !== scope.stdin && containsSecret(stdin ?? "")) shell.unknown();
    const { ok, failed, printed } = work({ ...scope, stdin });
    const read = new Set(effects.slice(first).flatMap(({ kind, target }) => (kind === "read" ? target : [])));
    for (const { path, appends, isStdout } of outputs) {
      const last = effects.length;
      shell.write(path, appends ? "append" : "replace", isStdout ? printed : UNRESOLVED);
      // In `sort a > a` the shell empties the file before it is read.
      if (!appends && effects.slice(last).some(({ target }) => read.has(target))) shell.wipe(path);
    }
    const restored = (end: Scope | null) => end && { ...end, stdin: scope.stdin };
    return {
      ok: restored(ok),
      failed: restored(failed),
      printed: outputs.some(({ isStdout }) => isStdout) ? "" : printed,
    };
  }

  private command(command: Command, scope: Scope): Outcome {
    const expander = this.expander(scope);
    const words = command.name ? expander.fields(command.name) : [];
    for (const arg of command.args) {
      if (arg.type === "Word") for (const field of expander.fields(arg)) words.push(field);
      else words.push(`${arg.name}=${this.assigned(arg, scope)}`);
    }
    let own = scope;
    for (const prefix of command.prefix) {
      if (prefix.type === "Assignment") own = assign(this.shell(own), own, prefix.name, this.assigned(prefix, own));
    }
    return this.redirected(command.redirects, scope, ({ stdin }) => {
      const inner = stdin === own.stdin ? own : { ...own, stdin };
      if (words.length === 0) return unchanged(inner, "");
      const [name = "", ...args] =
        /^(builtin|command)$/.test(words[0] as string) && BUILTINS.has(words[1] ?? "") ? words.slice(1) : words;
      const builtin = BUILTINS.get(name);
      if (builtin) return builtin(new Invocation(this.analysis, name, args, { ...scope, stdin }));
      const printed = this.analysis.run(words, inner);
      // These can change the folder and the variables in ways that are not followed.
      const isLost = name === "eval" ? /\b(cd|pushd)\b|=/.test(args.join(" ")) : name === "printf" && args[0] === "-v";
      if (!isLost) return unchanged(scope, printed);
      return unchanged(either(scope, { ...scope, dirs: [UNRESOLVED], variables: new Map() }) as Scope, printed);
    });
  }

  private assigned(
    { name, value, append, index }: Extract<Command["prefix"][number], { type: "Assignment" }>,
    scope: Scope,
  ): string {
    const words = this.expander(scope);
    words.text(index);
    if (value.type === "Word" && !append && !index) return words.text(value);
    for (const word of value.type === "Word" ? [value] : value.elements) words.text(word);
    return UNRESOLVED + name;
  }
}
