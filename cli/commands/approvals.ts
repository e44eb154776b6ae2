import { type Command, Option } from "commander";
import { APPROVAL_STATES } from "../../core/api/replies/check.ts";
import type { Approval } from "../../core/api/replies.ts";
import type { ApprovalQuery } from "../../core/api/requests.ts";
import { describeApproval } from "../approval-text.ts";
import { helpFooter } from "../help.ts";
import { type JsonOption, jsonOption, printResult } from "../terminal.ts";
import { type WorkerOptions, withWorkerOptions, workerClient } from "../worker-options.ts";

async function list(
  gate: string | undefined,
  options: Pick<ApprovalQuery, "state"> & WorkerOptions & JsonOption,
): Promise<void> {
  const approvals: Approval[] = [];
  const texts: string[] = [];
  for await (const approval of workerClient(options).approvals({ gate, state: options.state })) {
    if (options.json) approvals.push(approval);
    else texts.push(describeApproval(approval));
  }
  printResult(options, { approvals }, texts.join("\n\n") || "There are no matching requests for approval.");
}

export function register(program: Command): void {
  const states = [...APPROVAL_STATES, "closed", "all"];
  withWorkerOptions(program.command("approvals [gate]"))
    .description("list a running worker's requests for approval")
    .addOption(new Option("--state <state>", "list only the requests in this state").choices(states).default("pending"))
    .addOption(jsonOption())
    .addHelpText(
      "after",
      helpFooter(
        ["approvals refunds --state denied"],
        'To answer a request, run "margingate approve ID" or "margingate deny ID".',
      ),
    )
    .action(list);
}
