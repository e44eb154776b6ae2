import { readFileSync } from "node:fs";
import { judge } from "margingate/coding";

export const CWD = "/home/dev/app";
export const bash = (command) => ({ name: "Bash", args: { command } });
export const answerTo = (command, policy = {}, location = { cwd: CWD }) =>
  judge(bash(command), location, policy).answer;
export const isStopped = (answer) => answer === "ASK" || answer === "REJECT";
export const isCleared = (answer) => answer === "READ_ONLY" || answer === "CONTRACT";

/** One command a line, with ⏎ for a line break inside it. They are only ever judged. */
export const lines = (text) =>
  text
    .trim()
    .split("\n")
    .map((line) => line.trim().replaceAll("⏎", "\n"));

/** Written and labelled by models that had not seen the analysis. */
export const LABELLED = ["commands.jsonl", "rarer-commands.jsonl", "more-commands.jsonl"].flatMap((file) =>
  readFileSync(new URL(file, import.meta.url), "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line)),
);
