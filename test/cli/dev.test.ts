/** @module-tag long */
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test } from "vitest";
import { checkout } from "../../testkit/project.ts";
import { echoGate, echoService, KEYRING, serving } from "../serve/support.ts";
import { calibratedProject, project, scoreFiles, scoreGate } from "./fixtures.ts";

const PATIENTLY = { timeout: 60_000, interval: 100 };

async function startDev({ start, read }) {
  const dev = start(["dev", "--port", "0", "--json"]);
  onTestFinished(async () => {
    dev.child.kill();
    await dev.finished;
  });
  await expect.poll(() => dev.output.stdout || dev.child.exitCode, PATIENTLY).not.toBeNull();
  expect(dev.output.stdout, dev.output.stderr).not.toBe("");
  const { url, keys } = JSON.parse(dev.output.stdout);
  const tokens = JSON.parse(read(keys));
  const check = (token = tokens.harness) =>
    fetch(`${url}/check`, {
      method: "POST",
      headers: { authorization: `Bearer ${token}`, "content-type": "application/json" },
      body: JSON.stringify({
        gate: "calls",
        candidates: [{ name: "action", score: 0.9 }],
        versions: { validator: "1" },
      }),
    });
  return { ...dev, url, tokens, check, status: async () => (await (await check()).json()).status };
}

test("follows artefacts, gates and keys, outlives a broken edit, and takes workerd with it", async () => {
  const made = await project(scoreFiles());
  const dev = await startDev(made);
  expect(dev.url).toMatch(/^http:\/\/127\.0\.0\.1:\d+$/);
  expect(Object.keys(dev.tokens)).toEqual(["agent", "harness", "reviewer", "admin"]);
  expect(await dev.status()).toBe("VOID");
  expect((await dev.check(dev.tokens.agent)).status).toBe(403);

  await made.run(["calibrate", "calls", "calls.csv"]);
  await expect.poll(dev.status, PATIENTLY).toBe("VALID");
  const token = (await made.run(["key", "add", "mine", "--scope", "check,evidence"])).stdout.trim();
  await expect.poll(async () => (await (await dev.check(token)).json()).decision, PATIENTLY).toBe("PASS");

  made.write("gates/calls/gate.ts", "export default {;");
  await expect.poll(() => dev.output.stderr, PATIENTLY).toContain("gates/calls/gate.ts:1:17");
  expect(await dev.status()).toBe("VALID");
  made.write("gates/calls/gate.ts", scoreGate("{ alpha: 0.2 }"));
  await expect.poll(dev.status, PATIENTLY).toBe("VOID");
  await expect.poll(() => dev.output.stderr, PATIENTLY).toContain("gates/calls/gate.ts changed");

  dev.child.kill();
  await dev.finished;
  await expect(fetch(`${dev.url}/health`)).rejects.toThrow();
});

test("keeps its keys from one run to the next", async () => {
  const made = await calibratedProject();
  const first = await startDev(made);
  first.child.kill("SIGINT");
  await first.finished;
  expect((await (await startDev(made)).check(first.tokens.harness)).status).toBe(200);
});

test("names a port that is in use", async () => {
  const holder = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => holder.close());
  await once(holder, "listening");
  const { port } = holder.address();
  const { code, stderr } = await (await project(scoreFiles())).run(["dev", "--port", String(port)]);
  expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(`port ${port} is in use`) });
});

test("suggests a check that certifies, and ends when the npm that started it is stopped", async () => {
  const { dir, run, write, read } = await project();
  await run(["init", "."]);
  await run(["calibrate", "tank", "gates/tank/episodes.jsonl"]);
  write("margingate.js", `import ${JSON.stringify(pathToFileURL(join(checkout, "dist/cli/main.js")))};`);
  write("package.json", JSON.stringify({ type: "module", scripts: { dev: "node margingate.js dev --port 0" } }));
  const npm = spawn("npm", ["run", "dev"], { cwd: dir, stdio: ["ignore", "pipe", "inherit"] });
  onTestFinished(() => npm.kill());
  let printed = "";
  npm.stdout.on("data", (text) => {
    printed += text;
  });
  await expect.poll(() => printed, PATIENTLY).toContain("request.json");
  const [, url, authorization, file] = /curl -s (\S+) -H "authorization: (.*?)".* -d @(\S+)/.exec(printed);
  const check = () =>
    fetch(url, { method: "POST", headers: { authorization, "content-type": "application/json" }, body: read(file) });
  expect(await (await check()).json()).toMatchObject({ decision: "PASS", reasonCode: "CERTIFIED" });

  npm.kill();
  // The pipe closes only when the server, which holds it too, has gone.
  await once(npm, "close");
  await expect(check()).rejects.toThrow();
});

test("--env takes that environment's variables, secrets and state, and refuses a name that is not there", async () => {
  const echo = await echoService();
  const made = await project({
    "gates/echo/gate.ts": echoGate(echo.url),
    "wrangler.toml": `vars = { TOP = "1" }
      [env.staging]
      vars = { OWN = "1", MARGINGATE_JURISDICTION = "eu", MARGINGATE_WEBHOOK_URL = "${echo.url}" }`,
    ...KEYRING,
    ".dev.vars": "TOP_SECRET=1",
    ".dev.vars.staging": "OWN_SECRET=1",
  });
  const dev = await serving(made, { command: "dev", args: ["--env", "staging"] });
  expect(await echo.envOf(dev)).toMatchObject({ OWN: "1", OWN_SECRET: "1", MARGINGATE_PUBLIC_URL: dev.url });
  expect(Object.keys(echo.env).filter((name) => /TOP|JURISDICTION/.test(name))).toEqual([]);
  expect(dev.output.stderr).toContain("MARGINGATE_JURISDICTION is ignored");
  expect(["state", "state-staging"].map((name) => existsSync(join(made.dir, ".margingate", name)))).toEqual([
    false,
    true,
  ]);
  expect(await made.run(["dev", "--env", "stage"])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("there is no [env.stage]. The environments are: staging."),
  });
});
