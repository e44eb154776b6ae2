/** Parameters with no default and no rest, which `length` therefore counts in full. */
const PLAIN_PARAMETERS = /^[\w$\s]*(\([\w$\s,:{}[\]]*\)|=>)/;

/**
 * False only if `code` cannot reach the argument at this position, from 0. Watching cannot show that, since asking
 * whether there is an argument reads nothing of it.
 */
export function maySee(code: (...inputs: never[]) => unknown, position: number): boolean {
  if (code.length > position) return true;
  const source = Function.prototype.toString.call(code);
  return !PLAIN_PARAMETERS.test(source) || /\barguments\b|\[native code\]/.test(source);
}
