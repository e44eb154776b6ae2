import type { ArithmeticExpression, ParsedScript, Word, WordPart } from "unbash";
import { UNRESOLVED, Unreadable } from "../effects.ts";
import type { Scope } from "../invocation.ts";

/** Analyses a command substitution, and returns its output. */
export type Substitute = (script: ParsedScript | undefined) => string;

/** Separates the arguments that one word expands to. */
export const BREAK = "\u0001";
const MOST_ALTERNATIVES = 64;
const LONGEST = 1 << 19;

function variableIn(name: string, { site, dirs, variables }: Scope): string {
  const assigned = variables.get(name);
  if (assigned !== undefined) return assigned;
  if (name === "HOME") return site.home;
  // TMPDIR is often unset, so a path that begins with it is never known to be harmless.
  if (name === "TMPDIR") return `/tmp/${UNRESOLVED}${name}`;
  if (name === "PWD" && dirs.length === 1) return dirs[0] as string;
  // These are numbers, and which number makes no difference.
  return /^([?$!#]|RANDOM)$/.test(name) ? "99" : `${UNRESOLVED}${name}`;
}

/** Expands braces. A range of numbers or letters is treated as a glob. */
function alternativesOf(text: string): string[] {
  const match = /\{([^{}]*)\}/.exec(text);
  if (!match) return [text];
  if (text.length > 2000) throw new Unreadable("its braces are too long");
  const [whole, inside = ""] = match;
  const [before, after] = [text.slice(0, match.index), text.slice(match.index + whole.length)];
  const found: string[] = [];
  for (const each of inside.includes(",") ? inside.split(",") : ["*"]) {
    found.push(...alternativesOf(before + each + after));
    if (found.length > MOST_ALTERNATIVES) throw new Unreadable("its braces expand to too many words");
  }
  return found;
}

/** Expands words as a shell would, as far as that can be known. */
export class Expander {
  private readonly scope: Scope;
  private readonly substitute: Substitute;

  constructor(scope: Scope, substitute: Substitute) {
    this.scope = scope;
    this.substitute = substitute;
  }

  /** The arguments that a word becomes. */
  fields(word: Word): string[] {
    const tilde = (text: string) => (word.text[0] === "~" ? this.scope.site.expand(text) : text);
    if (!word.parts) return [tilde(word.value)];
    let texts = [""];
    for (const part of word.parts) {
      const endings = part.type === "BraceExpansion" ? this.braces(part.text, part.parts) : [this.part(part, true)];
      texts = texts.flatMap((text) => endings.map((ending) => text + ending));
      if (texts.length > MOST_ALTERNATIVES) throw new Unreadable("its braces expand to too many words");
      if ((texts[0] as string).length > LONGEST) throw new Unreadable("it expands to too much text");
    }
    const isQuoted = /["']/.test(word.text);
    return texts.flatMap((text) => text.split(BREAK).filter((field) => field !== "" || isQuoted)).map(tilde);
  }

  /** A word where the shell does not split it, as in an assignment. */
  text(word: Word | undefined): string {
    if (!word) return "";
    const text = word.parts ? this.join(word.parts) : word.value;
    return word.text[0] === "~" ? this.scope.site.expand(text) : text;
  }

  join(parts: readonly WordPart[]): string {
    let text = "";
    for (const part of parts) {
      text += this.part(part, false);
      if (text.length > LONGEST) throw new Unreadable("it expands to too much text");
    }
    return text;
  }

  /** Analyses any commands inside an arithmetic expression. */
  arithmetic(expression: ArithmeticExpression | undefined): void {
    if (expression?.type === "ArithmeticCommandExpansion") this.substitute(expression.script);
    else if (expression?.type === "ArithmeticWord") this.join(expression.parts ?? []);
    else for (const inner of Object.values(expression ?? {})) if (typeof inner === "object") this.arithmetic(inner);
  }

  private braces(text: string, parts: readonly WordPart[] | undefined): string[] {
    this.join(parts ?? []);
    return /[$`"'\\]/.test(text) ? [UNRESOLVED] : alternativesOf(text);
  }

  private part(part: WordPart, splits: boolean): string {
    const split = (text: string) => (splits ? text.replace(/\s+/g, BREAK) : text);
    switch (part.type) {
      case "Literal":
      case "SingleQuoted":
      case "AnsiCQuoted":
        return part.value;
      case "DoubleQuoted":
      case "LocaleString":
        return this.join(part.parts);
      case "Glob":
      case "BraceExpansion":
        this.join(part.parts ?? []);
        return part.text;
      case "ExtendedGlob":
        this.join(part.parts ?? []);
        return "*";
      case "SimpleExpansion":
        return split(variableIn(part.text.slice(1), this.scope));
      case "ParameterExpansion": {
        const { parameter, prefix, index, operation } = part;
        this.text(index);
        const given = operation as Partial<Record<"operand" | "pattern" | "replacement" | "offset" | "length", Word>>;
        for (const name of ["operand", "pattern", "replacement", "offset", "length"] as const) this.text(given?.[name]);
        if (prefix === "#") return "99";
        const value = variableIn(parameter, this.scope);
        const isKept =
          !operation || (operation.type === "Default" && !operation.operator.includes("+") && value !== "");
        if (isKept && !prefix && !index) return split(value);
        // `${NAME:+text}` reveals only whether the variable is set, so it does not count as reading a secret.
        return operation?.type === "Default" && operation.operator.includes("+") ? UNRESOLVED : UNRESOLVED + parameter;
      }
      case "CommandExpansion":
        return split(this.substitute(part.script).trimEnd());
      case "ProcessSubstitution":
        this.substitute(part.script);
        return "/dev/fd/63";
      case "ArithmeticExpansion":
        this.arithmetic(part.expression);
        return "99";
    }
  }
}
