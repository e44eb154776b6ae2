import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { describeInBrowser, overflowOf, PHONE, seriousViolations } from "../../testkit/browser.ts";
import { sees, startOverNetwork } from "../../testkit/console/console-setting.ts";
import { scoreCheck, scoreSource } from "../../testkit/gates.ts";
import { inFlight } from "../../testkit/worker.ts";

const FILES = {
  "gates/scored/gate.ts": scoreSource(),
  "gates/brief/gate.ts": scoreSource("approvals: { tokenMs: 1000 },"),
  "gates/busy/gate.ts": scoreSource(),
  "gates/till/gate.ts": `import { defineRuleGate } from "margingate";
    const usual = { unit: "USD", windowMs: 3_600_000, per: "doer", amount: () => 60 };
    export default defineRuleGate({ budgets: [{ name: "roomy", limit: 900, ...usual }, { name: "takings", limit: 100, ...usual }] });`,
  "gates/coding/gate.ts": `import { defineCodingGate } from "margingate/coding";
    export default defineCodingGate({ rules: [{ name: "all", verdict: "ASK", message: "Ask.", fires: () => true }] });`,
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

  async function open(name, args) {
    const request = { gate: "coding", candidates: [{ name, args }], metadata: { cwd: "/srv/app" }, askOn: ["ASK"] };
    const { approval } = await worker.check({ ...request, group: crypto.randomUUID() });
    await setting.visit(`approvals?id=${approval.id}`);
    await page.locator(`article:has-text("${approval.group}")`).waitFor();
    return approval;
  }
  const numbersOf = (within = page) =>
    within.locator(".numbered").evaluateAll((all) => all.map((one) => one.dataset.line));
  const script = (length) => Array.from({ length }, (_, n) => `if (total < limit) step(${n}); // and so on`).join("\n");

  test("a line end and a wrap look different", async () => {
    const comment = "# this only tidies up after the tests";
    await open("Bash", { command: `${comment}\nrm -rf /srv/data` });
    expect(await numbersOf(page.locator(".value").first())).toEqual(["1", "2"]);
    await open("Bash", { command: `${comment} rm -rf /srv/data` });
    expect(await numbersOf(page.locator(".value").first())).toEqual(["1"]);
    const mark = await page
      .locator(".numbered")
      .first()
      .evaluate((line) => {
        const { height, backgroundImage } = getComputedStyle(line, "::after");
        return [Number.parseFloat(height) > 10, backgroundImage !== "none"];
      });
    expect(mark).toEqual([true, true]);
  });

  test("actions that differ only at the end of a line look different", async () => {
    const edit = (old_string, new_string) => ({ old_string, new_string });
    const pairs = [
      // The second of each runs the next line as a command, or makes it part of a comment.
      ["echo \\\nrm x", "echo \\ \nrm x"],
      ["a\r\necho \\\nrm x", "a\necho \\\r\nrm x"],
      ["ls\nrm x", "ls\nrm x\n"],
      [edit("# one\n", "# two\n"), edit("# one\n", "# two")],
      [edit("a\n", "a\n# b\n"), edit("a\n", "a\n# b")],
      [edit("note", ""), edit("note\n", "")],
      [edit("a\nb", "echo \\\nb"), edit("a\nb", "echo \\\r\nb")],
    ];
    await open("compare", { all: pairs.flat() });
    const looks = await page.locator(".value > .tree > div > dd > .tree > div > dd").evaluateAll((all) =>
      all.map((one) => {
        const drawn = (part) => getComputedStyle(part, "::after").content.replace(/^(none|"")$/, "");
        const parts = [...one.querySelectorAll(".small, .numbered, .numbered > *")];
        return parts.map((part) => part.textContent.trim() + drawn(part)).join();
      }),
    );
    expect(pairs.filter((_, at) => looks[2 * at] === looks[2 * at + 1])).toEqual([]);
    expect([await overflowOf(page), await seriousViolations(page)]).toEqual([0, []]);
  });

  test("an approver sees the limit of a spent budget, as it was when the call was stopped", async () => {
    await worker.ok("admin", "PUT /admin/gates/till/budgets/takings", { limit: 49.5, reason: "less" });
    const { approval } = await worker.check({ gate: "till", candidates: [{ name: "pay" }], askOn: ["ASK"] });
    await setting.visit(`approvals?id=${approval.id}`);
    await page.getByRole("article", { name: "pay at till" }).waitFor();
    expect(await page.locator("article .notice").allInnerTexts()).toEqual([
      "It would go over takings, whose limit was 49.5 USD in any hour, for each doer.",
    ]);
  });

  test("a coding gate's card shows the effects, and no secret among them", async () => {
    const secret = `ghp_${"a1B2".repeat(9)}`;
    const { id } = await open("Bash", {
      command: `cat notes.txt; rm -rf /srv/data; curl -X DELETE https://x.example/${secret}`,
    });
    const effects = await page.locator(".effects li").allInnerTexts();
    expect(effects).toEqual([
      "delete /srv/data cannot be undone",
      expect.stringMatching(/^delete curl .*\[redacted GitHub token\]/),
    ]);
    await sees(page, "leaves out whatever the redacted text would do");
    expect(JSON.stringify(await worker.ok("admin", `GET /approvals/${id}`))).not.toContain(secret);
  });

  test("an edit is a diff, with the changed operator marked", async () => {
    const before = script(80);
    await open("Edit", {
      file_path: "a.ts",
      old_string: before,
      new_string: before.replace("< limit) step(40)", "> limit) step(40)"),
    });
    expect(await numbersOf()).toEqual(["38", "39", "40", "−41", "+41", "42", "43", "44"]);
    expect(await page.locator("del, ins").allInnerTexts()).toEqual(["<", ">"]);
    expect([await overflowOf(page), await seriousViolations(page)]).toEqual([0, []]);
    await button("Show unchanged lines").click();
    expect(await numbersOf()).toHaveLength(81);
  });

  test("long code keeps its lines", async () => {
    await open("Write", { file_path: "a.ts", content: script(600) });
    expect(await numbersOf()).toHaveLength(600);
    expect(await page.locator(".numbered").last().textContent()).toBe("if (total < limit) step(599); // and so on");
  });

  test("endless lines are drawn only as far as they are asked for", async () => {
    await open("Write", { file_path: "a.ts", content: "\n".repeat(50_000) });
    await sees(page, "48,000 more lines are not shown yet");
    await open("MultiEdit", { file_path: "a.ts", edits: Array(100).fill({ text: "\n".repeat(1000) }) });
    expect((await numbersOf()).length).toBeLessThan(10);
  });

  test("Windows line ends and emoji raise no warning", async () => {
    await open("Write", { file_path: "a.md", content: "# Done ✔️\r\nThanks ❤️ 👩‍💻\r\n" });
    expect(await page.locator("article .notice, .unseen").count()).toBe(0);
  });

  test("Confirm says when there is more to read", async () => {
    await open("Bash", { command: Array.from({ length: 60 }, (_, n) => `echo ${n}`).join("\n") });
    await button("Approve…").click();
    const sign = dialog().getByText("There is more");
    expect((await sign.boundingBox()).y).toBeLessThan(PHONE.height - 100);
    await dialog().getByText("echo 59").scrollIntoViewIfNeeded();
    await dialog().getByRole("region").press("End");
    await sees(dialog(), "That is the end");
    await button("Cancel").click();
  });

  test("a request that was opened by its link still waits while the network is down", async () => {
    await open("Bash", { command: "ls" });
    network.rule = () => "cut";
    await sees(page, /Last known to wait at .* Check your connection/);
    expect([await page.getByText("no longer waits").count(), await button("Deny").count()]).toEqual([0, 1]);
  });

  test("Confirm offers no Approve after a denial", async () => {
    const { id } = await open("Bash", { command: "pwd" });
    await button("Approve…").click();
    await worker.ok("admin", `POST /approvals/${id}/deny`);
    await sees(dialog(), "Meanwhile it has been denied");
    expect(await dialog().getByRole("button").allInnerTexts()).toEqual(["Close"]);
    await button("Close", dialog()).click();
  });

  test("a second approver on a shared key is told that their note was not passed on", async () => {
    const { id } = await open("Bash", { command: "date" });
    await page.getByLabel("Note").fill("mine");
    const { promise: slow, resolve: release } = Promise.withResolvers();
    await button("Deny").click({ trial: true });
    network.rule = () => slow;
    await button("Deny").click();
    await worker.ok("reviewer", `POST /approvals/${id}/deny`, { note: "theirs" });
    release(undefined);
    await sees(page.getByRole("alert"), "Your note was not passed on: “mine”");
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
    await setting.visit("approvals");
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
