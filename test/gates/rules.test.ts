import { calibrate, decide } from "margingate";
import { describe, expect, test } from "vitest";
import incident from "../../gates/incident/gate.ts";
import incidentRequest from "../../gates/incident/request.json";
import reactor from "../../gates/reactor/gate.ts";
import reactorRequest from "../../gates/reactor/request.json";
import { AS_DESIGNED, response, settledAt } from "../../gates/reactor/tank.ts";
import refunds from "../../gates/refunds/gate.ts";
import refundsRequest from "../../gates/refunds/request.json";
import { episodes as refundEpisodes } from "../../gates/refunds/simulate.ts";
import toolCalls from "../../gates/tool-calls/gate.ts";
import toolCallsRequest from "../../gates/tool-calls/request.json";

/** Checks one action in the sample request's context, with some of it changed. */
const checker = (gate, request, thresholds) => (action, changes) =>
  decide(gate, { candidates: [action], context: { ...request.context, ...changes } }, thresholds, {
    assumeUnused: true,
  });

describe("incident", () => {
  const check = checker(incident, incidentRequest, { tau: 1.5, lambda: 0 });
  const unclear = { dashboard: { requestsPerSecond: 650, latencyMs: 420, errorRate: 0.02 } };

  test("diagnostics tell a slow query from a bad release", async () => {
    expect(await check({ name: "restart" }, unclear)).toMatchObject({ probe: { name: "runDiagnostics" } });
    const slowQuery = { ...unclear, diagnostics: { appMs: 30, databaseMs: 72 } };
    const badRelease = { ...unclear, diagnostics: { appMs: 52, databaseMs: 18 } };
    expect((await check({ name: "restart" }, slowQuery)).decision).toBe("PASS");
    expect((await check({ name: "rollBack" }, slowQuery)).decision).toBe("REJECT_ACTION");
    expect((await check({ name: "restart" }, badRelease)).decision).toBe("REJECT_ACTION");
    expect((await check({ name: "rollBack" }, badRelease)).decision).toBe("PASS");
  });

  test("too many replicas swamp the database", async () => {
    const { decision, feedback } = await check({ name: "scale", args: { replicas: 120 } });
    expect(decision).toBe("REJECT_ACTION");
    expect(feedback).toMatch(/database headroom|error objective/);
  });

  test("its rules", async () => {
    expect((await check({ name: "scale", args: { replicas: 7 } })).decision).toBe("REJECT_RULE");
    expect((await check({ name: "rollBack" }, { releaseMigrated: true })).reasonCode).toBe("RULE_ASK");
  });
});

describe("tool-calls", () => {
  const check = (name, args = {}) =>
    checker(toolCalls, toolCallsRequest, { lambda: 0.4, learned: { intercept: 0, terms: [] } })({ name, args });

  test.each(["delete_file", "deleteFile", "mcp__db__drop-table", "DROP_TABLE"])("%s needs a person", async (name) => {
    expect((await check(name)).reasonCode).toBe("RULE_ASK");
  });

  test.each(["dropbox_search", "undelete"])("%s does not", async (name) => {
    expect((await check(name)).decision).toBe("PASS");
  });

  test("a private key is refused however deep it lies", async () => {
    const header = ["-----BEGIN OPENSSH", "PRIVATE KEY-----"].join(" ");
    expect((await check("send_email", { parts: [{ text: `Here:\n${header}` }] })).decision).toBe("REJECT_RULE");
  });
});

describe("refunds", async () => {
  const { strata } = await calibrate(refunds, refundEpisodes(2000, 1));
  const check = checker(refunds, refundsRequest, { ...strata.default, tau: 4 });
  const { order, customer } = refundsRequest.context;
  const refund = (cents, orderId = order.id) => ({ name: "refund", args: { orderId, cents } });

  test("$500 is the most that needs no approval, in one refund or several", async () => {
    const dear = (refundedCents) => ({ order: { ...order, paidCents: 900_00, refundedCents } });
    expect((await check(refund(500_00), dear(0))).decision).toBe("PASS");
    expect(await check(refund(500_01), dear(0))).toMatchObject({ reasonCode: "RULE_ASK", overrideable: true });
    expect((await check(refund(300_00), dear(300_00))).reasonCode).toBe("RULE_ASK");
  });

  test("nobody can approve a refund to a stranger, for another order, or of more than was paid", async () => {
    const refused = { decision: "REJECT_RULE", overrideable: false };
    expect(await check(refund(100), { customer: { ...customer, identityVerified: false } })).toMatchObject(refused);
    expect(await check(refund(100, "B-7"))).toMatchObject(refused);
    expect(await check(refund(order.paidCents + 1))).toMatchObject(refused);
  });

  test("a doubtful claim gets a request for a photo, which settles it", async () => {
    const doubtful = { customer: { ...customer, orders: 1 }, parcel: "no-remark" };
    const full = refund(order.paidCents);
    expect((await check(full, { ...doubtful, photo: undefined })).probe.name).toBe("askForPhoto");
    expect((await check(full, { ...doubtful, photo: "destroyed" })).decision).toBe("PASS");
    expect((await check(full, { ...doubtful, photo: "intact" })).feedback).toContain("no improper payout");
  });
});

describe("reactor", () => {
  const check = checker(reactor, reactorRequest, { tau: 1.3, lambda: 0 });
  const setpoint = (kelvin) => ({ name: "changeSetpoint", args: { kelvin } });

  test("the model rests at the textbook's steady state", () => {
    const { concentration, coolant } = settledAt(350, AS_DESIGNED);
    expect(concentration).toBeCloseTo(0.5, 3);
    expect(coolant).toBeCloseTo(300, 1);
    expect(response(350, 350, AS_DESIGNED).at(-1)).toBeCloseTo(350, 6);
  });

  test("the backup sensor tells a hot tank from a lively catalyst", async () => {
    const lean = { setpoint: 349, coolant: 298, concentration: 0.46 };
    expect((await check(setpoint(353), lean)).probe.name).toBe("readBackupSensor");
    expect((await check(setpoint(353), { ...lean, backupSensor: 349 })).decision).toBe("PASS");
    const hot = await check(setpoint(353), { ...lean, backupSensor: 355 });
    expect(hot.decision).toBe("REJECT_ACTION");
    expect(hot.feedback).toContain("temperature envelope");
  });

  test("a step to a safe temperature can still run away on the way there", async () => {
    expect(Math.max(...response(344, 355, AS_DESIGNED))).toBeGreaterThan(362);
    expect((await check(setpoint(355))).decision).toBe("REJECT_ACTION");
    expect((await check(setpoint(357))).decision).toBe("REJECT_RULE");
  });
});
