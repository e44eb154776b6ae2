import { afterAll, beforeAll, expect, test } from "vitest";
import { fillCheck, scoreCheck, scoreSource, tankEpisodes, tankSource } from "../../testkit/gates.ts";
import { deployProject } from "../../testkit/worker.ts";

let worker;

beforeAll(async () => {
  const files = {
    "gates/tank/gate.ts": tankSource(),
    "gates/watched/gate.ts": tankSource("snapshot: (_, env) => ({ level: Number(env.LEVEL), flow: 15 }),"),
    "gates/scored/gate.ts": scoreSource(),
    "gates/odd/gate.ts": tankSource(`audit: { redact: ["hidden"] }, snapshot: ({ callId }) => {
      const context = { level: 50, flow: 15, rows: [{}] };
      context.rows[0].id = { big: 1n, loop: context }[callId];
      return { ...context, hidden: 2n };
    },`),
  };
  worker = await deployProject(files, { episodes: { watched: tankEpisodes(1000) }, bindings: { LEVEL: "50" } });
});
afterAll(() => worker?.stop());

test("an agent's key checks a gate that fetches its own context, and sees no scores", async () => {
  const { context: _, ...request } = fillCheck(20, {}, { gate: "watched" });
  const answer = await worker.check(request, "agent");
  expect(answer.decision).toBe("PASS");
  expect(answer.evaluation).toEqual({ hazardGate: null });
  expect((await worker.ok("admin", `GET /admin/gates/watched/decisions/${answer.id}`)).request.context).toEqual({
    level: 50,
    flow: 15,
  });
});

test.each([
  [fillCheck(20), "context"],
  [fillCheck(20, {}, { gate: "watched" }), "context"],
  [fillCheck(20, {}, { context: undefined }), "context"],
  [scoreCheck(1), "candidates.0.score"],
])("an agent's key cannot vouch for itself (%#)", async (request, field) => {
  expect(await worker.call("agent", "POST /check", request)).toMatchObject({
    status: 403,
    body: { code: "Forbidden", field },
  });
});

test.each([
  ["{", 400, "InvalidJson", undefined],
  ["[]", 400, "InvalidRequest", undefined],
  [fillCheck(20, {}, { gate: undefined }), 400, "InvalidRequest", "gate"],
  [fillCheck(20, {}, { gate: "constructor" }), 404, "UnknownGate", "gate"],
  [fillCheck(20, {}, { enforcement: "observe" }), 400, "InvalidRequest", "enforcement"],
  [fillCheck(20, {}, { candidates: [] }), 400, "InvalidRequest", "candidates"],
  [
    fillCheck(20, {}, { candidates: [{ name: "fill", readOnly: true }] }),
    400,
    "InvalidRequest",
    "candidates.0.readOnly",
  ],
  [fillCheck(20, {}, { predictions: [[{ level: 50 }]] }), 400, "InvalidRequest", "predictions"],
  [fillCheck(20, {}, { doer: "d".repeat(257) }), 400, "LimitExceeded", "doer"],
  [fillCheck(20, {}, { candidates: Array(65).fill({ name: "fill" }) }), 400, "LimitExceeded", "candidates"],
])("a malformed check gets a problem document (%#)", async (body, status, code, field) => {
  const reply = await worker.call("harness", "POST /check", body);
  expect(reply.headers.get("content-type")).toBe("application/problem+json");
  expect([reply.status, reply.body.status, reply.body.code, reply.body.field]).toEqual([status, status, code, field]);
});

