import { Option } from "commander";
import { toJson } from "../core/json.ts";

export const EXIT = { fine: 0, error: 1, usage: 2, void: 3 } as const;

export const CLEAR_LINE = "\r\x1b[K";

export const jsonOption = () => new Option("--json", "print the result as JSON");

export interface JsonOption {
  json?: boolean;
}

/** Escapes control characters, because names and messages from users' files could contain terminal commands. */
export function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n]/gu, (control) => `\\x${control.charCodeAt(0).toString(16).padStart(2, "0")}`);
}

/** Progress and advice, on standard error. */
export function note(text: string): void {
  // A progress bar may be on the line.
  process.stderr.write(`${process.stderr.isTTY ? CLEAR_LINE : ""}${printable(text)}\n`);
}

export function warn(text: string): void {
  note(`warning: ${text}`);
}

/** A command's result, on standard output. */
export function printResult({ json }: JsonOption, data: unknown, text: string): void {
  process.stdout.write(`${json ? toJson(data, 2) : printable(text)}\n`);
}

/** A reader such as `head` may stop listening early. */
export function quitOnClosedPipe(): void {
  process.stdout.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") throw error;
    process.exit();
  });
}
