import type { Command } from "commander";
import type { Approval } from "../../core/api/replies.ts";
import { describeApproval } from "../approval-text.ts";
import { helpFooter } from "../help.ts";
import { type JsonOption, jsonOption, printResult } from "../terminal.ts";
import { type WorkerOptions, withWorkerOptions, workerClient } from "../worker-options.ts";

const DESCRIPTIONS = {
  approve: "approve a request, so that its call may run once",
  deny: "deny a request, so that the gate refuses its action",
};

const HELP = `Read the request with "margingate approvals" first, which also gives its id.
The key needs the scope "approve". No key can approve its own request.`;

/** The command `approve` or `deny`. */
export const answerCommand = (verb: keyof typeof DESCRIPTIONS) => ({
  register(program: Command): void {
    withWorkerOptions(program.command(`${verb} <id>`))
      .description(DESCRIPTIONS[verb])
      .option("--note <text>", "why; it is recorded with the key's name, and the agent may see it")
      .addOption(jsonOption())
      .addHelpText("after", helpFooter([`${verb} ID --note "I checked the order."`], HELP))
      .action(async (id: string, options: { note?: string } & WorkerOptions & JsonOption) => {
        const path = `/approvals/${encodeURIComponent(id)}/${verb}`;
        const answered = await workerClient(options).request<Approval>("POST", path, { note: options.note });
        printResult(options, answered, describeApproval(answered));
      });
  },
});
