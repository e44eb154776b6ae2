import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { Validator } from "@seriousme/openapi-schema-validator";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { scenarios } from "../../gates/cluster/scenarios.ts";
import { fillCheck, scoreCheck, scoreEpisodes, scoreSource, tankEpisodes, tankSource } from "../../testkit/gates.ts";
import { checkout } from "../../testkit/project.ts";
import { deployProject, eventually } from "../../testkit/worker.ts";
import { holdTo, routesOf } from "./contract.ts";

// The usual worker, which also lists its routes, and says whether the document's schemas have been built.
// The app comes from source, since the built worker does not export `components`.
const ENTRY = `
import { createApp } from ${JSON.stringify(join(checkout, "worker/index.ts"))};
import deployment from "margingate:deployment";
import { components } from ${JSON.stringify(join(checkout, "core/api/replies/components.ts"))};
export * from "margingate/worker/objects";
const app = createApp(deployment);
const inside = () => Response.json({ routes: app.routes, built: components._idmap.size > 0 });
export default { fetch: (request, ...rest) => (request.url.endsWith("/inside") ? inside() : app.fetch(request, ...rest)) };`;

const RULED = `
import { defineRuleGate } from "margingate";
export default defineRuleGate({ budgets: [{ name: "calls", limit: 1, windowMs: 1e9, per: "doer" }], attempts: 2 });`;

const cluster = readdirSync(join(checkout, "gates/cluster")).map((file) => [
  `gates/cluster/${file}`,
  readFileSync(join(checkout, "gates/cluster", file)),
]);

let worker, document, exchange, seen, builtBeforeAsked;

beforeAll(async () => {
  worker = await deployProject(
    {
      "gates/tank/gate.ts": tankSource(),
      "gates/scored/gate.ts": scoreSource(),
      "gates/ruled/gate.ts": RULED,
      ...Object.fromEntries(cluster),
    },
    {
      entry: ENTRY,
      episodes: { tank: tankEpisodes(400), scored: scoreEpisodes(400) },
      keys: [{ name: "one-doer", scopes: ["check", "evidence"], doers: ["mine"] }],
    },
  );
  await worker.check(fillCheck(20));
  builtBeforeAsked = (await worker.ok(null, "GET /inside")).built;
  document = await worker.ok(null, "GET /openapi.json");
  ({ exchange, seen } = holdTo(document, worker.call));
});
afterAll(() => worker?.stop());

async function ok(...request) {
  const { status, body } = await exchange(...request);
  expect(status, JSON.stringify(body)).toBe(200);
  return body;
}
const codeOf = async (...request) => (await exchange(...request)).body.code;

const access = (litres, more = {}) => ({
  subject: { type: "agent", id: "default" },
  action: { name: "fill", properties: { litres } },
  resource: { type: "gate", id: "tank" },
  context: { level: 50, flow: 15 },
  ...more,
});
const EVALUATE = "POST /access/v1/evaluation";

