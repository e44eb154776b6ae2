#!/usr/bin/env node
if (process.argv[2] === "hook" && !["install", "doctor", "--help", "-h"].includes(process.argv[3] ?? "")) {
  // It starts before each of an agent's tool calls, so it has an entry of its own, which the build bundles.
  await import("../hosts/hook/main.ts");
} else {
  const [{ runCommand }, { quitOnClosedPipe }] = await Promise.all([import("./run.ts"), import("./terminal.ts")]);
  quitOnClosedPipe();
  await runCommand(process.argv.slice(2));
}
