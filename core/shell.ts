/** One word of a command that somebody may paste into a shell. */
export function shellWord(text: string): string {
  return /^\w[\w.:@/-]*$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
