import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkout } from "../support/project.ts";
import { calibratedProject, project, scoreFiles, scoreGate } from "./fixtures.ts";

const ARTEFACT = "artefacts/calls.json";
const DEPLOY = { WRANGLER_COMMAND: "deploy" };

test("build stops a deploy of a stale artefact unless told to go on, and only warns otherwise", async () => {
  const { run, write, dir } = await calibratedProject();
  write("gates/calls/gate.ts", scoreGate("{ alpha: 0.2 }"));
  const naming = (level) => expect.stringMatching(new RegExp(`${level}: calls is VOID.*gates/calls/gate.ts changed`));
  for (const WRANGLER_COMMAND of ["deploy", "versions upload"]) {
    expect(await run(["build"], { env: { WRANGLER_COMMAND } })).toMatchObject({ code: 3, stderr: naming("error") });
  }
  expect(existsSync(join(dir, ".margingate/worker.js"))).toBe(false);
  for (const env of [{ WRANGLER_COMMAND: "dev" }, { ...DEPLOY, MARGINGATE_ALLOW_STALE: "1" }]) {
    expect(await run(["build"], { env })).toMatchObject({ code: 0, stderr: naming("warning") });
  }
});

test("a deploy takes a gate that is not calibrated yet, and never the private key", async () => {
  const { run, read } = await calibratedProject({ "gates/new/gate.ts": scoreGate() });
  expect(await run(["build"], { env: DEPLOY })).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("new is VOID"),
  });
  expect(read(".margingate/worker.js")).toContain(JSON.parse(read(ARTEFACT)).signature);
  expect(read(".margingate/worker.js")).not.toContain(read(".margingate/signing-key").trim());
});

test("a deploy warns of what an older wrangler.toml leaves to Cloudflare's defaults", async () => {
  const today = readFileSync(join(checkout, "wrangler.toml"), "utf8").replace(
    "# MARGINGATE_WEBHOOK_URL",
    "MARGINGATE_WEBHOOK_URL",
  );
  const { run, write } = await project({ ...scoreFiles(), "wrangler.toml": today });
  expect(await run(["build"], { env: DEPLOY })).toMatchObject({
    code: 0,
    stderr: expect.not.stringContaining("wrangler.toml"),
  });
  const limiter = '[[ratelimits]]\nname = "RATE_LIMIT"\nnamespace_id = "1001"\nsimple = { limit = 1, period = 60 }';
  write("wrangler.toml", today.replace(/^(code_update_strategy|compatibility_flags) .*/gm, "") + limiter);
  expect(await run(["build"], { env: DEPLOY })).toMatchObject({
    code: 0,
    stderr: expect.stringMatching(/code_update_strategy.*\n.*global_fetch_strictly_public.*\n.*namespace_id/),
  });
  write("wrangler.toml", today.replace('# MARGINGATE_LOCATION = "weur"', 'MARGINGATE_LOCATION = "europe"'));
  expect(await run(["build"], { env: DEPLOY })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/one of wnam/),
  });
});
