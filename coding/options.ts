/** A command's arguments, read as most programs do: `-abc` is three options, and `--` ends them. */
export class Options {
  readonly operands: string[] = [];
  private readonly given: [name: string, value: string | undefined][] = [];

  /** `valued` lists the options that take a value. With `untilOperand`, the first operand ends the options. */
  constructor(args: readonly string[], valued = "", untilOperand = false) {
    const takesValue = (name: string) => ` ${valued} `.includes(` ${name} `);
    for (let at = 0; at < args.length; at++) {
      const arg = args[at] as string;
      const isOperand = arg[0] !== "-" || arg === "-";
      if (arg === "--" || (isOperand && untilOperand)) {
        this.operands = this.operands.concat(args.slice(isOperand ? at : at + 1));
        break;
      }
      if (isOperand) this.operands.push(arg);
      else if (takesValue(arg)) this.given.push([arg, args[++at]]);
      else if (arg[1] === "-") {
        const end = arg.indexOf("=");
        this.given.push(end < 0 ? [arg, undefined] : [arg.slice(0, end), arg.slice(end + 1)]);
      } else {
        for (let letter = 1; letter < Math.min(arg.length, 32); letter++) {
          const name = `-${arg[letter]}`;
          const isLast = takesValue(name);
          this.given.push([name, isLast ? arg.slice(letter + 1) || args[++at] : undefined]);
          if (isLast) break;
        }
      }
    }
  }

  private named(names: string) {
    const list = ` ${names} `;
    // A long option may be abbreviated.
    return this.given.filter(([name]) => list.includes(name.length > 4 && name[1] === "-" ? ` ${name}` : ` ${name} `));
  }

  /** Whether any of these options, which are separated by spaces, is given. */
  has(names: string): boolean {
    return this.named(names).length > 0;
  }

  /** Whether no option but these is given. */
  hasOnly(names: string): boolean {
    return this.named(names).length === this.given.length;
  }

  values(names: string): string[] {
    return this.named(names).flatMap(([, value]) => value ?? []);
  }
}
