const POLL_MS = 200;
/** Read at once, since npm may be stopped while the command starts. */
const parent = process.ppid;

/** Polls for a change of parent: stopping npm or npx kills the shell in between, which forwards no signal. */
export function whenNpmEnds(stop: () => void): void {
  const script = process.env.npm_lifecycle_script ?? "";
  const putInBackground = script.replaceAll("&&", "").includes("&");
  if (!/margingate|start\.ts/.test(script) || putInBackground) return;
  setInterval(() => process.ppid !== parent && stop(), POLL_MS).unref();
}
