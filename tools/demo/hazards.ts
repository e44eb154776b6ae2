import { GateError } from "../../client/index.ts";
import { scenarios } from "../../gates/cluster/scenarios.ts";
import { assertExpected, type Stage, say, title } from "./stage.ts";

export async function hazards({ harness }: Stage): Promise<void> {
  title("Hazards: two agents share a database cluster");
  for (const { story, session, request, expected } of scenarios) {
    // A move that passed in an earlier run would still be in flight.
    await harness.deleteSession("cluster", request.session).catch((error) => {
      if (error.code !== "UnknownSession") throw error;
    });
    await harness.putSession("cluster", request.session, session);
    const { id, decision, evaluation } = await harness.check({ ...request, gate: "cluster" });
    assertExpected(decision === expected.decision, `${expected.decision} in ${request.session}, and got ${decision}`);
    say(story);
    const loss = evaluation.hazardGate?.lossEvent;
    const answer = `  ${decision}${loss ? `: ${loss.kind} at tick ${loss.tick}` : ""}.`;
    if (decision === "PASS") {
      say(answer);
      continue;
    }
    const appeal = await harness.openApproval({ decisionId: id }).then(
      ({ state }) => `A person is asked, and the request is ${state}.`,
      (error) => {
        if (!(error instanceof GateError) || error.code !== "DecisionNotOverrideable") throw error;
        return `Asking a person is refused: ${error.code}.`;
      },
    );
    say(`${answer} ${appeal}`);
  }
}
