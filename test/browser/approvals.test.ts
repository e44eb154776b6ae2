import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { describeInBrowser, overflowOf, PHONE, seriousViolations } from "../support/browser.ts";
import { scoreCheck, scoreSource } from "../support/gates.ts";
import { inFlight } from "../support/worker.ts";
import { sees, startOverNetwork } from "./console-setting.ts";

const FILES = {
  "gates/scored/gate.ts": scoreSource(),
  "gates/brief/gate.ts": scoreSource("approvals: { tokenMs: 1000 },"),
  "gates/busy/gate.ts": scoreSource(),
};

describeInBrowser("approving in the console, on a phone", () => {
  let setting, worker, network, page;
  const button = (name, within = page) => within.getByRole("button", { name });
  const cardOf = (callId) => page.getByRole("article").filter({ hasText: callId });
  const dialog = () => page.getByRole("dialog");
  const stateOf = async ({ id }) => (await worker.ok("admin", `GET /approvals/${id}`)).state;
  const places = () =>
    page
      .locator(".pair button")
      .evaluateAll((all) => all.map((one) => Math.round(one.getBoundingClientRect().top + scrollY)));

  async function ask(callId, gate = "scored", key = "harness") {
    const candidates = [{ name: "refund", args: { dollars: 990 }, score: 0.5 }];
    const { id: decisionId } = await worker.check(
      scoreCheck(0.5, { gate, callId, candidates, group: crypto.randomUUID() }),
      key,
    );
    return worker.ok(key, "POST /approvals", { decisionId });
  }

  /** A fresh queue, with these in it. */
  async function show(...callIds) {
    await setting.visit("review");
    await sees(page, "Label a random sample");
    await setting.visit("approvals?gate=scored");
    for (const callId of callIds) await cardOf(callId).waitFor();
  }

  /** Taps one spot again and again, whatever comes to lie there. */
  async function tapRepeatedly(target, times) {
    await target.click({ trial: true });
    const { x, y, width, height } = await target.boundingBox();
    await page.mouse.click(x + width / 2, y + height / 2, { clickCount: times });
  }

  async function approve(card) {
    await button("Approve", card).click();
    await button("Approve", dialog()).click();
  }

  beforeAll(async () => {
    const keys = [{ name: "second", scopes: ["check", "evidence"] }];
    setting = await startOverNetwork(FILES, { key: "reviewer", tab: { viewport: PHONE }, keys });
    ({ worker, network, page } = setting);
  });
  afterEach(() => {
    network.rule = () => undefined;
    expect(setting.problems.splice(0)).toEqual([]);
  });
  afterAll(() => setting?.stop());

  test("a failed refresh covers and moves no answer, and no burst of taps gives one", async () => {
    const asked = [await ask("first"), await ask("second")];
    await show("first", "second");
    const before = await places();
    network.rule = () => "cut";
    await sees(page, "Not updated since");
    await sees(cardOf("second"), "Last known to wait");
    expect(await places()).toEqual(before);
    const retry = await button("Try again").boundingBox();
    expect(retry.y + retry.height).toBeLessThan((await cardOf("first").boundingBox()).y);
    expect([await overflowOf(page), await seriousViolations(page)]).toEqual([0, []]);
    const release = network.hold(/^GET/);
    await tapRepeatedly(button("Try again"), 2);
    release();
    await sees(page, "2 waiting");
    expect(await places()).toEqual(before);

    await tapRepeatedly(button("Approve", cardOf("first")), 3);
    await sees(dialog(), "990");
    await button("Cancel", dialog()).click();
    // What the dialog covered does not take the tap that follows.
    const denyAtOnce = (card) => {
      card.querySelector(".pair .primary").click();
      setTimeout(() => {
        card.querySelector("dialog [type=submit]").click();
        card.querySelector("dialog [type=button]").click();
        card.querySelector(".pair .bad").click();
      });
    };
    await button("Deny", cardOf("first")).click({ trial: true });
    await cardOf("first").evaluate(denyAtOnce);
    await approve(cardOf("second"));
    await sees(cardOf("second"), "by reviewer");
    expect(await Promise.all(asked.map(stateOf))).toEqual(["pending", "approved"]);
  });

  test("keeps a typed note across tabs, and shows only success when the reply to an answer is lost", async () => {
    const asked = await ask("lost");
    await show("lost");
    await cardOf("lost").getByLabel("Note").fill("not today");
    await page.getByRole("link", { name: "Answered" }).click();
    await show("lost");
    const before = await places();
    network.rule = (route) => (route.startsWith("POST") ? "cut" : undefined);
    await button("Deny", cardOf("lost")).click();
    await sees(cardOf("lost"), "It still waits");
    // What was read before the second try says nothing of it.
    const { promise: slow, resolve: release } = Promise.withResolvers();
    network.rule = (route) => (route.startsWith("POST") ? "lose" : slow);
    await button("Deny", cardOf("lost")).click();
    await sees(cardOf("lost"), "may or may not have arrived");
    expect(await places()).toEqual(before);
    network.rule = () => undefined;
    release(undefined);
    await sees(cardOf("lost"), /denied by reviewer/);
    expect(await cardOf("lost").getByRole("alert").count()).toBe(0);
    expect(await worker.ok("harness", `GET /approvals/${asked.id}`)).toMatchObject({ note: "not today" });
  });

  test("a request that left the queue never looks open, and a long note does not hide who answered", async () => {
    const [gone, raced] = [await ask("gone"), await ask("raced")];
    await show("gone", "raced");
    await button("Approve", cardOf("raced")).click();
    network.rule = (route) => (route.startsWith("GET /approvals/") ? "cut" : undefined);
    for (const { id } of [gone, raced])
      await worker.ok("admin", `POST /approvals/${id}/deny`, { note: "No. ".repeat(500) });
    await sees(cardOf("gone"), "It no longer waits");
    await button("Approve", dialog()).click();
    await dialog().waitFor({ state: "detached" });
    expect(await button(/Approve|Deny/, cardOf("gone")).count()).toBe(0);
    network.rule = () => undefined;
    await sees(cardOf("raced"), "Your answer came too late");
    const who = cardOf("gone").getByText(/denied by admin/);
    const [line, box] = [await who.boundingBox(), await cardOf("gone").locator(".answer").boundingBox()];
    expect([line.y >= box.y, line.y + line.height <= box.y + box.height]).toEqual([true, true]);
  });

  test("an approval whose token has expired says so", async () => {
    await ask("unused", "brief");
    await setting.visit("approvals?gate=brief");
    await approve(cardOf("unused"));
    await sees(cardOf("unused"), /expired unused, after approval by reviewer/);
  });

  test("pages through all that waits and all that was answered, by gate", async () => {
    const numbers = [...Array(160).keys()];
    const asked = await inFlight(numbers, (n) => ask(`busy-${n}.`, "busy", n % 2 ? "harness" : "second"));
    await inFlight(asked.slice(0, 55), ({ id }) => worker.ok("admin", `POST /approvals/${id}/deny`));
    const cards = () => page.locator("article").count();
    await page.getByLabel("Gate").selectOption("busy");
    await sees(page, "100+ waiting");
    await page.getByText("Show more").click();
    await sees(page, "105 waiting");
    expect(await cards()).toBe(105);
    await page.locator(".pills").getByText("Answered").click();
    await page.getByText("Older", { exact: true }).click();
    await expect.poll(cards, { timeout: 20_000 }).toBe(55);
  });
});
