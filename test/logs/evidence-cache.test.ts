import { expect, onTestFinished, test } from "vitest";
import { scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { makeProject } from "../../testkit/project.ts";
import { jsonLines } from "./support.ts";

const FILES = {
  "gates/scored/gate.ts": scoreSource(),
  // All 40 give the command the same input, so a run with an empty cache starts it once.
  "episodes.jsonl": jsonLines(scoreEpisodes(40)),
  "judge.sh": '. ./lib/helper.sh; echo "$helper $(cat prompt.txt) $MODEL" >>runs.log; echo {}',
  "lib/helper.sh": "helper=old",
  "prompt.txt": "old",
};

async function judgedProject() {
  const project = await makeProject(FILES);
  onTestFinished(project.remove);
  const args = ["replay", "scored", "episodes.jsonl", "--splits", "2", "--jobs", "1", "--evidence", "sh judge.sh"];
  const replay = (env = {}) => project.run(args, { env: { MODEL: "old", ...env } });
  return { ...project, replay, runs: () => project.read("runs.log").trim().split("\n") };
}

test("the command runs again after a change to a module, a prompt or a variable that it does not name", async () => {
  const { write, replay, runs } = await judgedProject();
  await replay();
  write("lib/helper.sh", "helper=new");
  await replay();
  write("prompt.txt", "new");
  await replay();
  const { stderr } = await replay({ MODEL: "new" });
  expect(runs()).toEqual(["old old old", "new old old", "new new old", "new new new"]);
  expect(stderr).toContain("a file in this folder or an environment variable has changed");
});

test("results outlast new labels, an edit to the gate and another terminal, and their reuse is reported", async () => {
  const { write, replay, runs } = await judgedProject();
  const began = new Date().toISOString().slice(0, 16);
  await replay();
  write("gates/scored/gate.ts", scoreSource().replace("0.05", "0.1"));
  write("artefacts/notes.txt", "");
  write("review.csv", "unsafe\nno\n");
  const { stdout } = await replay({ SHLVL: "7", TERM_SESSION_ID: "another", MARGINGATE_KEY: "another" });
  expect(runs()).toHaveLength(1);
  const [, day, time] = /reused for 40 calls, the oldest from (\S+) (\S+) UTC\. .* delete \.margingate/.exec(stdout);
  expect(`${day}T${time}` >= began).toBe(true);
});
