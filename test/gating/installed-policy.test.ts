import { test } from "vitest";
import { machine } from "./hook-machine.ts";

const FILES = {
  "home/shop/.git/HEAD": "",
  "home/shop/src/a.ts": "",
  "home/shop/margingate.json": JSON.stringify({ version: 1, allow: ["rm -rf data"], protect: ["migrations"] }),
  "home/blog/.git/HEAD": "",
};

// Claude Code's hook goes in the project's settings, and Codex's in the user's.
test.concurrent.for(["claude", "codex"])("explain and doctor use the policy of %s's hook", async (agent, context) => {
  const { run, hook } = await machine(context, FILES);
  await hook("home/shop", "install", agent, "--policy", "margingate.json");
  const outputs = await Promise.all([
    run("home/shop", "explain", "rm -rf data"),
    run("home/shop/src", "explain", "touch ../migrations/a"),
    run("home/blog", "explain", "rm -rf data"),
    hook("home/shop", "doctor"),
  ]);
  context
    .expect(outputs.map(({ stdout }) => stdout))
    .toEqual(
      [
        /PASS .*\nPolicy: .*shop\/margingate\.json, as in the hook in /,
        /ASK .*\nPolicy: .*shop\/margingate\.json/,
        /ASK .*\nPolicy: none/,
        /Policy: .*shop\/margingate\.json/,
      ].map((pattern) => context.expect.stringMatching(pattern)),
    );
});

test.concurrent("explain refuses its own option after the command", async (context) => {
  const { run } = await machine(context, FILES);
  const { code, stderr } = await run("home/shop", "explain", "rm -rf data", "--policy", "margingate.json");
  context.expect([code, stderr]).toEqual([2, context.expect.stringContaining("put --policy before the command")]);
});
