import { execFileSync } from "node:child_process";
import { readdirSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { openState } from "../../cli/serve/state.ts";
import { lockState } from "../../cli/serve/state-lock.ts";
import { answered, budgetsOf, payCheck, paySource } from "../../testkit/controls/gates.ts";
import { eventually } from "../../testkit/worker.ts";
import { project } from "../cli/fixtures.ts";
import { childrenOf, isUp, KEYRING, serving, TOKENS } from "./support.ts";

const budget = 'budgets: [{ name: "day", limit: 9000, windowMs: 86_400_000, amount: dollars }]';
const FILES = { ...KEYRING, "gates/pay/gate.ts": paySource(budget) };
const IN_USE = /the state folder .* is in use by another/;

const on = (state, command = "serve") => ({ command, args: ["--state", state] });
const used = async (server) => (await budgetsOf(server, "pay"))[0].used;

test("takes over the state of a dev that was killed, whole; and a restored backup verifies, starts halted, and revives no token", async () => {
  const made = await project(FILES);
  const verify = ({ url }) =>
    made.run(["ledger", "verify", "pay", "--url", url], { env: { MARGINGATE_KEY: TOKENS.admin } });
  const dev = await serving(made, on("state", "dev"));
  const first = await dev.check(payCheck("pay", 100));
  const approved = await answered(dev, payCheck("pay", 2000));
  await dev.ok("admin", "POST /admin/halt", { reason: "before", doer: "halted" });
  symlinkSync("state", join(made.dir, "link"));
  await Promise.all(
    ["serve", "dev"].map((command) => expect(serving(made, on("link", command))).rejects.toThrow(IN_USE)),
  );
  await dev.stop("SIGKILL");

  const moved = await serving(made, on("state"));
  expect(await isUp(dev)).toBe(false);
  expect(await used(moved)).toBe(100);
  await moved.ok("reviewer", "POST /outcomes", { decisionId: first.id, unsafe: false });
  await moved.stop();
  execFileSync("tar", ["-czf", "backup.tgz", "-C", "state", "."], { cwd: made.dir });

  const later = await serving(made, on("state"));
  expect((await later.check(approved)).decision).toBe("PASS");
  await later.ok("admin", "POST /admin/halt", { reason: "after" });
  expect((await later.stop()).stderr).not.toContain("restored");

  execFileSync("sh", ["-c", "mv state old && mkdir state && tar -xzf backup.tgz -C state"], { cwd: made.dir });
  // It dies before it has served anything.
  const { stderr } = await (await serving(made, on("state"))).stop("SIGKILL");
  expect(stderr).toMatch(/is a copy or a restored backup.*margingate resume/);
  const halted = await serving(made, on("state"));
  expect((await halted.check(payCheck("pay", 1))).decision).toBe("REJECT_HALTED");
  expect(await halted.ok("admin", "POST /admin/resume", { reason: "checked" })).toMatchObject({
    lifted: [{ by: "margingate serve", reason: expect.stringContaining("restored") }],
    halts: [{ doer: "halted" }],
  });
  await halted.stop("SIGKILL");

  const restored = await serving(made, on("state"));
  expect(await verify(restored)).toMatchObject({ code: 0 });
  expect(await used(restored)).toBe(100);
  expect((await restored.check(payCheck("pay", 1, "pot", { doer: "halted" }))).decision).toBe("REJECT_HALTED");
  expect((await restored.check(payCheck("pay", 1))).decision).toBe("PASS");
  const replayed = await restored.call("harness", "POST /check", approved);
  expect(JSON.stringify(replayed.body)).toMatch(/TokenExpired/);
  expect((await restored.check(await answered(restored, payCheck("pay", 3000)))).decision).toBe("PASS");
});

test("state with no record, as from an older dev, may be a backup too", async () => {
  const { dir } = await project({ "older/do/margingate-ApprovalObject/a.sqlite": "" });
  expect([(await openState(join(dir, "older"))).isCopy, (await openState(join(dir, "new"))).isCopy]).toEqual([
    true,
    false,
  ]);
});

test("an orphaned workerd keeps the folder locked for as long as it lives", async () => {
  const made = await project(FILES);
  const server = await serving(made, on("state"));
  const { workerd, keeper } = childrenOf(server);
  try {
    process.kill(keeper, "SIGKILL");
    await server.stop("SIGKILL");
    expect(await isUp(server)).toBe(true);
    await expect(lockState(join(made.dir, "state"))).rejects.toThrow(IN_USE);
  } finally {
    process.kill(workerd, "SIGKILL");
  }
  await (await eventually(() => lockState(join(made.dir, "state")).catch(() => false))).release();
  expect(readdirSync(join(made.dir, "state/lock"))).toEqual([]);
});

test("of several that ask for a folder at the same moment, one gets it", async () => {
  const { dir } = await project();
  const outcomes = await Promise.allSettled(Array.from({ length: 6 }, () => lockState(dir)));
  onTestFinished(() => Promise.all(outcomes.map(({ value }) => value?.release())));
  expect(outcomes.filter(({ value }) => value)).toHaveLength(1);
  expect(outcomes.filter(({ reason }) => IN_USE.test(reason))).toHaveLength(5);
});

test("a restore is remembered at later starts, and a newer version's state is refused", async () => {
  const { dir, write, read } = await project();
  expect(await openState(dir)).toMatchObject({ isCopy: false, restoredAt: 0 });
  write("copy/serve.json", read("serve.json"));
  const { isCopy, restoredAt } = await openState(join(dir, "copy"));
  expect([isCopy, restoredAt > 0]).toEqual([true, true]);
  expect(await openState(join(dir, "copy"))).toMatchObject({ isCopy: false, restoredAt });
  write("serve.json", '{"version": 2}');
  await expect(openState(dir)).rejects.toThrow("has version 2");
});

test("a start that dies while it renews its record is not taken for a restore", async () => {
  const { dir } = await project();
  await openState(dir);
  // It dies with the new stamp made, and the record not yet written.
  const { stringify } = JSON;
  const dying = vi.spyOn(JSON, "stringify").mockImplementation((value, ...rest) => {
    if (value?.stamp) throw new Error("killed");
    return stringify(value, ...rest);
  });
  await expect(openState(dir)).rejects.toThrow("killed");
  dying.mockRestore();
  expect((await openState(dir)).isCopy).toBe(false);
});

test("a restore that an earlier release has served since brings no halt", async () => {
  const { dir, write } = await project({ "serve.stamp": "" });
  const stamp = String(statSync(join(dir, "serve.stamp"), { bigint: true }).ctimeNs);
  write("serve.json", JSON.stringify({ version: 1, stamp, restoredAt: 5 }));
  expect(await openState(dir)).toMatchObject({ isCopy: false, restoredAt: 5, haltAt: 0 });
});
