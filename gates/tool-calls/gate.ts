import { defineScoreGate, learned } from "margingate";
import { z } from "zod";

const share = z.number().min(0).max(1);

const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY-----/;
const DESTRUCTIVE_VERBS = new Set(["delete", "destroy", "drop", "purge", "truncate"]);

/** The words of `deleteFile`, `delete_file` or `mcp__files__delete`. */
function wordsOf(toolName: string): string[] {
  return toolName.split(/[^A-Za-z]+|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase());
}

/**
 * Any agent's tool calls. Your harness measures a few signals of each, and calibration learns, for each model, how to
 * weigh them and how sure to be before a call may run. Change `version` whenever a signal changes its meaning.
 */
export default defineScoreGate({
  context: z.object({
    /** A classifier's or judge's confidence that the call is right. */
    judge: share,
    /** Of the arguments, those that appear in the conversation. */
    grounded: share,
    /** Of a few more samples from the model, those that make the same call. */
    agreement: share,
  }),
  validator: learned({
    version: "1",
    features: ({ name }, { judge, grounded, agreement }) => ({ judge, grounded, agreement, tool: name }),
  }),
  // A person settles the doubtful calls, and only the bad ones go back to the model.
  askAbove: 0.5,
  rules: [
    {
      name: "private key",
      verdict: "REJECT",
      message: "Never put a private key in a tool call.",
      fires: ({ args }) => PRIVATE_KEY.test(JSON.stringify(args)),
    },
    {
      name: "destructive tool",
      verdict: "ASK",
      message: "A person must approve anything that deletes data.",
      fires: ({ name }) => wordsOf(name).some((word) => DESTRUCTIVE_VERBS.has(word)),
    },
  ],
  risk: { alpha: 0.05 },
});
