#!/usr/bin/env node
if (process.argv[2] === "hook" && !["install", "uninstall", "doctor", "--help", "-h"].includes(process.argv[3] ?? "")) {
  // The hook starts before each of an agent's tool calls, so it has its own small, bundled entry points.
  // Node's default compile cache is in a folder that other users can write to, so use a private one.
  const cache = process.env.XDG_CACHE_HOME || (process.env.HOME && `${process.env.HOME}/.cache`);
  if (cache) process.getBuiltinModule?.("node:module").enableCompileCache?.(`${cache}/margingate/compiled`);
  await (process.argv.includes("--local") ? import("../hosts/hook/main-local.ts") : import("../hosts/hook/main.ts"));
} else {
  const [{ runCommand }, { quitOnClosedPipe }] = await Promise.all([import("./run.ts"), import("./terminal.ts")]);
  quitOnClosedPipe();
  await runCommand(process.argv.slice(2));
}
