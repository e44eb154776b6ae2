import { UnsecuredJWT } from "jose";
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { scoreCheck } from "../../testkit/gates.ts";
import { deployScored } from "../../testkit/operations/rig.ts";
import { deployProject, inFlight, tokenOf } from "../../testkit/worker.ts";
import { bearer, signingKey, startProvider } from "../support/provider.ts";

const ASKS = `import { defineRuleGate } from "margingate";
export default defineRuleGate({ rules: [{ name: "always", verdict: "ASK", message: "Ask.", fires: () => true }] });`;
const KEYS = ["namesake@example.com", "person:blocked@example.com"].map((name) => ({ name, scopes: ["check"] }));

let worker;
let provider;
let firstKeys;
let calls = 0;
beforeAll(async () => {
  provider = await startProvider();
  firstKeys = provider.keys;
  worker = await deployScored(["scored"], {
    files: { "gates/asks/gate.ts": ASKS },
    keys: KEYS,
    bindings: provider.bindings(),
  });
});
afterEach(async () => {
  Object.assign(provider, { keys: firstKeys, answer: undefined });
  await worker.advanceClock(61_000);
});
afterAll(() => Promise.all([worker?.stop(), provider.close()]));

const as = async (token, route, body = undefined, headers = {}) =>
  worker.call(null, route, body, { ...bearer(await token), ...headers });
const me = (token) => as(token, "GET /me");
const ada = (changes = {}, key = undefined) => provider.tokenFor("ada", ["approve"], changes, key);

async function ask(token) {
  const request = { gate: "asks", callId: `call-${calls++}`, candidates: [{ name: "pay" }] };
  const decision = (await as(token, "POST /check", request)).body;
  return { request, decision, id: (await as(token, "POST /approvals", { decisionId: decision.id })).body.id };
}

const withSettings = (bindings) => worker.restart({ bindings });
const withUsualSettings = () => withSettings(provider.bindings());

test("a token names a person, in either header, with the scopes of all their groups", async () => {
  const token = await provider.tokenFor("ada", ["label", "strangers", "read"]);
  const person = { kind: "person", name: "ada@example.com", scopes: ["label", "read"] };
  expect((await me(token)).body).toMatchObject(person);
  expect(await worker.ok(null, "GET /me", undefined, { "cf-access-jwt-assertion": token })).toMatchObject(person);
});

test.each([
  [{ email: undefined }, "id-of-ada"],
  [{ email_verified: false }, "id-of-ada"],
  [{ email_verified: "false" }, "id-of-ada"],
  [{ email_verified: undefined }, "id-of-ada"],
  [{ email_verified: null }, "id-of-ada"],
  [{ email_verified: [true] }, "id-of-ada"],
  [{ email_verified: undefined, xms_edov: false }, "id-of-ada"],
  [{ email_verified: false, xms_edov: true }, "id-of-ada"],
  [{ email_verified: undefined, xms_edov: true }, "ada@example.com"],
  [{ email_verified: "true", email: "Ada@Example.COM" }, "ada@example.com"],
  [{ groups: "approve", aud: ["other", "margingate"], email_verified: true }, "ada@example.com"],
  [{ groups: ["approve", ...Array.from({ length: 200 }, () => crypto.randomUUID())] }, "ada@example.com"],
])("the name is the checked email, else the sub (%#)", async (changes, name) => {
  expect((await me(ada(changes))).body.name).toBe(name);
});

const statusesOf = (...changes) => Promise.all(changes.map(async (each) => (await me(ada(each))).status));
const BY_EMAIL = { claim: "email", scopes: { "ada@example.com": ["admin"], "Kim@Example.com": ["read"] } };
const UNSTATED = { email_verified: undefined };

