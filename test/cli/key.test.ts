import { execFile } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { keyringSchema } from "../../core/api-keys.ts";
import { sha256Hex } from "../../core/hash.ts";
import { checkout } from "../../testkit/project.ts";
import { project } from "./fixtures.ts";

const KEYRING = ".margingate/keyring.json";

test("add prints only the token and keeps only its hash; list and revoke follow", async () => {
  const { run, read } = await project();
  const added = await run([
    "key",
    "add",
    "bot",
    "--scope",
    "check,evidence",
    "--gate",
    "a",
    "--gate",
    "b",
    "--actor",
    "x",
  ]);
  expect(added.stdout).toMatch(/^mg_[\w-]{43}\n$/);
  expect(added.stderr).toContain(
    'key secrets > .margingate/secrets.json && npx wrangler secret bulk .margingate/secrets.json --env=""',
  );
  const bot = { name: "bot", scopes: ["check", "evidence"], gates: ["a", "b"], actor: "x" };
  expect(keyringSchema.parse(JSON.parse(read(KEYRING))).keys).toEqual([
    { ...bot, hash: await sha256Hex(added.stdout.trim()) },
  ]);

  await run(["key", "add", "__proto__", "--scope", "admin"]);
  expect((await run(["key", "list"])).stdout).toMatch(
    /bot +check, evidence +gates: a, b; actor: x\n__proto__ +admin\n/,
  );
  expect((await run(["key", "revoke", "__proto__"])).code).toBe(0);
  expect(JSON.parse((await run(["key", "list", "--json"])).stdout)).toEqual({ keys: [bot] });
});

test("mistakes change nothing", async () => {
  const { run, read, write } = await project();
  await run(["key", "add", "bot", "--scope", "check"]);
  const before = read(KEYRING);
  const outcomes = await Promise.all([
    run(["key", "add", "bot", "--scope", "admin"]),
    run(["key", "add", "other", "--scope", "root"]),
    run(["key", "add", "other"]),
    run(["key", "add", "other", "--scope", "check", "--gate", ""]),
    run(["key", "revoke", "other"]),
  ]);
  expect(outcomes.map(({ code, stdout }) => [code, stdout])).toEqual([1, 2, 2, 1, 1].map((code) => [code, ""]));
  expect(read(KEYRING)).toBe(before);

  write(KEYRING, before.slice(0, 30));
  const broken = await run(["key", "add", "other", "--scope", "check"]);
  expect(broken).toMatchObject({ code: 1, stderr: expect.stringContaining(`${KEYRING} is not JSON`) });
  expect(read(KEYRING)).toBe(before.slice(0, 30));
});

test("sending the keyring with wrangler fails if `key secrets` does, in the manual's command or in a pipe", {
  tags: ["long"],
}, async () => {
  const { dir, run, write } = await project({ "wrangler.toml": 'name = "gate"' });
  const sent = [];
  const api = createServer(async (request, reply) => {
    sent.push(await text(request));
    reply.end(JSON.stringify({ success: true, result: {} }));
  }).listen(0, "127.0.0.1");
  onTestFinished(() => api.close());
  await once(api, "listening");
  const env = {
    ...{ PATH: process.env.PATH, HOME: dir, NODE: process.execPath, CHECKOUT: checkout },
    ...{ CLOUDFLARE_API_TOKEN: "none", CLOUDFLARE_ACCOUNT_ID: "none", WRANGLER_HIDE_BANNER: "true" },
    ...{
      WRANGLER_SEND_METRICS: "false",
      WRANGLER_SEND_ERROR_REPORTS: "false",
      WRANGLER_NO_SKILLS_UPDATE_PROMPTS: "true",
    },
    CLOUDFLARE_API_BASE_URL: `http://127.0.0.1:${api.address().port}`,
  };
  async function exitOf(line) {
    const script = line
      .replace("npx margingate", '"$NODE" "$CHECKOUT/dist/cli/main.js"')
      .replace("npx wrangler", '"$NODE" "$CHECKOUT/node_modules/wrangler/bin/wrangler.js"');
    return (await once(execFile("sh", ["-c", script], { cwd: dir, env }), "close"))[0];
  }
  const [manual] = /^npx margingate key secrets.*$/m.exec(readFileSync(join(checkout, "docs/cli.md"), "utf8"));

  await run(["key", "add", "bot", "--scope", "check"]);
  expect([await exitOf(manual), sent.splice(0)]).toEqual([0, [expect.stringContaining("MARGINGATE_KEYS")]]);
  write(KEYRING, "{");
  const pipe = 'npx margingate key secrets | npx wrangler secret bulk --env=""';
  const misspelt = manual.replace("key secrets", "key secrets --keyrign a");
  expect([await Promise.all([manual, pipe, misspelt].map(exitOf)), sent]).toEqual([[1, 1, 2], []]);
});
