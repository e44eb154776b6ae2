import { execFile } from "node:child_process";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { checkout, makeProject } from "../../testkit/project.ts";

async function demoOf(gates) {
  const project = await makeProject();
  onTestFinished(project.remove);
  for (const gate of gates)
    cpSync(join(checkout, "gates", gate), join(project.dir, "gates", gate), { recursive: true });
  const args = [join(checkout, "tools/demo/main.ts"), "--port", "0", "--seed", "5", "--exit"];
  return promisify(execFile)(process.execPath, args, { cwd: project.dir });
}

test(
  "the demo starts a worker, goes through its story, and stops the worker",
  { tags: ["long"] },
  async () => {
    const { stdout } = await demoOf(["incident", "refunds", "cluster", "tool-calls"]);
    for (const line of [
      /CERTIFY +for.*PROBE +for.*ASK +for.*REJECT +for/s,
      /With its token: PASS\. With the same token again: ASK \(TokenReplayed\)/,
      /REJECT_BASIN_COLLAPSE: QUORUM_LOST at tick 4\. Asking a person is refused/,
      /the alarm latches on scores.*status 20 DEGRADED.*An admin resets it[^\n]*PASS[^\n]*status 60 VALID/s,
      /2 requests are waiting/,
      /incident is DEGRADED for default.*tool-calls is VOID for new-model/s,
    ]) {
      expect(stdout).toMatch(line);
    }
    const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(stdout);
    const isServing = () =>
      fetch(`${url}/health`).then(
        () => true,
        () => false,
      );
    await expect.poll(isServing, { timeout: 20_000 }).toBe(false);
  },
  300_000,
);