describe("with settings of their own", () => {
  afterAll(withUsualSettings);

  test("an email gives scopes in any letter case, and none if the provider has not checked it", async () => {
    await withSettings(provider.bindings(BY_EMAIL));
    expect(await statusesOf({}, { email: "ADA@example.com" }, { email: "kim@example.com" })).toEqual([200, 200, 200]);
    // The Kelvin sign's lower case is a "k".
    const others = [{ email: "\u212aim@example.com" }, { email: "x ada@example.com" }];
    expect(await statusesOf({ email_verified: false }, UNSTATED, ...others)).toEqual([403, 403, 403, 403]);
    expect((await me(ada(UNSTATED))).body.detail).toMatch(/email_verified.*verifiesEmail/);
  });

  test.each([
    [{ verifiesEmail: true }, 200],
    [{ issuer: "https://team.cloudflareaccess.com" }, 200],
    [{ issuer: "https://team.cloudflareaccess.com.example" }, 403],
  ])("with %j, an email of which nothing is said gets %i", async (settings, status) => {
    await withSettings(provider.bindings({ ...BY_EMAIL, ...settings }));
    const iss = settings.issuer && { iss: settings.issuer };
    expect(await statusesOf({ ...iss, ...UNSTATED }, { ...iss, email_verified: false })).toEqual([status, 403]);
  });

  test("Google's issuer may be spelt in either way", async () => {
    await withSettings(provider.bindings({ issuer: "https://accounts.google.com" }));
    const issuers = ["https://accounts.google.com", "accounts.google.com", "http://accounts.google.com"];
    expect(await statusesOf(...issuers.map((iss) => ({ iss })))).toEqual([200, 200, 401]);
  });

  test("roles may be an object's keys, or separated by spaces", async () => {
    const scopes = { read: ["read"], label: ["label"], admin: ["admin"], "admin trainee": ["read"] };
    await withSettings(provider.bindings({ claim: "roles", scopes }));
    const scopesOf = async (roles) => (await me(ada({ roles }))).body.scopes;
    expect(await scopesOf({ read: { org: "example.com" }, label: true, admin: false })).toEqual(["read", "label"]);
    expect(await scopesOf("read  other label")).toEqual(["read", "label"]);
    expect(await scopesOf("admin trainee")).toEqual(["read"]);
    expect(await scopesOf(["former admin"])).toBeUndefined();
  });
});

const now = () => Math.floor(Date.now() / 1000);
const secretKey = () => ({ kid: "first", alg: "HS256", privateKey: Buffer.from(JSON.stringify(firstKeys[0].jwk)) });

test.each([
  ["a wrong issuer", () => ada({ iss: "http://127.0.0.1:1" }), 401, /"iss"/],
  ["a wrong audience", () => ada({ aud: "another" }), 401, /"aud"/],
  ["no audience", () => ada({ aud: undefined }), 401, /"aud"/],
  ["a token that has just expired", () => ada({ exp: now() - 1 }), 401, /"exp"/],
  ["one that never does", () => ada({ exp: undefined }), 401, /"exp"/],
  ["one that is not valid yet", () => ada({ nbf: now() + 3600 }), 401, /"nbf"/],
  ["the public key as a shared secret", () => ada({}, secretKey()), 401, /"alg"/],
  ["no signature", () => new UnsecuredJWT({ sub: "ada", groups: ["admin"] }).encode(), 401, /"alg"/],
  ["another's key under the same id", async () => ada({}, await signingKey("first")), 401, /signature/],
  ["a service token, which is nobody", () => ada({ sub: "", email: undefined }), 401, /names nobody/],
  ["a name that is not text", () => ada({ email: { a: 1 } }), 401, /names nobody/],
  ["a wrong group", () => ada({ groups: ["Approve", "constructor", ["approve"]] }), 403, /claim "groups"/],
  ["one group with a space in its name", () => ada({ groups: "former admin" }), 403, /claim "groups"/],
  ["no group", () => ada({ groups: undefined }), 403, /has no claim "groups"/],
  ["too many groups", () => ada({ groups: undefined, _claim_names: { groups: "src1" } }), 403, /Entra.*200 groups/],
  ["the same in a short token", () => ada({ groups: undefined, hasgroups: true }), 403, /Entra.*200 groups/],
])("%s is refused", async (_, token, status, detail) => {
  await worker.rig({ clockShift: 0 });
  expect((await me(token())).body).toMatchObject({ status, detail: expect.stringMatching(detail) });
});