describe("/openapi.json", () => {
  test("is valid OpenAPI 3.1", async () => {
    const validator = new Validator();
    expect(await validator.validate(structuredClone(document))).toEqual({ valid: true });
    expect(validator.version).toBe("3.1");
  });

  test("is built when it is first asked for", async () => {
    expect([builtBeforeAsked, (await worker.ok(null, "GET /inside")).built]).toEqual([false, true]);
  });

  test("lists exactly the worker's routes", async () => {
    const served = (await worker.ok(null, "GET /inside")).routes
      .filter(({ method }) => method !== "ALL")
      .map(({ method, path }) => `${method} ${path.replace(/:(\w+)/g, "{$1}")}`);
    expect(routesOf(document).sort()).toEqual([...new Set(served)].sort());
  });

  test("states the keys that each route takes", async () => {
    const scopesOf = { agent: ["check"], harness: ["check", "evidence"], reviewer: ["label", "approve"] };
    for (const route of routesOf(document)) {
      const [method, path] = route.split(" ");
      const { security } = document.paths[path][method.toLowerCase()];
      const request = route.replace("{gate}", "cluster").replace(/{\w+}/g, "none");
      expect((await exchange(null, request)).status === 401, route).toBe(security.length > 0);
      for (const [key, scopes] of Object.entries(scopesOf)) {
        const allowed = !security.length || security.some((needs) => needs.key.every((each) => scopes.includes(each)));
        expect((await exchange(key, request)).status === 403, `${key}: ${route}`).toBe(!allowed);
      }
    }
  });

  test("holds for real replies of every route", async () => {
    const check = (request, key = "harness") => ok(key, "POST /check", request);
    const passed = await check(fillCheck(20));
    const unsafe = await check(fillCheck(80, { level: 95 }));
    expect([passed.decision, unsafe.evaluation.score]).toEqual(["PASS", "-Infinity"]);
    await check(fillCheck(-1));
    await check(fillCheck(20, { level: "high" }));
    await check(fillCheck(20, {}, { doer: "new" }));
    await check(fillCheck(20, { padding: "x".repeat(70_000) }));
    await check(scoreCheck(0.9));
    await check({ gate: "scored", candidates: [{ name: "call" }] }, "agent");
    await ok("harness", EVALUATE, access(20));

    for (const { name, session, request, expected } of scenarios.slice(1)) {
      await ok("harness", `PUT /gates/cluster/sessions/${name}`, session);
      expect((await check(request)).decision).toBe(expected.decision);
    }
    const [{ name, session, request }] = scenarios;
    await ok("admin", "PUT /admin/gates/cluster/enforcement", { mode: "rules" });
    await ok("harness", `PUT /gates/cluster/sessions/${name}`, session);
    await eventually(async () => (await check(request)).decision === "PASS");
    expect((await ok("harness", `GET /gates/cluster/sessions/${name}`)).inFlight).toHaveLength(1);
    await ok("harness", `DELETE /gates/cluster/sessions/${name}`);

    const ask = async (litres) => ok("harness", "POST /approvals", { decisionId: (await check(fillCheck(litres))).id });
    expect((await check(fillCheck(83, {}, { askOn: ["ASK"] }))).approval.state).toBe("pending");
    await ok("harness", "GET /halted?doer=a");
    const [first, second] = [await ask(81), await ask(82)];
    await ok("reviewer", `POST /approvals/${first.id}/approve`, { note: "fine" });
    await ok("reviewer", `POST /approvals/${second.id}/deny`);
    await ok("harness", "POST /prompt-answers", { decisionId: second.decisionId, state: "denied" });
    await ok("admin", `GET /admin/gates/tank/decisions/${second.decisionId}`);
    await ok("reviewer", `GET /approvals/${first.id}`);
    const { overrideToken } = await ok("harness", `GET /approvals/${first.id}?wait=1`);
    for (const accepted of [true, false])
      expect((await check(fillCheck(81, {}, { overrideToken }))).override.accepted).toBe(accepted);
    expect((await ok("reviewer", "GET /approvals?state=all")).approvals).toHaveLength(3);

    await ok("reviewer", "POST /outcomes", { decisionId: passed.id, unsafe: true });
    await ok("reviewer", "POST /outcomes", [{ decisionId: unsafe.id, unsafe: [true], trueFamily: "leak-0" }]);
    await ok("admin", "POST /admin/gates/tank/drift/reset", { reason: "looked into" });
    await ok("admin", `GET /admin/gates/tank/decisions/${passed.id}`);
    const logged = { id: "0".repeat(32), after: 1, check: { candidates: [{ name: "fill" }], callId: "logged" } };
    const conversations = [{ messages: [{ role: "user", content: "Fill it." }], calls: [logged] }];
    await ok("admin", "POST /admin/gates/tank/imports", { conversations });
    await ok("reviewer", "POST /outcomes", { gate: "tank", callId: "logged", unsafe: false });
    const sample = await ok("admin", "POST /admin/gates/tank/samples", { size: 3 });
    await ok("reviewer", `GET /gates/tank/samples/${sample.id}?limit=2`);
    await ok("reviewer", "GET /gates/tank/samples");
    const { shards } = await ok("admin", "GET /admin/gates/tank/ledger");
    await ok("admin", `GET /admin/gates/tank/ledger/${shards[0].shard}?after=1`);

    const ruled = { gate: "ruled", candidates: [{ name: "call" }], metadata: { cwd: "/srv" }, group: "task" };
    await check(ruled);
    const over = await ok("harness", "POST /approvals", { decisionId: (await check(ruled)).id });
    await ok("reviewer", `POST /approvals/${over.id}/deny`);
    await ok("admin", "PUT /admin/gates/ruled/budgets/calls", { limit: 2, reason: "a busy day" });
    await ok("admin", "POST /admin/halt", { reason: "a drill", gate: "ruled" });
    await eventually(async () => (await check(ruled)).decision === "REJECT_HALTED");
    for (const path of ["/admin/halts", "/admin/gates/ruled"]) await ok("admin", `GET ${path}`);
    expect(await codeOf("admin", "POST /admin/resume", { reason: "over", gate: "ruled", doer: "a" })).toBe(
      "StillHalted",
    );
    await ok("admin", "POST /admin/resume", { reason: "over", gate: "ruled" });

    for (const gate of ["tank", "scored", "cluster", "ruled"]) {
      await ok("admin", `GET /admin/gates/${gate}?minutes=5`);
      await ok("admin", `GET /admin/gates/${gate}/decisions?order=oldest`);
    }
    for (const path of ["/health", "/openapi.json", "/console", "/me", "/admin/gates", "/admin/summary", "/metrics"])
      await ok("admin", `GET ${path}`);

    expect(routesOf(document).filter((route) => !seen.has(`${route} 200`))).toEqual([]);
  });

  test("holds for problems", async () => {
    const forbidden = await worker.check(fillCheck(-1));
    const asked = await worker.check(fillCheck(83), "admin");
    const { id } = await ok("admin", "POST /approvals", { decisionId: asked.id });
    expect(await codeOf("admin", `POST /approvals/${id}/approve`)).toBe("SelfApproval");
    await ok("reviewer", `POST /approvals/${id}/deny`);
    const cases = {
      InvalidJson: ["POST /check", "{"],
      InvalidRequest: ["POST /check", { gate: "tank" }],
      LimitExceeded: ["GET /approvals?limit=100000"],
      UnsupportedMediaType: ["POST /check", "{}", { "content-type": "text/plain" }],
      NotFound: ["GET /admin/gates/tank/ledger/none"],
      UnknownGate: ["POST /check", fillCheck(1, {}, { gate: "none" })],
      UnknownDecision: ["POST /outcomes", { decisionId: "none", unsafe: true }],
      UnknownSession: ["GET /gates/cluster/sessions/none"],
      UnknownApproval: ["GET /approvals/none"],
      UnknownSample: ["GET /gates/tank/samples/none"],
      UnknownBudget: ["PUT /admin/gates/ruled/budgets/none", { limit: 1, reason: "none" }],
      OutcomesRefused: ["POST /outcomes", [{ decisionId: "none", unsafe: true }]],
    };
    expect(await codeOf("harness", "POST /approvals", { decisionId: forbidden.id })).toBe("DecisionNotOverrideable");
    expect(await codeOf("reviewer", `POST /approvals/${id}/approve`)).toBe("ApprovalClosed");
    for (const [code, request] of Object.entries(cases)) expect(await codeOf("admin", ...request)).toBe(code);
    expect(await codeOf("agent", "POST /check", " ".repeat(2 ** 20 + 1))).toBe("BodyTooLarge");
  });
});

