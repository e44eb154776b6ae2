import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { checkout } from "../../testkit/project.ts";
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

test("a deploy takes the wrangler.toml that init writes, and refuses a wrong setting", async () => {
  const today = readFileSync(join(checkout, "wrangler.toml"), "utf8").replace(
    /^# (?=MARGINGATE_(WEBHOOK|PUBLIC)_URL)/gm,
    "",
  );
  const { run, write } = await project({ ...scoreFiles(), "wrangler.toml": today });
  expect(await run(["build"], { env: DEPLOY })).toMatchObject({
    code: 0,
    stderr: expect.not.stringContaining("wrangler.toml"),
  });
  write("wrangler.toml", today.replace('# MARGINGATE_LOCATION = "weur"', 'MARGINGATE_LOCATION = "europe"'));
  expect(await run(["build"], { env: DEPLOY })).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/one of wnam/),
  });
});

test("build refuses artefacts that a Worker cannot hold, although each alone would fit", {
  tags: ["long"],
}, async () => {
  const { run, read, write } = await calibratedProject({ "gates/more/gate.ts": scoreGate() });
  write(ARTEFACT, read(ARTEFACT).padEnd(8 * 2 ** 20));
  expect((await run(["build"], { env: DEPLOY })).code).toBe(0);
  write("artefacts/more.json", read(ARTEFACT).slice(0, 7 * 2 ** 20));
  expect(await run(["build"])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/15\.0 MiB.*128 MB.*artefacts\/calls\.json.*fewer doers/),
  });
});

describe("environments", () => {
  const today = readFileSync(join(checkout, "wrangler.toml"), "utf8");
  const bare = `${today}\n[env.bare]\n`;
  const lacking = "[env.bare]: it lacks the Durable Object bindings GATES, LEDGER, SESSIONS, APPROVALS";

  test("wrangler cannot deploy one that lacks its bindings, and can deploy the rest of that file", {
    tags: ["long"],
  }, async () => {
    const command = `'"${process.execPath}" "${join(checkout, "dist/cli/main.js")}" build'`;
    const { dir } = await project({ ...scoreFiles(), "wrangler.toml": bare.replace(/"npx .*"/, command) });
    const wrangler = [join(checkout, "node_modules/wrangler/bin/wrangler.js"), "deploy", "--dry-run"];
    function deploy(...args) {
      const env = { ...process.env, CLOUDFLARE_ENV: args.length > 0 ? "staging" : undefined };
      const { status, stdout, stderr } = spawnSync(process.execPath, [...wrangler, ...args], { cwd: dir, env });
      return [status, `${stdout}${stderr}`];
    }
    expect(deploy("-e", "bare")).toEqual([1, expect.stringContaining(lacking)]);
    expect(deploy()).toEqual([0, expect.not.stringContaining(lacking)]);
  });

  test("the build can be told which, and only warns if it cannot tell", async () => {
    const { run, write } = await project({ ...scoreFiles(), "wrangler.toml": bare });
    const outcomes = await Promise.all([
      run(["build", "--env", "bare"]),
      run(["build"], { env: { ...DEPLOY, CLOUDFLARE_ENV: "bare" } }),
      run(["build"], { env: DEPLOY }),
    ]);
    expect(outcomes).toMatchObject([1, 1, 0].map((code) => ({ code, stderr: expect.stringContaining(lacking) })));
    write("wrangler.jsonc", "{}");
    expect((await run(["build", "--env", "bare"])).code).toBe(0);
  });

  test("each is judged by its own variables, and none by .dev.vars", async () => {
    const withVars = (top, staging) =>
      today.replace("[vars]", `[vars]\n${top}`).replace("[env.staging.vars]", `[env.staging.vars]\n${staging}`);
    const { run } = await project({
      ...scoreFiles(),
      "wrangler.toml": withVars('MARGINGATE_WEBHOOK_URL = "https://example.com"', 'MARGINGATE_OIDC = "{"'),
      ".dev.vars": "MARGINGATE_LOCATION=here\nMARGINGATE_PUBLIC_URL=http://localhost",
    });
    expect(await Promise.all(["", "staging"].map((name) => run(["build", "--env", name])))).toMatchObject([
      { code: 0, stderr: expect.stringContaining("Set MARGINGATE_PUBLIC_URL") },
      { code: 1, stderr: expect.stringContaining("[env.staging]: MARGINGATE_OIDC: expected JSON") },
    ]);
  });

  test("every setting that is commented out is sound", async () => {
    const uncommented = today.replace(/^# (?=\[\[|\w+ = )/gm, "");
    const { run } = await project({ ...scoreFiles(), "wrangler.toml": uncommented });
    const clean = { code: 0, stderr: expect.stringMatching(/^warning: calls is VOID.*\n$/) };
    expect(await Promise.all(["", "staging"].map((name) => run(["build", "--env", name])))).toMatchObject([
      clean,
      clean,
    ]);
  });
});
