import { afterAll, beforeAll, expect, test } from "vitest";
import { keyringOf } from "../../cli/project/keyring.ts";
import { keyringSchema } from "../../core/api-keys.ts";
import { scoreSource } from "../../testkit/gates.ts";
import { deployProject, eventually, tokenOf } from "../../testkit/worker.ts";

const KEYRING = ".margingate/keyring.json";
let worker;
/** As on Cloudflare, a secret stays until it is replaced. */
const deployed = {};

beforeAll(async () => {
  worker = await deployProject({ "gates/scored/gate.ts": scoreSource() }, { keyring: undefined });
});
afterAll(() => worker?.stop());

const run = (...args) => worker.project.run(["key", ...args]);
const statusOf = async (name) => (await worker.call(name, "GET /me")).status;

async function writeKeys(count) {
  const keys = Array.from({ length: count }, (_, at) => ({
    name: `k${at}`,
    token: tokenOf(`k${at}`),
    scopes: ["check"],
    gates: ["scored"],
    doers: ["modèle 🙂 7"],
  }));
  worker.project.write(KEYRING, JSON.stringify(keyringSchema.parse(await keyringOf(keys))));
}

async function putSecrets() {
  const secrets = JSON.parse((await run("secrets")).stdout);
  for (const text of Object.values(secrets)) expect(Buffer.byteLength(text)).toBeLessThanOrEqual(5000);
  await worker.restart({ bindings: Object.assign(deployed, secrets) });
  return secrets;
}

test("no keyring gives no secrets", async () => {
  expect(await run("secrets")).toMatchObject({ code: 1, stdout: "null\n", stderr: expect.stringContaining(KEYRING) });
});

test("500 confined keys are served, and no left-over secret brings a revoked one back", async () => {
  await writeKeys(500);
  await putSecrets();
  expect(await Promise.all(["k0", "k250", "k499", "k500"].map(statusOf))).toEqual([200, 200, 200, 401]);
  expect(await worker.ok("k499", "GET /me")).toMatchObject({ name: "k499" });

  expect((await run("revoke", "k499")).stderr).toMatch(/key secrets > (\S+) && npx wrangler secret bulk \1/);
  await putSecrets();
  expect(await Promise.all(["k498", "k499"].map(statusOf))).toEqual([200, 401]);
  for (const count of [100, 2]) {
    await writeKeys(count);
    await putSecrets();
    expect(await Promise.all([`k${count - 1}`, `k${count}`, "k498"].map(statusOf))).toEqual([200, 401, 401]);
  }
  // A keyring that fits is the one secret that it has always been.
  expect(deployed.MARGINGATE_KEYS).toBe(worker.project.read(KEYRING));
});

test("a part that is missing or altered lets no key in, and the log says which", async () => {
  await writeKeys(100);
  const { MARGINGATE_KEYS_2: part, ...others } = await putSecrets();
  const altered = { ...others, MARGINGATE_KEYS_2: part.replace('"check"', '"admin"') };
  for (const [bindings, cause] of [
    [others, "MARGINGATE_KEYS_2 is missing"],
    [altered, "come from different keyrings"],
  ]) {
    await worker.restart({ bindings });
    expect(await statusOf("k0")).toBe(401);
    await eventually(() => worker.logs.some((line) => line.includes(cause)));
  }
});

test("a keyring that is full refuses an add, and still takes a revoke", async () => {
  await writeKeys(1000);
  const before = worker.project.read(KEYRING);
  const refused = await run("add", "more", "--scope", "check");
  expect(refused).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("would not fit") });
  expect(worker.project.read(KEYRING)).toBe(before);
  expect((await run("revoke", "k0")).code).toBe(0);
  await putSecrets();
  expect(await Promise.all(["k0", "k999"].map(statusOf))).toEqual([401, 200]);
});
