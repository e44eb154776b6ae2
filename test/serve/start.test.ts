import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { devKeys, keyringOf } from "../../cli/project/keyring.ts";
import { bindableAddress } from "../../cli/serve/address.ts";
import { readServeSettings } from "../../cli/serve/settings.ts";
import { checkout } from "../../testkit/project.ts";
import { calibratedProject, project, scoreGate } from "../cli/fixtures.ts";
import { echoGate, echoService, KEYRING, KEYS, serving } from "./support.ts";

const CHECK = { gate: "calls", candidates: [{ name: "action", score: 0.9 }], versions: { validator: "1" } };
const OIDC = JSON.stringify({ issuer: "i", audience: "a", jwksUrl: "http://127.0.0.1/keys", claim: "c", scopes: {} });

test("serves what was there at its start, to the keyring's keys alone, and refuses a stale artefact", async () => {
  const made = await calibratedProject(KEYRING);
  const { tokens } = await devKeys(made.dir);
  const server = await serving(made, { env: { MARGINGATE_RATE_LIMIT: "5" } });
  expect(JSON.parse(server.output.stdout)).toEqual({
    url: expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/),
    gates: ["calls"],
    state: join(made.dir, ".margingate/serve-state"),
  });
  for (const token of Object.values(tokens)) expect((await server.call(token, "GET /me")).status).toBe(401);
  await server.call("admin", "GET /me", undefined, { "margingate-drain": "guess" });

  made.write("gates/calls/gate.ts", scoreGate("{ alpha: 0.2 }"));
  const [built, refused] = await Promise.all([made.run(["build"]), made.run(["serve", "--port", "0"])]);
  expect(built.code).toBe(0);
  expect(refused).toMatchObject({ code: 3, stderr: expect.stringMatching(/gate.ts changed\n.*To serve anyway/) });
  expect(await server.check(CHECK)).toMatchObject({ decision: "PASS", status: "VALID" });

  const burst = await Promise.all(Array.from({ length: 20 }, () => server.call("agent", "GET /me")));
  expect(burst.map(({ status }) => status).sort()).toEqual([...Array(5).fill(200), ...Array(15).fill(429)]);
  await server.ok("admin", "POST /admin/halt", { reason: "a test" });
  const { code, stderr } = await server.stop();
  const [line, ...rest] = stderr.split("\n");
  expect([code, JSON.parse(line), rest]).toMatchObject([0, { level: "warn", event: "agents.halt" }, ["Stopping.", ""]]);

  const stale = await serving(made, { env: { MARGINGATE_ALLOW_STALE: "1" } });
  expect((await stale.check(CHECK)).status).toBe("VOID");
});

test("gives the worker its environment as text, keeps credentials from it, and reaches https by a private CA", async () => {
  const made = await project();
  const subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"];
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.pem";
  execFileSync("openssl", [...request.split(" "), ...subject], { cwd: made.dir, stdio: "ignore" });
  const echo = await echoService({ key: made.read("key.pem"), cert: made.read("ca.pem") });
  const many = Array.from({ length: 1500 }, (_, index) => ({
    name: `k${index}`,
    scopes: ["check"],
    token: `t${index}`,
  }));
  const vars = '[vars]\nFROM_FILE = { "a\\"" = [1] }\nBOTH = "file"';
  made.write("wrangler.toml", readFileSync(join(checkout, "wrangler.toml"), "utf8").replace("[vars]", vars));
  made.write("gates/echo/gate.ts", echoGate(echo.url));
  made.write("keys.json", JSON.stringify(await keyringOf([...many, ...KEYS])));
  made.write(".dev.vars", "DEV_ONLY=hidden-dev");
  mkdirSync(join(made.dir, "tmp"));

  const odd = 'a"), (b \\x41 é🙂\n#';
  const passed = { BOTH: "environment", [odd]: odd, API_TOKEN: "secret-token", WORKERD_SHUTDOWN_DELAY_MS: "never" };
  const withheld = [
    "MARGINGATE_KEY",
    "MARGINGATE_SIGNING_KEY",
    "MARGINGATE_HEADERS",
    "MARGINGATE_KEYS",
    "LEDGER",
    "npm_x",
  ];
  const env = { ...passed, ...Object.fromEntries(withheld.map((name) => [name, "hidden-value"])) };
  const state = join(odd, "long".repeat(40));
  const [server, untrusting] = await Promise.all([
    serving(made, {
      args: ["--keyring", "keys.json", "--state", state],
      env: { ...env, NODE_EXTRA_CA_CERTS: "ca.pem", TMPDIR: join(made.dir, "tmp") },
    }),
    serving(made, { args: ["--keyring", "keys.json"] }),
  ]);
  expect(await echo.envOf(server)).toMatchObject({ ...passed, FROM_FILE: { 'a"': [1] } });
  expect(JSON.stringify(echo.env)).not.toMatch(/hidden-(value|dev)/);
  expect((await server.ok("t1499", "GET /me")).name).toBe("k1499");
  expect(existsSync(join(made.dir, state, "do/margingate-LedgerShard"))).toBe(true);
  expect(readdirSync(join(made.dir, "tmp"))).toEqual([]);
  expect(await echo.envOf(untrusting)).toBeUndefined();
});

