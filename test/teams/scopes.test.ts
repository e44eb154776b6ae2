import { afterAll, beforeAll, expect, test } from "vitest";
import { scoreSource } from "../../testkit/gates.ts";
import { deployProject, tokenOf } from "../../testkit/worker.ts";
import { bearer, startProvider } from "../support/provider.ts";

const SCOPES = ["check", "evidence", "label", "approve", "metrics", "read", "operate", "admin"];
const OPEN = ["GET /health", "GET /openapi.json", "GET /console"];
const READERS = ["read", "operate"];

/** By route: the scopes that may use it, besides `admin`. */
const ROUTES = {
  "GET /me": SCOPES,
  "POST /check": ["check"],
  "POST /access/v1/evaluation": ["check"],
  "POST /approvals": ["check"],
  "POST /prompt-answers": ["check"],
  "GET /halted": ["check"],
  "GET /approvals/{id}": ["check", "approve"],
  "PUT /gates/{gate}/sessions/{id}": ["evidence"],
  "GET /gates/{gate}/sessions/{id}": ["evidence"],
  "DELETE /gates/{gate}/sessions/{id}": ["evidence"],
  "POST /outcomes": ["label"],
  "GET /gates/{gate}/samples": ["label"],
  "GET /gates/{gate}/samples/{id}": ["label"],
  "GET /approvals": ["approve"],
  "POST /approvals/{id}/approve": ["approve"],
  "POST /approvals/{id}/deny": ["approve"],
  "GET /metrics": ["metrics", ...READERS],
  "GET /admin/gates": READERS,
  "GET /admin/gates/{gate}": READERS,
  "GET /admin/gates/{gate}/decisions": READERS,
  "GET /admin/gates/{gate}/decisions/{id}": READERS,
  "GET /admin/gates/{gate}/ledger": READERS,
  "GET /admin/gates/{gate}/ledger/{shard}": READERS,
  "GET /admin/summary": READERS,
  "GET /admin/halts": ["label", "approve", ...READERS],
  "POST /admin/halt": ["operate"],
  "POST /admin/resume": ["operate"],
  "POST /admin/gates/{gate}/drift/reset": ["operate"],
  "PUT /admin/gates/{gate}/enforcement": [],
  "PUT /admin/gates/{gate}/budgets/{name}": [],
  "POST /admin/gates/{gate}/samples": [],
  "POST /admin/gates/{gate}/imports": [],
};

const allowedAt = (route) => SCOPES.filter((scope) => scope === "admin" || ROUTES[route].includes(scope));

let worker;
let provider;
beforeAll(async () => {
  provider = await startProvider();
  const keys = SCOPES.map((scope) => ({ name: `only-${scope}`, scopes: [scope] }));
  worker = await deployProject({ "gates/scored/gate.ts": scoreSource() }, { keys, bindings: provider.bindings() });
});
afterAll(() => Promise.all([worker?.stop(), provider.close()]));

const send = (route, headers) =>
  worker.call(null, route.replace("{gate}", "scored").replace(/{\w+}/, "weur-0"), undefined, headers);

test("the table has every route, and the OpenAPI document names the same scopes", async () => {
  const { paths } = await worker.ok(null, "GET /openapi.json");
  const documented = Object.entries(paths).flatMap(([path, item]) =>
    Object.entries(item).map(([method, { security }]) => [
      `${method.toUpperCase()} ${path}`,
      security.flatMap(({ key }) => (key.length > 0 ? key : SCOPES)),
    ]),
  );
  expect(Object.fromEntries(documented)).toEqual({
    ...Object.fromEntries(OPEN.map((route) => [route, []])),
    ...Object.fromEntries(Object.keys(ROUTES).map((route) => [route, allowedAt(route)])),
  });
});

test.each([
  ["key", (scope) => tokenOf(`only-${scope}`)],
  ["person", (scope) => provider.tokenFor("ada", [scope])],
])("a %s gets into exactly the routes of its scope", async (_, tokenWith) => {
  const tokens = await Promise.all(SCOPES.map(tokenWith));
  for (const route of Object.keys(ROUTES)) {
    const replies = await Promise.all(tokens.map((token) => send(route, bearer(token))));
    // Past the scope, a request with no body or a made-up id is refused for that.
    const got = replies.map(({ status, body }) => ([200, 400, 404].includes(status) ? "in" : body.detail));
    const expected = SCOPES.map((scope) =>
      allowedAt(route).includes(scope) ? "in" : expect.stringMatching(/lacks the scope/),
    );
    expect([route, got]).toEqual([route, expected]);
  }
});

test("with no key or an unknown one, only the open routes answer", async () => {
  for (const route of [...OPEN, ...Object.keys(ROUTES)]) {
    for (const headers of [{}, bearer("unknown")]) {
      expect([route, (await send(route, headers)).status]).toEqual([route, OPEN.includes(route) ? 200 : 401]);
    }
  }
});

test.each([
  [null, "PUT /admin/gates/none/enforcement", "Unauthorized"],
  [null, "PUT /none", "Unauthorized"],
  ["only-read", "PUT /admin/gates/none/enforcement", "Forbidden"],
  ["only-admin", "PUT /admin/gates/none/enforcement", "UnknownGate"],
  ["only-admin", "PUT /admin/gates/scored/budgets/none", "UnknownBudget"],
  ["only-admin", "PUT /admin/gates/scored/enforcement", "InvalidJson"],
  ["only-read", "GET /admin/gates/scored/ledger/none?after=x", "NotFound"],
  ["only-read", "GET /admin/gates/scored/ledger/weur-0?after=x", "InvalidRequest"],
])("the key, its scope and the path are judged before the input: %s at %s is %s", async (key, route, code) => {
  expect((await worker.call(key, route, route.startsWith("PUT") ? "{" : undefined)).body.code).toBe(code);
});
