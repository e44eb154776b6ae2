/** The end of a command's `--help`: optional reference text, then example commands. */
export function helpFooter(examples: string[], reference?: string): string {
  const heading = examples.length > 1 ? "Examples:" : "Example:";
  const commands = examples.map((example) => `  npx margingate ${example}`);
  return ["", ...(reference ? [reference, ""] : []), heading, ...commands].join("\n");
}
