import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { type Answer, failure, leave, printAnswer } from "../../hosts/hook/answer.ts";
import { APPROVERS, type Approver } from "../../hosts/hook/attended.ts";
import { decide } from "../../hosts/hook/decide.ts";
import { readInput } from "../../hosts/hook/event.ts";
import { send } from "../../hosts/hook/send.ts";
import { type GatingFlags, readSettings, withGatingOptions } from "../../hosts/settings.ts";

// Claude Code runs the tool if its hook crashes or is late, so every way out of here prints an answer.

type HookFlags = GatingFlags & { approver: Approver };

async function answerInTime(flags: HookFlags): Promise<Answer> {
  const work = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  const interrupted = new Promise<never>((_, reject) => {
    const late = new Error(`no answer within --timeout, which is ${flags.timeout} s`);
    // Claude Code's clock has been running since the process began.
    timer = setTimeout(reject, Math.max(0, 1000 * (flags.timeout - process.uptime())), late);
    process.on("uncaughtException", reject);
  });
  async function answer() {
    const input = await readInput();
    // A hook runs wherever Claude last went with cd, and a file of the same name there may be one that Claude wrote.
    const config = flags.config && resolve(process.env.CLAUDE_PROJECT_DIR ?? "", flags.config);
    return decide(await readSettings({ ...flags, config }, { fetch: send }), flags.approver, input, work.signal);
  }
  try {
    return await Promise.race([answer(), interrupted]);
  } catch (error) {
    return failure(error);
  } finally {
    clearTimeout(timer);
    work.abort();
  }
}

export function register(program: Command): void {
  withGatingOptions(program.command("hook"))
    .description("answer Claude Code's PreToolUse event, read from standard input")
    .addOption(
      new Option(
        "--approver <where>",
        "who answers an ASK: the user at Claude Code's prompt, or an approver's key; auto prompts only if a person is there",
      )
        .choices(APPROVERS)
        .default("auto"),
    )
    .exitOverride((error) => {
      if (error.exitCode !== 0) printAnswer(failure(error));
      throw error;
    })
    .action(async (flags: HookFlags) => {
      printAnswer(await answerInTime(flags));
      leave();
    });
}
