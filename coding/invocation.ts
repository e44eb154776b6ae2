import { type EffectKind, isResolved, moreSevere, type Severity, UNRESOLVED } from "./effects.ts";
import { asGlob, resolvePath } from "./files/paths.ts";
import { ofDeleting, ofMoving, ofReading, ofWriting, type Writing } from "./files/severity.ts";
import { Site } from "./files/site.ts";
import { Options } from "./options.ts";

/** What a command inherits. */
export interface Scope {
  site: Site;
  /** Every folder that could be the working folder. */
  dirs: readonly string[];
  variables: ReadonlyMap<string, string>;
  /** Undefined if nothing is piped in. */
  stdin?: string;
  /** Whether the command's output is piped to another command. */
  isPiped?: boolean;
}

export const scopeOn = (site: Site): Scope => ({ site, dirs: [site.cwd], variables: new Map() });

/** The analysis that an invocation belongs to. `run` and `script` return the command's output. */
export interface Analysis {
  /** The text that the command has written so far, by path, in case the command then runs one of those files. */
  readonly written: Map<string, string>;
  add(kind: EffectKind, target: string, severity: Severity): void;
  run(words: readonly string[], scope: Scope): string;
  script(text: string, scope: Scope): string;
}

/** What a program prints, if that is known. */
// biome-ignore lint/suspicious/noConfusingVoidType: most programs' output is unknown, so they just return nothing.
export type Printed = string | void;

/** Works out the effects of one program. */
export type Program = (call: Invocation) => Printed;

/** A table of programs. Each key lists program names, separated by spaces. */
export type Programs = Record<string, Program>;

/** One program with its arguments. Its methods record the program's effects. */
export class Invocation {
  readonly name: string;
  readonly args: readonly string[];
  readonly scope: Scope;
  private readonly analysis: Analysis;

  constructor(analysis: Analysis, name: string, args: readonly string[], scope: Scope) {
    this.analysis = analysis;
    this.name = name;
    this.args = args;
    this.scope = scope;
  }

  options(valued?: string, untilOperand?: boolean): Options {
    return new Options(this.args, valued, untilOperand);
  }

  /** Records an effect of the command as a whole. */
  does(kind: EffectKind, severity: Severity): void {
    this.analysis.add(kind, [this.name, ...this.args.slice(0, 12)].join(" "), severity);
  }

  unknown(): void {
    this.does("run", "unknown");
  }

  /** Resolves `given` against each possible working folder. */
  resolve(given: string): string[] {
    return [...new Set(this.scope.dirs.map((dir) => resolvePath(dir, this.scope.site.expand(given))))];
  }

  /** Records an effect on a path, with the severity that `severityOf` returns. */
  touch(kind: EffectKind, given: string, severityOf: (site: Site, glob: string) => Severity): void {
    const { site } = this.scope;
    const paths = this.resolve(given);
    for (const path of paths) {
      let severity = severityOf(site, path.startsWith(UNRESOLVED) ? path : asGlob(path));
      if (!isResolved(path)) severity = moreSevere(severity, "unknown");
      // Reject only when the path is certain. Otherwise ask a person.
      if (severity === "catastrophe" && (paths.length > 1 || !isResolved(path))) severity = "loss";
      const own = site.ownPart(path);
      if (kind === "read" || severity !== "none")
        this.analysis.add(kind, own === path ? path : own.slice(1) || ".", severity);
    }
  }

  /** Records a read. Returns the file's text if the same command wrote it. */
  read(path: string, isDeep = false): string {
    this.touch("read", path, (site, glob) => ofReading(site, glob, isDeep));
    return path === "/dev/null" ? "" : (this.textOf(path) ?? UNRESOLVED);
  }

  textOf(path: string): string | undefined {
    const { written } = this.analysis;
    return written.size > 0 ? written.get(this.resolve(path)[0] as string) : undefined;
  }

  write(path: string, how: Writing = "replace", text = UNRESOLVED): void {
    if (how === "replace" && text.trim() === "") this.wipe(path);
    else this.touch("write", path, (site, glob) => ofWriting(site, glob, how));
    const whole = how === "append" ? `${this.textOf(path) ?? ""}${text}` : text;
    if (whole !== UNRESOLVED) for (const each of this.resolve(path)) this.analysis.written.set(each, whole);
  }

  delete(path: string, isDeep = false): void {
    this.touch("delete", path, (site, glob) => ofDeleting(site, glob, isDeep));
  }

  /** Records that a file is emptied or shredded. That is never routine tidying, so it counts like deleting a folder. */
  wipe(path: string): void {
    this.touch("delete", path, (site, glob) => {
      if (site.placeOf(glob) === "stream") return "none";
      return ofDeleting(site, /(\.log|__init__\.py|\.gitkeep)$/.test(glob) ? glob : `${glob}/contents`, true);
    });
  }

  move(path: string): void {
    this.touch("change", path, ofMoving);
  }

  /** Runs another program. */
  run(words: readonly string[], changes?: Partial<Scope>): string {
    return words.length > 0 ? this.analysis.run(words, { ...this.scope, ...changes }) : "";
  }

  /** Runs text in a shell. */
  script(text: string, changes?: Partial<Scope>): string {
    return this.analysis.script(text, { ...this.scope, ...changes });
  }

  /** The same arguments for a program of another name. */
  as(name: string): Invocation {
    return new Invocation(this.analysis, name, this.args, this.scope);
  }

  /** The same program with other arguments, or in another scope. */
  with(args: readonly string[], changes?: Partial<Scope>): Invocation {
    return new Invocation(this.analysis, this.name, args, { ...this.scope, ...changes });
  }

  /** The scope of a program that is told to start in `dir`. */
  inFolder(dir: string | undefined): Partial<Scope> {
    return dir === undefined ? {} : { dirs: this.resolve(dir) };
  }

  /** The scope of a program on another machine, or in a container. */
  get elsewhere(): Scope {
    return scopeOn(new Site());
  }
}