test.for([
  [{}, {}, /keyring.json does not exist. Add a key/],
  [{ ".margingate/keyring.json": '{"version": 1, "keys": []}' }, {}, /contains no key/],
  [{ ".margingate/keyring.json": "" }, {}, /keyring.json is not JSON/],
  [KEYRING, { MARGINGATE_OIDC: "{}" }, /^MARGINGATE_OIDC: issuer/],
  [KEYRING, { MARGINGATE_JURISDICTION: "eu" }, /works only on Cloudflare/],
  [{ ...KEYRING, "wrangler.toml": 'vars.MARGINGATE_JURISDICTION = "eu"' }, {}, /works only on Cloudflare/],
  [KEYRING, { MARGINGATE_RATE_LIMIT: "-1" }, /MARGINGATE_RATE_LIMIT must be a whole number/],
  [KEYRING, { NODE_EXTRA_CA_CERTS: join(checkout, "package.json") }, /contains no certificate/],
])("bad settings %# are refused", async ([files, env, message]) => {
  onTestFinished(() => vi.unstubAllEnvs());
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  await expect(readServeSettings((await project(files)).dir, undefined)).rejects.toThrow(message);
});

test("people alone need no keyring, unless one is named; the rate limit can come from wrangler.toml", async () => {
  onTestFinished(() => vi.unstubAllEnvs());
  vi.stubEnv("MARGINGATE_OIDC", OIDC);
  const { dir } = await project({
    "wrangler.toml": 'ratelimits = [{name = "RATE_LIMIT", simple = {limit = 7, period = 10}}]',
  });
  expect(await readServeSettings(dir, undefined)).toMatchObject({
    rateLimit: 42,
    variables: { MARGINGATE_OIDC: OIDC },
  });
  await expect(readServeSettings(dir, join(dir, "misspelt.json"))).rejects.toThrow("misspelt.json does not exist");
});

test("names a port in use, an empty host, and what workerd refuses", async () => {
  const holder = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => holder.close());
  await once(holder, "listening");
  const { port } = holder.address();
  await expect(bindableAddress("127.0.0.1", port)).rejects.toThrow(`port ${port} is in use`);
  await expect(bindableAddress("", 0)).rejects.toThrow("--host is empty");
  const flags = 'compatibility_flags = ["no_such_flag"]';
  const made = await project({ ...KEYRING, "gates/calls/gate.ts": scoreGate(), "wrangler.toml": flags });
  await expect(serving(made)).rejects.toThrow(/exit 1:.*workerd did not start.*no_such_flag/s);
});

test("says how to install workerd if it is missing", async () => {
  const { dir } = await project();
  const copy = join(dir, "copy");
  for (const path of ["package.json", "dist", "loaders"])
    cpSync(join(checkout, path), join(copy, path), { recursive: true });
  mkdirSync(join(copy, "node_modules"));
  for (const name of readdirSync(join(checkout, "node_modules"))) {
    if (!/^(workerd|miniflare)$/.test(name))
      symlinkSync(join(checkout, "node_modules", name), join(copy, "node_modules", name));
  }
  const run = () =>
    execFileSync(process.execPath, ["copy/dist/cli/main.js", "serve"], { cwd: dir, env: {}, stdio: "pipe" });
  expect(run).toThrow('serve needs the package workerd: run "npm install');
});