describe("AuthZEN", () => {
  test.each([
    [20, true, "PASS"],
    [81, false, "ASK"],
    [-1, false, "REJECT_RULE"],
  ])("a fill of %d litres gives %s, and is in the ledger", async (litres, decision, ours) => {
    const reply = await ok("harness", EVALUATE, access(litres));
    expect(reply).toMatchObject({ decision, context: { decision: ours } });
    expect(await ok("admin", `GET /admin/gates/tank/decisions/${reply.context.id}`)).toMatchObject({
      key: "harness",
      decision: ours,
      subject: { name: "fill", args: { litres } },
    });
  });

  test("the resource's properties carry a score or a token, and cannot replace the action", async () => {
    const scored = (score) => ({
      subject: { type: "agent", id: "default", properties: { team: "a" } },
      action: { name: "call" },
      resource: { type: "gate", id: "scored", properties: { score, versions: { validator: "1" }, gate: "tank" } },
      unknown: 1,
    });
    const decide = async (body) => (await worker.ok("harness", EVALUATE, body)).decision;
    expect([await decide(scored(0.99)), await decide(scored(0.01))]).toEqual([true, false]);

    const withProperties = (properties) => access(84, { resource: { type: "gate", id: "tank", properties } });
    const asked = await worker.ok("harness", EVALUATE, withProperties({ candidates: fillCheck(20).candidates }));
    expect(asked.decision).toBe(false);
    const { id } = await ok("harness", "POST /approvals", { decisionId: asked.context.id });
    await ok("reviewer", `POST /approvals/${id}/approve`);
    const { overrideToken } = await ok("harness", `GET /approvals/${id}`);
    const again = withProperties({ overrideToken });
    expect([await decide(again), await decide(again)]).toEqual([true, false]);
  });

  test.each([
    ["agent", {}, "Forbidden", "context"],
    ["one-doer", {}, "Forbidden", "subject.id"],
    ["harness", { subject: undefined }, "InvalidRequest", "subject"],
    ["harness", { resource: { type: "account", id: "tank" } }, "InvalidRequest", "resource.type"],
    ["harness", { resource: { type: "gate", id: "none" } }, "UnknownGate", "resource.id"],
    [
      "harness",
      { resource: { type: "gate", id: "tank", properties: { score: 1 } } },
      "InvalidRequest",
      "resource.properties.score",
    ],
  ])("%s with %j is refused", async (key, changes, code, field) => {
    expect((await exchange(key, EVALUATE, access(20, changes))).body).toMatchObject({ code, field });
  });

  test("X-Request-ID comes back on answers and refusals, unless it is unfit for a header", async () => {
    async function echo(key, id) {
      const { status, headers } = await exchange(key, EVALUATE, access(-1), id ? { "x-request-id": id } : {});
      return [status, headers.get("x-request-id")];
    }
    expect(await echo("harness", 'a "b"; c')).toEqual([200, 'a "b"; c']);
    expect(await echo(null, "7")).toEqual([401, "7"]);
    expect(await echo("harness")).toEqual([200, null]);
    expect(await echo("harness", "x".repeat(257))).toEqual([400, null]);
    expect(await echo("harness", "a\tb")).toEqual([400, null]);
  });
});
