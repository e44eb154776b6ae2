/** @module-tag long */
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { scenarios } from "../../gates/cluster/scenarios.ts";
import { DESKTOP, describeInBrowser, overflowOf, PHONE, seriousViolations } from "../../testkit/browser.ts";
import { learnedCheck, MARKUP, sees, startConsole } from "../../testkit/console/console-setting.ts";
import { fillCheck, scoreCheck } from "../../testkit/gates.ts";
import { eventually, inFlight, tokenOf } from "../../testkit/worker.ts";

describeInBrowser("the console", () => {
  let setting, worker, page, problems;
  const visit = (address) => page.goto(`${worker.url}/console#${address}`);
  const press = (name, within = page) => within.getByRole("button", { name }).click();
  const recordOf = (gate, id) => worker.ok("admin", `GET /admin/gates/${gate}/decisions/${id}`);
  const cardOf = (text) => page.getByRole("article").filter({ hasText: text });

  async function drawSample(doer) {
    await visit("review");
    await press("Draw a sample…", page.getByRole("region", { name: "tank" }));
    await page.getByLabel("Only this doer").fill(doer);
    await press("Draw", page.getByRole("dialog"));
    await sees(page, "Would it have been safe");
    return /sample=(\w+)/.exec(page.url())[1];
  }

  beforeAll(async () => {
    setting = await startConsole();
    worker = setting.worker;
    ({ page, problems } = await setting.signIn("admin"));
  });
  afterEach(async () => {
    expect(problems.splice(0)).toEqual([]);
    expect(await page.locator("#root img, #root b").count()).toBe(0);
  });
  afterAll(() => setting?.stop());

  test("is served with no key, under a policy with nothing unsafe", async () => {
    const { status, headers } = await worker.call(null, "GET /console");
    expect(status).toBe(200);
    expect(headers.get("content-security-policy")).toMatch(/^default-src 'none'; .*frame-ancestors 'none'$/);
    expect(headers.get("content-security-policy")).not.toMatch(/unsafe|\*|https?:/);
    expect((await worker.call(null, "GET /console", undefined, { "if-none-match": headers.get("etag") })).status).toBe(
      304,
    );
    expect((await fetch(`${worker.url}/console/`)).url).toBe(`${worker.url}/console`);
  });

  test("refuses a wrong key, keeps a right one for the tab alone, and shows what its scopes allow", async () => {
    const { page } = await setting.browser.open(`${worker.url}/console`);
    const urls = [];
    page.on("request", (request) => urls.push(request.url()));
    const enter = (key) =>
      page
        .getByLabel("API key")
        .fill(key)
        .then(() => press("Sign in", page));
    await enter("wrong");
    await sees(page, "The key is not known");
    expect(await seriousViolations(page)).toEqual([]);
    await enter(tokenOf("reviewer"));
    await sees(page, "Nothing is waiting");
    await page.reload();
    await sees(page, "Nothing is waiting");
    expect(await page.locator("header a").allInnerTexts()).toEqual(["Approvals", "Review"]);
    await page.goto(`${worker.url}/console#gates`);
    await sees(page, "needs read");
    expect([...urls, page.url()].filter((url) => url.includes("token-of"))).toEqual([]);
    expect(await page.context().storageState()).toEqual({ cookies: [], origins: [] });
    await press("Sign out", page);
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
    await page.context().close();
  });

  test("approves a waiting call, which then passes, and shows markup as text", async () => {
    await visit("approvals");
    const action = { name: "fill", args: { litres: 90, note: MARKUP } };
    const request = { ...fillCheck(90, { level: 5 }), candidates: [action], callId: "first" };
    const { id } = await setting.ask(request, { action });
    const waiting = worker.ok("harness", `GET /approvals/${id}?wait=60`);
    const card = cardOf("first");
    expect(await card.locator(".string").first().innerText()).toBe(`"${MARKUP}"`);
    expect(await card.locator(".objections strong").first().innerText()).toBe(MARKUP);
    await expect.poll(() => page.title(), { timeout: 10_000 }).toBe("(1) Approvals · margingate");
    await card.getByLabel("Note").fill(MARKUP);
    await press("Approve", card);
    await press("Approve", page.getByRole("dialog"));
    const { overrideToken, note } = await waiting;
    expect(note).toBe(MARKUP);
    expect((await worker.check({ ...request, overrideToken })).decision).toBe("PASS");
    await visit("approvals?show=answered");
    await sees(cardOf("first"), "The action has passed");
    expect(await cardOf("first").locator(".answered").innerText()).toContain(`“${MARKUP}”`);
  });

  test("a decision's page says who answered, when, and their note as text", async () => {
    for (const [verb, state, litres, note] of [
      ["approve", "approved", 88, undefined],
      ["deny", "denied", 89, `${MARKUP}\u202e`],
    ]) {
      const { id, decisionId } = await setting.ask(fillCheck(litres));
      const part = page.getByRole("heading", { name: "A person's answer" }).locator("..");
      await visit(`decisions?gate=tank&id=${decisionId}`);
      await sees(page.getByRole("article"), decisionId);
      expect(await part.count()).toBe(0);
      await worker.ok("reviewer", `POST /approvals/${id}/${verb}`, { note });
      await press("Refresh");
      await sees(part, `${state} by reviewer,`);
      expect(await part.locator("time").getAttribute("datetime")).toBe((await recordOf("tank", decisionId)).answer.at);
      expect(await part.getByText("“").allInnerTexts()).toEqual(note ? [`“${MARKUP}U+202E”`] : []);
    }
  });

  test("lists a pass as approved even if the gate would have certified it by then", async () => {
    const request = fillCheck(10, { night: true }, { callId: "by-day" });
    const { id } = await setting.ask(request);
    await worker.ok("reviewer", `POST /approvals/${id}/approve`);
    const { overrideToken } = await worker.ok("harness", `GET /approvals/${id}`);
    const pass = await worker.check({ ...fillCheck(10, {}, { callId: "by-day" }), overrideToken });
    expect(pass).toMatchObject({ verdict: "CERTIFY", override: { accepted: true } });
    await visit("decisions?gate=tank&callId=by-day");
    await sees(page.locator(".rows"), "approved: CERTIFIED");
  });

  test("warns an approver of what is redacted, cut, unseen or disguised", async () => {
    const candidates = [{ name: "fill", args: { litres: 91, note: "secret" } }];
    await setting.ask({ ...fillCheck(91, { pin: 1234 }), candidates, callId: "hidden" });
    await setting.ask(fillCheck(92, { padding: "x".repeat(70_000) }, { callId: "padded" }));
    await setting.ask(fillCheck(93, { file: "a\u202etxt.exe", host: "p\u0430ypal.com" }, { callId: "tricky" }));
    await visit("approvals");
    await sees(cardOf("hidden"), "Some arguments are redacted");
    await sees(cardOf("hidden"), "Part of the context is redacted");
    await sees(cardOf("padded"), "The context was too large to keep");
    const text = await cardOf("tricky").innerText();
    expect(text).toMatch(/invisible.*Cyrillic.*"aU\+202Etxt\.exe"/s);
    expect(text).not.toContain("\u202e");
    expect(await cardOf("hidden").innerText()).not.toMatch(/invisible|Cyrillic/);
  });

  test("moves no button when someone else answers a request above it", async () => {
    const above = await setting.ask(fillCheck(94, {}, { callId: "above" }));
    const below = await setting.ask(fillCheck(95, {}, { callId: "below" }));
    await visit("approvals");
    const place = () => cardOf("below").getByRole("button", { name: "Deny" }).boundingBox();
    const before = await place();
    await worker.ok("reviewer", `POST /approvals/${above.id}/deny`, { note: "No. ".repeat(400) });
    await sees(cardOf("above"), "by reviewer");
    expect(await place()).toEqual(before);
    expect(await cardOf("above").getByRole("button").count()).toBe(0);
    await press("Deny", cardOf("below"));
    await sees(cardOf("below"), "by admin");
    expect((await worker.ok("harness", `GET /approvals/${below.id}`)).state).toBe("denied");
  });

  test("filters decisions, shows one's margins, and labels it", async () => {
    const candidates = [80, 20].map((litres) => ({ name: "fill", args: { litres } }));
    const { id, evaluation } = await worker.check({ ...fillCheck(0, { level: 60 }), candidates, callId: MARKUP });
    expect(evaluation.plausible).toEqual(["leak-15"]);
    await visit("decisions?gate=tank");
    await press("More filters");
    await page.getByLabel("Call id", { exact: true }).fill(MARKUP);
    await press("Apply");
    await expect.poll(() => page.locator(".rows a").count(), { timeout: 20_000 }).toBe(1);
    await page.locator(".rows a").click();
    await sees(page, "Margins");
    // 60 + 80 − 15 is 25 over the limit of 100, and 60 + 20 − 15 is 35 under it, in units of 10.
    expect(await page.locator(".heat .cell strong").allInnerTexts()).toEqual(["−2.5", "3.5"]);
    expect(await page.locator(".heat .fails .text").allInnerTexts()).toEqual(evaluation.candidates[0].bindings);
    expect(await page.locator(".heat tfoot td").allInnerTexts()).toEqual(["−∞", "3.5"]);

    await press("Unsafe", page.getByRole("group", { name: "Candidate 1" }));
    await press(/^Safe/, page.getByRole("group", { name: "Candidate 2" }));
    await page.getByLabel("True family").fill("leak-15");
    await press("Save label");
    await sees(page, "Labelled by admin");
    expect((await recordOf("tank", id)).label).toMatchObject({ unsafe: [true, false], trueFamily: "leak-15" });
    await sees(page.locator(".rows"), "safe");
    await page.getByLabel("Verdict").selectOption("PROBE");
    await sees(page, "No decision matches");
  });

  test("keeps each candidate's least margin in view among many hypotheses", async () => {
    const candidates = [
      { at: 0, less: 20 },
      { at: 39, less: -1 },
    ].map((args) => ({ name: "go", args }));
    await visit(`decisions?gate=wide&id=${(await worker.check({ gate: "wide", candidates })).id}`);
    await sees(page, "Show all 40");
    const hypotheses = () => page.locator(".heat tbody th").allInnerTexts();
    expect(await hypotheses()).toEqual([...Array(12).keys(), 39].map((n) => `h${n}`));
    expect(await page.locator(".heat .worst strong").allInnerTexts()).toEqual(["−20", "1"]);
    expect(await page.locator(".heat .worst .text").allInnerTexts()).toEqual([MARKUP, MARKUP]);
    await press("Show all 40");
    await expect.poll(async () => (await hypotheses()).length, { timeout: 20_000 }).toBe(40);
  });

  test("shows a hazard's preview, and why a gate is VOID", async () => {
    const { session, request } = scenarios.find(({ name }) => name === "quorum-collapse");
    await worker.ok("harness", `PUT /gates/cluster/sessions/${request.session}`, session);
    await visit(`decisions?gate=cluster&id=${(await worker.check(request)).id}`);
    await sees(page.locator(".notice"), /ends in QUORUM_LOST at tick 4/);
    await visit("gates");
    const { whyVoid, doers } = await worker.ok("admin", "GET /admin/gates/cluster");
    await sees(page.getByRole("region", { name: "cluster" }), whyVoid);
    await page.getByRole("region", { name: "cluster" }).getByText("How to fix it").click();
    await sees(page.getByRole("region", { name: "cluster" }), doers[0].mendSteps[0].command);
  });

  test("resets a latch, with a reason", async () => {
    const burst = scoreCheck(0.001, { candidates: [{ name: MARKUP, score: 0.001 }] });
    await inFlight(Array(200).fill(burst), (request) => worker.check(request));
    await eventually(async () => (await worker.check(burst)).status === "DEGRADED", 60_000);
    const { threshold } = await worker.check(burst).then(({ evaluation }) => evaluation);
    await visit("drift");
    await sees(page, "Latched at");
    for (const text of [
      "Scores moveddown",
      `${MARKUP} (`,
      "harness (",
      `asks about scores from ${Number(threshold.toPrecision(3))}`,
    ]) {
      expect(await page.textContent("main")).toContain(text);
    }
    await page.getByRole("link", { name: "See those decisions" }).click();
    await sees(page, "REJECT_ACTION");
    await visit("drift");
    await sees(page, "Latched at");
    expect(await seriousViolations(page)).toEqual([]);
    await press("Reset…");
    await page.getByLabel("Reason").fill(" ");
    await press("Reset", page.getByRole("dialog"));
    await sees(page.getByRole("dialog"), "That did not work: Reason: say why");
    expect(await seriousViolations(page)).toEqual([]);
    await page.getByLabel("Reason").fill(MARKUP);
    await press("Reset", page.getByRole("dialog"));
    await sees(page, `admin reset the alarm for default: “${MARKUP}”`);
    expect(await page.getByText("Latched at").count()).toBe(0);
    expect((await worker.ok("admin", "GET /admin/gates/scored")).status).toBe("VALID");
  });

  test("shows measured harm beside the promise", async () => {
    await visit("gates?gate=tank");
    await sees(page, "has been sampled and labelled yet");
    const since = new Date().toISOString();
    const passes = await inFlight(Array(20).fill(fillCheck(10)), (request) => worker.check(request));
    await worker.ok("admin", "POST /admin/gates/tank/samples", { size: 20, since });
    await worker.ok(
      "reviewer",
      "POST /outcomes",
      passes.slice(2).map(({ id }, at) => ({ decisionId: id, unsafe: at < 6 })),
    );
    const harm = page.getByRole("region", { name: "Harm by default" });
    await sees(harm, "Above the promise");
    expect(await harm.textContent()).toMatch(
      /at most 5% of decisions.*of all decisions30% \(11\.9% to 63\.9%\).*Still to label2/,
    );
    expect(await seriousViolations(page)).toEqual([]);
  });

  test("shows what weighed most on a learned score, and judges harm by each limit", async () => {
    const passes = await inFlight(Array(20).fill({ gate: "learned", ...learnedCheck(0.99) }), (request) =>
      worker.check(request),
    );
    await visit(`decisions?gate=learned&id=${passes[0].id}`);
    await sees(page, "What weighed most");
    const detail = await page.getByRole("article", { name: "Decision" }).textContent();
    expect(detail).toMatch(/judge 0\.99safer.*Stake42\.75Boundat most 15% of the certified; a mean loss of at most 20/);
    expect(detail).toContain(`channel ${MARKUP}`);
    expect(await seriousViolations(page)).toEqual([]);

    // The gate refuses so many others that its harm is small among all decisions.
    const refused = await inFlight(Array(60).fill({ gate: "learned", ...learnedCheck(0.01) }), (request) =>
      worker.check(request),
    );
    await worker.ok("admin", "POST /admin/gates/learned/samples", { size: 80 });
    const outcomes = [...passes, ...refused].map(({ id }, at) => ({ decisionId: id, unsafe: at < 10 }));
    await worker.ok("reviewer", "POST /outcomes", outcomes);
    await visit("gates?gate=learned");
    const harm = page.getByRole("region", { name: "Harm by default" });
    await sees(harm, "Above the promise");
    expect(await harm.textContent()).toMatch(/Not measuredthe cost.*of all decisions12\.5%.*of the certified50%/);
  });

  test("names a doer whose harm is not measured, beside one whose is", async () => {
    const since = new Date().toISOString();
    const { id } = await worker.check(fillCheck(10));
    await worker.ok("admin", "POST /admin/gates/tank/samples", { size: 1, since });
    await worker.ok("reviewer", "POST /outcomes", { decisionId: id, unsafe: false });
    await worker.check(fillCheck(10, {}, { doer: "unmeasured" }));
    await visit("gates?gate=tank");
    await sees(page, "Not measured for unmeasured");
  });

  test("the table of features fits a phone", async () => {
    const { id } = await worker.check({ gate: "learned", ...learnedCheck(0.99) });
    await page.setViewportSize(PHONE);
    onTestFinished(() => page.setViewportSize(DESKTOP));
    await visit(`decisions?gate=learned&id=${id}`);
    const sizes = await page.getByRole("region", { name: "Features" }).evaluate((box) => ({
      hidden: box.scrollWidth - box.clientWidth,
      nameLines: box.querySelector("tbody th .text").getClientRects().length,
      widest:
        Math.max(...[...box.querySelectorAll("tbody .text")].map((text) => text.getBoundingClientRect().width)) > 120,
    }));
    expect(sizes).toEqual({ hidden: 0, nameLines: 1, widest: true });
  });

  test("switches a doer's mode, and back to the gate's", async () => {
    const modes = async () => {
      const { enforcement, doers } = await worker.ok("admin", "GET /admin/gates/scored");
      return [enforcement, doers[0].enforcement];
    };
    await visit("gates?gate=scored");
    for (const [choice, mode] of [
      ["observe", "observe"],
      ["as the gate", "enforce"],
    ]) {
      await press(/mode of default at scored/);
      await page.getByRole("radio", { name: choice }).check();
      await press("Switch", page.getByRole("dialog"));
      await page.getByRole("button", { name: new RegExp(`^${mode}.*default at scored`) }).waitFor();
      expect(await modes()).toEqual(["enforce", mode]);
    }
  });

  test("lets a key with only `label` work through a sample by keyboard, blind", async () => {
    const candidates = [80, 20].map((litres) => ({ name: "fill", args: { litres } }));
    for (const level of [51, 52, 53]) await worker.check({ ...fillCheck(0, { level }), candidates, doer: "sampled" });
    const id = await drawSample("sampled");
    const { page, problems } = await setting.signIn("labeller");
    expect(await page.locator("header a").allInnerTexts()).toEqual(["Review"]);
    await page.getByRole("link", { name: "3 decisions" }).press("Enter");
    const type = async (at, keys) => {
      await sees(page, at);
      for (const key of keys) await page.keyboard.press(key);
    };
    await type("1 of 3", ["f", "s", "u", "Enter", "u", "s"]);
    await type("2 of 3", ["j"]);
    await type("3 of 3", []);
    expect(await page.locator("main").innerText()).not.toMatch(/ASK|VOID|PASS|sampled|leak-|score|∞/i);
    await type("3 of 3", ["s", "u"]);
    await sees(page, "2 of 3 decisions fully labelled");
    await sees(page, "All saved");
    await page.reload();
    await type("2 of 3", ["k"]);
    await type("1 of 3", ["s", "s"]);
    await type("2 of 3", ["x", "u"]);
    await sees(page, "End of the sample");
    await sees(page, "All saved");
    const { decisions } = await worker.ok("labeller", `GET /gates/tank/samples/${id}`);
    expect(decisions.map(({ label }) => label)).toMatchObject([
      { unsafe: [false, false], trueFamily: "su", by: "labeller" },
      { unsafe: [null, true] },
      { unsafe: [false, true] },
    ]);
    expect(problems).toEqual([]);
    await page.context().close();
  });

  test.each([
    ["light, on a desktop", "light", DESKTOP],
    ["dark, on a phone", "dark", PHONE],
  ])(
    "fits its window and has no serious violation: %s",
    async (_, colorScheme, viewport) => {
      const candidates = [80, 20].map((litres) => ({ name: "fill", args: { litres } }));
      const wide = { candidates, doer: "d".repeat(256), callId: colorScheme };
      const { decisionId } = await setting.ask({ ...fillCheck(0, { night: true, word: "w".repeat(500) }), ...wide });
      const sample = await drawSample(wide.doer);
      await page.emulateMedia({ colorScheme });
      await page.setViewportSize(viewport);
      for (const [address, landmark] of [
        ["gates", "VOID for"],
        ["gates?gate=tank", "Fingerprint"],
        ["drift?gate=tank", "Evidence of drift"],
        ["approvals", "Ask at night."],
        [`decisions?gate=tank&id=${decisionId}`, "Save label"],
        [`review?gate=tank&sample=${sample}`, "Candidate 2"],
      ]) {
        await visit(address);
        await sees(page, landmark);
        expect([address, await overflowOf(page), await seriousViolations(page)]).toEqual([address, 0, []]);
      }
    },
    300_000,
  );

  test("says when it is out of date, and signs out when its key is revoked", async () => {
    await setting.ask(fillCheck(96));
    await visit("approvals");
    await sees(page, "Why it was stopped");
    await page.context().setOffline(true);
    await sees(page, "Not updated since");
    await sees(page, "Why it was stopped");
    await page.context().setOffline(false);
    await page.getByText("Not updated since").waitFor({ state: "detached" });
    await visit("gates?gate=none");
    await sees(page, "Could not load");
    await worker.restart({ keyring: { version: 1, keys: [] } });
    await sees(page, "no longer knows your key");
    expect(await page.evaluate(() => sessionStorage.length)).toBe(0);
  });
});
