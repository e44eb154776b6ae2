/** @module-tag long */
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { describeInBrowser, launchBrowser, overflowOf, PHONE, seriousViolations } from "../../testkit/browser.ts";
import { MARKUP, sees, signInAt } from "../../testkit/console/console-setting.ts";
import { deployProject, eventually, SHORT_LEASE } from "../../testkit/worker.ts";
import { DEPOT, depotCheck } from "../support/depot.ts";

const ON_A_PHONE = { viewport: PHONE, isMobile: true, hasTouch: true };
const FILES = {
  "gates/depot/gate.ts": DEPOT,
  "gates/till/gate.ts": `import { defineRuleGate } from "margingate";
    export default defineRuleGate({ budgets: [{ name: "takings", limit: 5000, unit: "cents", windowMs: 3_600_000, amount: () => 6000 }] });`,
};

describeInBrowser("the console's controls, on a phone", () => {
  let worker, browser, page, problems;
  const visit = (address) => page.goto(`${worker.url}/console#${address}`);
  const tap = (name, within = page) => within.getByRole("button", { name }).tap();
  const dialog = () => page.getByRole("dialog");
  const bannerOf = (tab) => tab.getByRole("region", { name: "Halts" });
  const halts = async () => (await worker.ok("admin", "GET /admin/halts")).halts;

  async function confirm(verb, reason) {
    await dialog().getByLabel("Reason").fill(reason);
    await tap(verb, dialog());
    await dialog().waitFor({ state: "detached" });
  }

  async function isSound() {
    expect(await seriousViolations(page)).toEqual([]);
    expect(await overflowOf(page)).toBe(0);
    expect(await page.evaluate(() => innerWidth)).toBe(PHONE.width);
  }

  beforeAll(async () => {
    [worker, browser] = await Promise.all([deployProject(FILES, SHORT_LEASE), launchBrowser()]);
    await worker.check(depotCheck(12.5, { doer: MARKUP, group: MARKUP }));
    ({ page, problems } = await signInAt(browser, worker, "admin", "gates", ON_A_PHONE));
  });
  afterEach(async () => {
    expect(problems.splice(0)).toEqual([]);
    expect(await page.locator("#root img, #root b").count()).toBe(0);
  });
  afterAll(() => Promise.all([browser?.close(), worker?.stop()]));

  test("halts only with a reason, says so on every page and in the ledger, and resumes", async () => {
    await tap("Halt…");
    await tap("Halt", dialog());
    await isSound();
    expect(await halts()).toEqual([]);
    await confirm("Halt", MARKUP);
    expect(await halts()).toEqual([{ reason: MARKUP, by: "admin", at: expect.any(String) }]);
    for (const view of ["drift", "approvals", "decisions", "review", "gates"]) {
      await visit(view);
      await sees(bannerOf(page), "Halted: every gate");
    }
    expect(await bannerOf(page).innerText()).toMatch(/By admin, .*: “<img src=x/);
    await isSound();

    const { id } = await eventually(async () => {
      const reply = await worker.check(depotCheck(0, { metadata: { cwd: MARKUP } }));
      return reply.decision === "REJECT_HALTED" && reply;
    });
    await visit(`decisions?gate=depot&id=${id}`);
    await sees(page, /admin had halted every gate, on .*: “<img/);
    expect(await page.locator(".string").first().innerText()).toBe(`"${MARKUP}"`);

    await tap("Resume…");
    await confirm("Resume", "mended");
    expect(await halts()).toEqual([]);
    await bannerOf(page).getByText("Halted").waitFor({ state: "detached" });
    await visit("gates?gate=depot");
    await sees(page, /admin resumed every gate: “mended”/);
  });

  test("halts one doer at one gate", async () => {
    await tap("Halt…");
    await dialog().getByLabel("Gate").selectOption("depot");
    await dialog().getByLabel("Doer").selectOption(MARKUP);
    await confirm("Halt", "one");
    expect(await halts()).toMatchObject([{ gate: "depot", doer: MARKUP }]);
    await page.reload();
    await sees(page.getByRole("row").filter({ hasText: MARKUP }), "HALTED");
    await worker.ok("admin", "POST /admin/halt", { reason: "all" });
    await tap("Resume… every gate");
    await sees(dialog(), /Still halted afterwards: the doer .* at the gate "depot"/);
    await confirm("Resume", "all over");
    expect(await halts()).toMatchObject([{ gate: "depot", doer: MARKUP }]);
    await bannerOf(page).getByText("Halted: every gate").waitFor({ state: "detached" });
    await tap("Resume…");
    await confirm("Resume", "over");
    expect(await halts()).toEqual([]);
  });

  test("an approver sees metadata and a halt, which moves no button as it comes and goes", async () => {
    const check = depotCheck(50, { metadata: { cwd: `${MARKUP}\u202e` } });
    const { id: decisionId } = await eventually(async () => {
      const reply = await worker.check(check);
      return reply.decision === "ASK" && reply;
    });
    await worker.ok("harness", "POST /approvals", { decisionId });
    const { page } = await signInAt(browser, worker, "reviewer", "approvals", ON_A_PHONE);
    await sees(page, "Stated by the caller");
    expect(await page.getByRole("article").innerText()).toMatch(/invisible.*"<img src=x.*U\+202E"/s);
    const place = () => page.getByRole("button", { name: "Approve" }).boundingBox();
    const toFoot = () => page.evaluate(() => scrollTo(0, document.body.scrollHeight));
    await toFoot();
    const before = await place();
    await worker.ok("admin", "POST /admin/halt", { reason: "a long story. ".repeat(100) });
    await sees(bannerOf(page), "Halted: every gate");
    expect(await place()).toEqual(before);
    expect(await page.getByRole("button", { name: /Halt|Resume/ }).count()).toBe(0);

    await toFoot();
    const above = await place();
    const covered = await bannerOf(page).boundingBox();
    expect(above.y + above.height).toBeLessThan(covered.y);
    await worker.ok("admin", "POST /admin/resume", { reason: "over" });
    await bannerOf(page).getByText("Halted").waitFor({ state: "detached" });
    expect(await place()).toEqual(above);
    expect(await bannerOf(page).boundingBox()).toEqual(covered);
    // A second tap on Close lands on whatever the banner covered.
    await page.evaluate(() => {
      for (const selector of [".halts button", ".pair .bad"]) document.querySelector(selector).click();
    });
    await bannerOf(page).waitFor({ state: "hidden" });
    await page.getByRole("button", { name: "Deny" }).tap({ trial: true });
    expect((await worker.ok("reviewer", "GET /approvals")).approvals).toHaveLength(1);
    await page.context().close();
  });

  test("shows a gate of rules alone with its budgets, and changes a limit", async () => {
    await visit("gates?gate=depot");
    await page.reload();
    const budget = page.getByRole("region", { name: "Budget all litres" });
    await sees(budget, "12.5 used, 4,987.5 left");
    expect(await page.locator("main").innerText()).not.toMatch(/λ|Calibrat|Measured harm|VOID/);
    await tap("Change limit…", budget);
    await dialog().getByLabel("New limit").fill("12.5");
    await confirm("Change", MARKUP);
    await sees(budget, "Used up");
    await sees(page, /admin set the limit of all litres to 12.5/);
    const byTask = page.getByRole("region", { name: "Budget litres/task" });
    await byTask.locator("summary").tap();
    await sees(byTask, `${MARKUP}: 12.5 used, 87.5 left`);
    await isSound();
    await tap("Restore limit…", budget);
    await confirm("Restore", "rain");
    await sees(budget, "4,987.5 left");
  });

  test("a spent budget's decision shows the limit, and amounts have their unit", async () => {
    const { id } = await worker.check({ gate: "till", candidates: [{ name: "pay" }] });
    await visit(`decisions?gate=till&id=${id}`);
    await sees(page, "The limit of takings is now 5,000 cents in any hour");
    await visit("gates?gate=till");
    await sees(page, "0 cents used, 5,000 cents left");
    await tap("Change limit…");
    await dialog().getByLabel("New limit, in cents").fill("5000");
    await confirm("Change", "the same");
    await sees(page, "set the limit of takings to 5,000 cents");
  });

  test("a limit of 1e300 fits the screen", async () => {
    await worker.ok("admin", "PUT /admin/gates/depot/budgets/all%20litres", { limit: 1e300, reason: "no limit" });
    await visit("gates");
    await sees(page, "no limit");
    expect([await overflowOf(page), await page.evaluate(() => innerWidth)]).toEqual([0, PHONE.width]);
    await worker.ok("admin", "PUT /admin/gates/depot/budgets/all%20litres", { limit: null, reason: "over" });
  });

  test("a halt of a doer that never used that gate says so", async () => {
    onTestFinished(() => worker.ok("admin", "POST /admin/resume", { reason: "over", gate: "till", doer: MARKUP }));
    await tap("Halt…");
    await dialog().getByLabel("Doer").selectOption(MARKUP);
    expect(await dialog().getByText("stop nobody").count()).toBe(0);
    await dialog().getByLabel("Gate").selectOption("till");
    await sees(dialog(), "has made no check at till");
    await confirm("Halt", "a slip");
    await sees(bannerOf(page), "This may stop nobody");
  });

  test("Resume names what it lifts, before and after", async () => {
    await worker.ok("admin", "POST /admin/halt", { reason: "a drill", gate: "till" });
    await page.reload();
    await tap("Resume…");
    await sees(dialog(), /lifts the halt of the gate "till", set by admin, .*“a drill”/);
    await confirm("Resume", "over");
    await sees(bannerOf(page), 'Lifted: the gate "till"');
  });

  test("says when the list of halts cannot be loaded", async () => {
    await page.route("**/admin/halts", (route) => route.abort());
    onTestFinished(() => page.unrouteAll());
    await page.reload();
    await sees(bannerOf(page), "Could not find out whether anything is halted");
  });
});
