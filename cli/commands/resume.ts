import type { Command } from "commander";
import { describeScope } from "../../core/controls/halts.ts";
import { type HaltOptions, withScopeOptions } from "../controls/options.ts";
import { describeHalt } from "../controls/status-text.ts";
import { helpFooter } from "../help.ts";
import { printResult } from "../terminal.ts";
import { workerClient } from "../worker-options.ts";

async function resume(options: HaltOptions): Promise<void> {
  const { reason, gate, doer, url } = options;
  const reply = await workerClient(options).resume({ reason, gate, doer });
  const lines = [
    ...(reply.lifted.length === 0 ? [`There was no halt to lift for ${describeScope({ gate, doer })} of ${url}.`] : []),
    ...reply.lifted.map((halt) => `Lifted the halt of ${describeHalt(halt)}`),
    ...(reply.lifted.length > 0 ? ["That takes up to 5 seconds to reach every region."] : []),
    ...reply.halts.map((halt) => `Still halted: ${describeHalt(halt)}`),
    ...(reply.halts.length > 0
      ? ["To lift one of these halts, run resume with the same --gate and --doer as that halt."]
      : []),
  ];
  printResult(options, reply, lines.join("\n"));
}

export function register(program: Command): void {
  withScopeOptions(program.command("resume"))
    .description("lift the halt that was set with the same --gate and --doer")
    .addHelpText("after", helpFooter(['resume --gate refunds --reason "fixed the duplicates"']))
    .action(resume);
}
