import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];
const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((dir) => NAMES.map((name) => join(dir, name)));

/** The system's browser, or the one named by CHROMIUM. */
export const chromiumPath = (process.env.CHROMIUM ? [process.env.CHROMIUM] : onPath).find(existsSync);

/** Vitest's global set-up. */
export function setup() {
  if (chromiumPath) return undefined;
  const missing = "No Chromium was found: install it, or set CHROMIUM to its path.";
  if (process.env.MARGINGATE_NEEDS_BROWSER) throw new Error(missing);
  return () => console.warn(`The tests in test/browser were skipped. ${missing}`);
}
