/** Matches a parameter list without defaults or rest parameters. Only then does `length` count every parameter. */
const PLAIN_PARAMETERS = /^[\w$\s]*(\([\w$\s,:{}[\]]*\)|=>)/;

/**
 * False only if `code` cannot access the argument at this zero-based position. Tracking reads cannot show this, because
 * code can test whether an argument exists without reading any of its fields.
 */
export function maySee(code: (...inputs: never[]) => unknown, position: number): boolean {
  if (code.length > position) return true;
  const source = Function.prototype.toString.call(code);
  return !PLAIN_PARAMETERS.test(source) || /\barguments\b|\[native code\]/.test(source);
}