test("an algorithm that is not listed is refused, though the provider has such a key", async () => {
  const [pss, curve] = [await signingKey("pss", "PS256"), await signingKey("curve", "ES256")];
  provider.keys = [pss, curve];
  await worker.advanceClock(61_000);
  expect([(await me(ada({}, pss))).status, (await me(ada({}, curve))).status]).toEqual([401, 200]);
  onTestFinished(withUsualSettings);
  await withSettings(provider.bindings({ algorithms: ["PS256"] }));
  expect([(await me(ada({}, pss))).status, (await me(ada({}, curve))).status]).toEqual([200, 401]);
});

test.each([
  ["once the new one has been seen", async () => expect((await me(ada())).status).toBe(200), 1000],
  ["within a minute if it has not", () => {}, 60_000],
  ["when the clock steps back", () => {}, -3_600_000],
])("a key that is rotated out is refused %s", async (_, meanwhile, ms) => {
  const old = await ada();
  expect((await me(old)).status).toBe(200);
  provider.keys = [await signingKey("second")];
  await worker.advanceClock(ms);
  await meanwhile();
  expect((await me(old)).body).toMatchObject({ status: 401, detail: expect.stringMatching(/no applicable key/) });
});

test.each([
  ["fails", (reply) => reply.writeHead(500).end()],
  ["is no key set", (reply) => reply.end("{}")],
  ["hangs up", (reply) => reply.destroy()],
  ["never answers", () => {}],
])("when the key set %s, people are refused and keys are served", async (_, answer) => {
  provider.answer = answer;
  const refused = me(ada());
  expect((await worker.check(scoreCheck(0.9))).decision).toBe("PASS");
  expect((await refused).body).toMatchObject({ status: 503, detail: expect.stringMatching(/provider's keys/) });
  provider.answer = undefined;
  expect((await me(ada())).status).toBe(200);
});

test("a flood of tokens is no flood for the provider", async () => {
  provider.answer = (reply) => reply.writeHead(500).end();
  await worker.rig({ frozenAt: Date.now() });
  onTestFinished(() => worker.rig({ frozenAt: null }));
  provider.fetches = 0;
  const replies = await inFlight(new Array(100).fill(await ada()), me);
  expect([new Set(replies.map(({ status }) => status)), provider.fetches]).toEqual([new Set([503]), 20]);
});

test("a key wins over a proxy's token, and a wrong one does not fall back on it", async () => {
  const proxied = { "cf-access-jwt-assertion": await provider.tokenFor("ada", ["admin"]) };
  expect(await worker.ok("agent", "GET /me", undefined, proxied)).toMatchObject({ kind: "key", scopes: ["check"] });
  for (const authorization of ["Bearer revoked", "Bearer", "Bearer two words"]) {
    expect((await worker.call(null, "GET /me", undefined, { ...proxied, authorization })).status).toBe(401);
  }
});

test("a person cannot approve their own request, under either of their names", async () => {
  const token = await provider.tokenFor("ada", ["admin"]);
  const { id } = await ask(token);
  for (const own of [token, ada({ email: undefined }), ada({ sub: "a-new-id" })]) {
    expect((await as(own, `POST /approvals/${id}/approve`)).body.code).toBe("SelfApproval");
  }
  const answered = await as(provider.tokenFor("bob", ["approve"]), `POST /approvals/${id}/approve`);
  expect(answered.body).toMatchObject({ key: "person:ada@example.com", decidedBy: "bob@example.com" });
});

test("nor while an older object serves, which goes by the caller's name alone", async () => {
  const entry = `import deployment from "margingate:deployment";
    import { createWorker } from "margingate/worker";
    import * as objects from "margingate/worker/objects";
    export * from "margingate/worker/objects";
    export class ApprovalObject extends objects.ApprovalObject {
      answer(id, approved, note, { name }) { return super.answer(id, approved, note, { name }); }
    }
    export default createWorker(deployment);`;
  const mixed = await deployProject({ "gates/asks/gate.ts": ASKS }, { entry, bindings: provider.bindings() });
  onTestFinished(() => mixed.stop());
  const own = bearer(await provider.tokenFor("ada", ["admin"]));
  const decision = await mixed.ok(null, "POST /check", { gate: "asks", candidates: [{ name: "pay" }] }, own);
  const { id } = await mixed.ok(null, "POST /approvals", { decisionId: decision.id }, own);
  expect((await mixed.call(null, `POST /approvals/${id}/approve`, {}, own)).body.code).toBe("SelfApproval");
});

test("a person and a key of one name share nothing", async () => {
  const [key, person] = [tokenOf("namesake@example.com"), await provider.tokenFor("namesake", ["check", "approve"])];
  const { id, request, decision } = await ask(key);
  expect((await as(person, "POST /approvals", { decisionId: decision.id })).status).toBe(404);
  expect((await as(person, `POST /approvals/${id}/approve`)).body.decidedBy).toBe("person:namesake@example.com");
  expect((await as(person, `GET /approvals/${id}`)).body).not.toHaveProperty("overrideToken");
  expect((await as(person, "POST /check", { ...request, resumed: true })).body.decision).toBe("ASK");
  const { overrideToken } = (await as(key, `GET /approvals/${id}`)).body;
  expect((await as(person, "POST /check", { ...request, overrideToken })).body.decision).toBe("ASK");
  expect((await as(key, "POST /check", { ...request, overrideToken })).body.decision).toBe("PASS");
  expect((await me(provider.tokenFor("blocked", ["read"]))).body.detail).toMatch(/a key is named "person:blocked/);
});

test.each([
  [{ "sec-fetch-site": "cross-site" }, 403],
  [{ "sec-fetch-site": "same-site" }, 403],
  [{ origin: "https://other.example" }, 403],
  [{ origin: "http://127.0.0.1:1" }, 403],
  [{ origin: "null" }, 403],
  [{ "sec-fetch-site": "same-origin", origin: "https://gate.example" }, 200],
])("a person's request with %j gets %i, and a key's is served", async (headers, status) => {
  const halts = (token) => as(token, "GET /admin/halts", undefined, headers);
  expect([(await halts(ada())).status, (await halts(tokenOf("admin"))).status]).toEqual([status, 200]);
});

describe("with other addresses and claims", () => {
  afterAll(withUsualSettings);

  test("behind a proxy that rewrites the host, the public address is the worker's own site", async () => {
    await withSettings({ ...provider.bindings(), MARGINGATE_PUBLIC_URL: "http://gate.internal/" });
    expect((await as(ada(), "GET /me", undefined, { origin: "http://gate.internal" })).status).toBe(200);
  });

  test.each([
    ["realm_access.roles", { realm_access: { roles: ["read"] } }],
    ["https://example.com/roles", { "https://example.com/roles": ["read"] }],
  ])("the claim may be %s", async (claim, claims) => {
    await withSettings(provider.bindings({ claim }));
    expect((await me(ada(claims))).body.scopes).toEqual(["read"]);
  });

  test.each([
    [() => ({}), /key is not known/, undefined],
    [() => ({ MARGINGATE_OIDC: "{" }), /cannot be read/, /MARGINGATE_OIDC: expected JSON/],
    [() => provider.bindings({ audience: undefined }), /cannot be read/, /MARGINGATE_OIDC: audience/],
    [() => provider.bindings({ algorithms: ["HS256"] }), /cannot be read/, /MARGINGATE_OIDC: algorithms/],
    [() => provider.bindings({ jwksUrl: "http://keys.invalid/" }), /cannot be read/, /expected https/],
  ])(
    "a setting that is missing or wrong lets nobody in, and keys are served (%#)",
    async (bindings, detail, logged) => {
      await withSettings(bindings());
      expect((await me(ada())).body).toMatchObject({ status: 401, detail: expect.stringMatching(detail) });
      expect((await me(tokenOf("agent"))).status).toBe(200);
      if (logged) await expect.poll(() => worker.logs.join("\n"), { timeout: 20_000 }).toMatch(logged);
    },
  );
});
