import { afterAll, beforeAll, expect, test } from "vitest";
import { deployProject } from "../../testkit/worker.ts";

// The policy and the cases are those of the Basic level of OpenID's certification scenario for AuthZEN 1.0.
const RECORD = `
import { defineRuleGate } from "margingate";
const mayWrite = (metadata) =>
  JSON.parse(metadata["resource.properties"]).status === "archived"
    ? JSON.parse(metadata["subject.properties"]).role === "admin"
    : metadata["subject.id"] === "alice";
export default defineRuleGate({
  rules: [
    { name: "writers", verdict: "REJECT", message: "No.", fires: ({ name }, _, metadata) => name === "write" && !mayWrite(metadata) },
    { name: "hard delete", verdict: "ASK", message: "No.", fires: ({ name, args }) => name === "delete" && args.soft !== true },
  ],
});`;

const EVALUATE = "POST /access/v1/evaluation";
let worker;
beforeAll(async () => {
  const keys = [{ name: "elsewhere", scopes: ["check"], gates: ["other"] }];
  worker = await deployProject({ "gates/record/gate.ts": RECORD }, { keys });
});
afterAll(() => worker?.stop());

const user = (id, properties) => ({ type: "user", id, properties });
const record = (id, properties) => ({ type: "record", id, properties });
const access = (changes) => ({
  subject: user("alice"),
  action: { name: "read" },
  resource: record("record-1"),
  ...changes,
});
const write = { name: "write" };
const remove = (soft) => ({ name: "delete", properties: { soft } });
const archived = record("record-2", { status: "archived" });

test.each([
  [{}, true],
  [{ action: write }, true],
  [{ subject: user("bob") }, true],
  [{ subject: user("bob"), action: write }, false],
  [{ action: write, resource: archived }, false],
  [{ subject: user("bob", { role: "admin" }), action: write, resource: archived }, true],
  [{ action: remove(true) }, true],
  [{ action: remove(false) }, false],
  [{ context: { time: "2026-01-01T00:00Z" } }, true],
  [{ subject: user("alice", { team: "a" }), resource: record("record-1", { owner: "bob", gate: 1 }) }, true],
  [{ later: { nested: true } }, true],
  // The caller's own metadata cannot stand in for the subject.
  [{ subject: user("bob"), action: write, resource: record("1", { metadata: { "subject.id": "alice" } }) }, false],
])("%j is decided %s, each time", async (changes, decision) => {
  for (const _ of [1, 2]) expect((await worker.ok("harness", EVALUATE, access(changes))).decision).toBe(decision);
});

test.each([
  [{ subject: undefined }, "subject"],
  [{ action: undefined }, "action"],
  [{ resource: undefined }, "resource"],
  [{ subject: { id: "alice" } }, "subject.type"],
  [{ subject: { type: "user" } }, "subject.id"],
  [{ action: {} }, "action.name"],
  [{ resource: { id: "record-1" } }, "resource.type"],
  [{ resource: { type: "record" } }, "resource.id"],
  [{ subject: "alice" }, "subject"],
  [{ action: { name: 123 } }, "action.name"],
  [{ resource: { type: "no-gate", id: "record" } }, "resource.type"],
])("%j is a 400 that names %s", async (changes, field) => {
  expect(await worker.call("harness", EVALUATE, access(changes))).toMatchObject({ status: 400, body: { field } });
});

test("a body that is empty, broken or of another type is a 400", async () => {
  for (const request of [[""], ["{"], [access(), { "content-type": "text/plain" }]])
    expect((await worker.call("harness", EVALUATE, ...request)).status).toBe(400);
});

test("properties that are too long are refused and not dropped, and a confined key stays confined", async () => {
  const long = access({ resource: record("record-1", { status: "x".repeat(3000) }) });
  expect((await worker.call("harness", EVALUATE, long)).body).toMatchObject({
    code: "LimitExceeded",
    field: "resource.properties",
  });
  expect(await worker.call("elsewhere", EVALUATE, access())).toMatchObject({
    status: 403,
    body: { field: "resource.type" },
  });
});

test("an approval for one resource passes no other", async () => {
  const evaluate = (id, properties) =>
    worker.ok("agent", EVALUATE, access({ action: remove(false), resource: record(id, properties) }));
  const { id } = await worker.ok("agent", "POST /approvals", { decisionId: (await evaluate("record-1")).context.id });
  await worker.ok("reviewer", `POST /approvals/${id}/approve`);
  const { overrideToken } = await worker.ok("agent", `GET /approvals/${id}`);
  expect((await evaluate("record-2", { overrideToken })).decision).toBe(false);
  expect((await evaluate("record-1", { overrideToken })).decision).toBe(true);
});
