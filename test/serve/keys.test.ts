import { expect, test } from "vitest";
import { payCheck, paySource } from "../../testkit/controls/gates.ts";
import { project } from "../cli/fixtures.ts";
import { KEYRING, serving } from "./support.ts";

const FILE = ".margingate/keyring.json";

test("serve follows its keyring, accepts no key while that is unreadable, and goes by MARGINGATE_LOCATION", async () => {
  const made = await project({ ...KEYRING, "gates/pay/gate.ts": paySource() });
  const server = await serving(made, { env: { MARGINGATE_LOCATION: "weur" } });
  const statusOf = async (key) => (await server.call(key, "GET /me")).status;
  const becomes = (key, status) => expect.poll(() => statusOf(key), { timeout: 10_000 }).toBe(status);
  // As through a service binding, a request here says nothing of where it came from.
  expect.soft((await server.check(payCheck("pay", 1))).id).toContain(".weur-0.");

  expect(await statusOf("agent")).toBe(200);
  await made.run(["key", "revoke", "team-agent"]);
  await becomes("agent", 401);
  const added = (await made.run(["key", "add", "new", "--scope", "check"])).stdout.trim();
  await becomes(added, 200);

  const old = { MARGINGATE_KEYS: KEYRING[FILE] };
  await server.call("admin", "POST /", old, { "margingate-keys": "guess" });
  expect(await statusOf("agent")).toBe(401);

  const whole = made.read(FILE);
  made.write(FILE, whole.slice(0, 30));
  await becomes("admin", 401);
  made.write(FILE, whole);
  await becomes("admin", 200);
  expect(await server.stop()).toMatchObject({ code: 0, stderr: expect.stringMatching(/no key is accepted.*not JSON/) });
});