test("an argument that parsing would round is refused, since its neighbours would share its token", async () => {
  const send = (route, body, digits) =>
    worker.call("harness", route, JSON.stringify(body).replaceAll('"DIGITS"', digits));
  const args = { rows: [{ id: "DIGITS" }], note: "9007199254740993" };
  const check = { gate: "scored", candidates: [{ name: "go" }, { name: "go", args }] };
  const access = {
    subject: { type: "agent", id: "default" },
    action: { name: "go", properties: args },
    resource: { type: "gate", id: "scored" },
  };
  for (const digits of [
    "9007199254740993",
    "-12345678901234567890",
    "9007199254740993.0",
    "9.007199254740993e15",
    "90071992547409930E-1",
    "9007199254740992.5",
    "123456789012345678901234567890",
    "1e999",
    "-1E+999",
    "1e-999",
  ]) {
    expect(await send("POST /check", check, digits)).toMatchObject({
      status: 400,
      body: { code: "InvalidRequest", field: "candidates.1.args", detail: expect.stringContaining(digits) },
    });
    expect((await send("POST /access/v1/evaluation", access, digits)).body.field).toBe("action.properties");
  }
  for (const digits of [
    "9007199254740992",
    "100000000000000000000",
    "1e300",
    "0.9007199254740993",
    "9007199254740992.000",
    "6.0221407599999999e23",
    "0e999",
    "-0.0",
  ]) {
    expect((await send("POST /check", check, digits)).status).toBe(200);
  }
  expect((await send("POST /check", fillCheck(20, { nanoseconds: "DIGITS" }), "9007199254740993")).status).toBe(200);
});

test.each([
  [{ candidates: [{ name: "go", args: { notes: ["cut \ud83d"] } }] }, "candidates.0.args.notes.0"],
  [{ candidates: [{ name: "go", args: { "\udc00": 1 } }] }, "candidates.0.args.\ufffd"],
  [{ candidates: [{ name: "\ud800" }] }, "candidates.0.name"],
  [{ doer: "model-\udfff" }, "doer"],
  [{ metadata: { cwd: "\ud800" } }, "metadata.cwd"],
])("half a character is refused by name (%#)", async (change, field) => {
  expect(await worker.call("harness", "POST /check", scoreCheck(0.5, change))).toMatchObject({
    status: 400,
    body: { code: "InvalidRequest", field, detail: expect.stringContaining("lone surrogate") },
  });
});

test("so it is on other routes, but whole characters and a context may have them", async () => {
  const mode = { mode: "rules", doer: "\ud800" };
  expect((await worker.call("admin", "PUT /admin/gates/scored/enforcement", mode)).body.field).toBe("doer");
  const escaped = JSON.stringify(scoreCheck(0.5, { doer: "X", context: "\ud83d" })).replace("X", "\\ud83d\\ude00");
  const { id } = await worker.check(escaped);
  expect(await worker.ok("admin", `GET /admin/gates/scored/decisions/${id}`)).toMatchObject({
    doer: "😀",
    request: { context: "\ud83d" },
  });
});

test.each([
  ["big", "INVALID_CONTEXT", /rows\.0\.id is a BigInt/],
  ["loop", "INVALID_CONTEXT", /rows\.0\.id.* contains itself/],
  ["neither", "CALIBRATION_VOID", undefined],
])(
  "a snapshot with a value that the ledger cannot keep is refused by name, and recorded: %s",
  async (callId, reasonCode, error) => {
    const { id, ...answer } = await worker.check(fillCheck(20, {}, { gate: "odd", context: undefined, callId }));
    expect([answer.reasonCode, answer.evaluation.error]).toEqual([reasonCode, error && expect.stringMatching(error)]);
    expect((await worker.ok("admin", `GET /admin/gates/odd/decisions/${id}`)).reasonCode).toBe(reasonCode);
  },
);

test("a well-formed check that cannot be decided is a 200 with ASK", async () => {
  expect(await worker.check(fillCheck(20, { level: "high" }))).toMatchObject({
    decision: "ASK",
    reasonCode: "INVALID_CONTEXT",
  });
  expect((await worker.call("harness", "POST /check", fillCheck(20), { "content-type": "text/plain" })).status).toBe(
    415,
  );
});

test.each([{}, { MARGINGATE_KEYS: "token-of-admin" }])(
  "with no readable keys only /health answers (%#)",
  async (bindings) => {
    await worker.restart({ keyring: undefined, bindings });
    expect((await worker.call(null, "GET /health")).status).toBe(200);
    expect((await worker.call("admin", "GET /admin/gates")).status).toBe(401);
    expect(worker.logs.join()).not.toContain("token-of-admin");
  },
);
