import { expect, onTestFinished, test } from "vitest";
import { scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { makeProject } from "../../testkit/project.ts";
import { jsonLines } from "./support.ts";

test("cached evidence outlasts a report that is written into the project", async () => {
  const project = await makeProject({
    "gates/scored/gate.ts": scoreSource(),
    "episodes.jsonl": jsonLines(scoreEpisodes(40)),
  });
  onTestFinished(project.remove);
  const replay = () => project.run(["replay", "scored", "episodes.jsonl", "--splits", "2", "--evidence", "echo {}"]);
  await replay();
  project.write("scored-report.html", "<p>");
  expect((await replay()).stdout).toContain("reused for 40 calls");
});
