/** @module-tag long */
import { once } from "node:events";
import { createServer } from "node:http";
import { afterAll, afterEach, beforeAll, expect, onTestFinished, test } from "vitest";
import { describeInBrowser, launchBrowser, overflowOf, PHONE, seriousViolations } from "../../testkit/browser.ts";
import { sees } from "../../testkit/console/console-setting.ts";
import { startNetwork } from "../../testkit/console/network.ts";
import { scoreCheck, scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { deployProject, eventually } from "../../testkit/worker.ts";
import { startProvider } from "../support/provider.ts";

const SOURCE = scoreSource(`budgets: [{ name: "calls", limit: 100, windowMs: 1e6 }],
  rules: [{ name: "pay", verdict: "ASK", message: "Paying needs a person.", fires: ({ name }) => name === "pay" }],`);

describeInBrowser("a person in the console, behind a proxy that adds their token", () => {
  let provider, worker, proxy, browser;
  const problems = [];

  beforeAll(async () => {
    provider = await startProvider();
    const options = { bindings: provider.bindings(), episodes: { scored: scoreEpisodes(200) } };
    [worker, browser] = await Promise.all([
      deployProject({ "gates/scored/gate.ts": SOURCE }, options),
      launchBrowser(),
    ]);
    proxy = await startNetwork(worker);
  });
  afterEach(() => expect(problems.splice(0).flat()).toEqual([]));
  afterAll(() => Promise.all([browser?.close(), proxy?.close(), worker?.stop(), provider.close()]));

  async function signIn(groups, changes = {}, header = "cf-access-jwt-assertion") {
    const token = await provider.tokenFor("ada", groups, changes);
    proxy.rule = (_, headers) => {
      headers[header] = header === "authorization" ? `Bearer ${token}` : token;
    };
  }

  async function visit(address, options = {}) {
    const tab = await browser.open(`${proxy.url}/console#${address}`, options);
    problems.push(tab.problems);
    onTestFinished(() => tab.page.close());
    return tab.page;
  }

  async function ask(dollars) {
    const request = scoreCheck(0.9, { candidates: [{ name: "pay", args: { dollars }, score: 0.9 }] });
    const { id } = await worker.ok("harness", "POST /approvals", { decisionId: (await worker.check(request)).id });
    return { id, request };
  }

  const button = (within, name) => within.getByRole("button", { name });

  test("follows a link to one request, approves it with no key, and the ledger names them", async () => {
    await ask(111);
    const { id, request } = await ask(990);
    await signIn(["approve"]);
    const page = await visit(`approvals?gate=scored&id=${id}`, { viewport: PHONE });
    await button(page, "Approve…").click({ trial: true });
    expect(await page.getByRole("article").allTextContents()).toEqual([expect.stringContaining("990")]);
    expect([await seriousViolations(page), await overflowOf(page)]).toEqual([[], 0]);
    await button(page, "Approve…").click();
    await button(page.getByRole("dialog"), "Approve").click();
    await sees(page.getByRole("article"), "ada@example.com");

    const { overrideToken } = await worker.ok("harness", `GET /approvals/${id}`);
    const passed = await worker.check({ ...request, overrideToken });
    expect(await worker.ok("admin", `GET /admin/gates/scored/decisions/${passed.id}`)).toMatchObject({
      decision: "PASS",
      override: { accepted: true, approvedBy: "ada@example.com" },
    });
  });

  test.each(["cf-access-jwt-assertion", "authorization"])(
    "another site cannot approve for them (%s)",
    async (header) => {
      const { id } = await ask(990);
      const target = `${proxy.url}/approvals/${id}/approve`;
      const site = createServer((_, reply) =>
        reply
          .setHeader("content-type", "text/html")
          .end(`<form method="post" action="${target}"><button>Go</button></form>`),
      );
      await once(site.listen(0, "127.0.0.1"), "listening");
      onTestFinished(() => site.close().closeAllConnections());
      await signIn(["approve"], {}, header);
      const { page } = await browser.open(`http://127.0.0.1:${site.address().port}`);
      await page.evaluate(
        (url) => fetch(url, { method: "POST", mode: "no-cors", credentials: "include" }).then(() => {}),
        target,
      );
      const [reply] = await Promise.all([
        page.waitForResponse(target),
        button(page, "Go").click({ noWaitAfter: true }),
      ]);
      expect([reply.status(), (await worker.ok("admin", `GET /approvals/${id}`)).state]).toEqual([403, "pending"]);
    },
  );

  test.each([
    ["read", []],
    ["operate", ["Halt", "Reset"]],
    ["admin", ["Halt", "Switch the mode", "new doer's mode", "Change limit", "Reset", "Save label"]],
  ])("with %s they are offered %j", async (scope, offered) => {
    const { id } = await worker.check(scoreCheck(0.9));
    await signIn([scope]);
    const page = await visit("");
    const texts = [];
    for (const [address, text] of [
      ["gates?gate=scored", "calls"],
      ["drift?gate=scored", "QUIET"],
      [`decisions?gate=scored&id=${id}`, "The whole record"],
    ]) {
      await page.goto(`${proxy.url}/console#${address}`);
      await sees(page.getByRole("main"), text);
      texts.push(...(await page.getByRole("button").allTextContents()));
      expect(await page.getByRole("alert").count()).toBe(0);
    }
    const acts = ["Halt", "Switch the mode", "new doer's mode", "Change limit", "Reset", "Save label"];
    expect(acts.filter((act) => texts.some((text) => text.includes(act)))).toEqual(offered);
  });

  test.each([
    [["strangers"], {}, 'gives "ada@example.com" a scope'],
    [["admin"], { aud: "another" }, '"aud"'],
  ])("if they are refused, the page says why and takes a key (%#)", async (groups, changes, why) => {
    await signIn(groups, changes);
    const page = await visit("");
    expect(await page.getByRole("alert").textContent()).toContain(why);
    await page.getByLabel("API key").waitFor();
  });

  test("the queue says when their sign-in has ended", async () => {
    await signIn(["approve"]);
    const page = await visit("approvals", { viewport: PHONE });
    await sees(page.getByRole("status"), "waiting");
    await signIn(["approve"], { exp: 1 });
    await sees(page.getByRole("status"), "Signed out");
  });

  test("a key that the proxy replaces is not taken for accepted", async () => {
    await signIn(["read"], {}, "authorization");
    const page = await visit("");
    await button(page, "Use a key").click();
    await page.getByLabel("API key").fill("not-a-key");
    await page.keyboard.press("Enter");
    expect(await page.getByRole("alert").textContent()).toContain("The proxy replaces");
  });

  test("a label given after their sign-in has ended is saved when they sign in again", async () => {
    const { id } = await worker.check(scoreCheck(0.9));
    await signIn(["read", "label"]);
    const page = await visit(`decisions?gate=scored&id=${id}`);
    await button(page, "Unsafe").click();
    await signIn(["read", "label"], { exp: 1 });
    await button(page, "Save label").click();
    await sees(page.getByRole("main"), "Your sign-in has ended");
    await signIn(["read", "label"]);
    const label = await eventually(
      async () => (await worker.ok("admin", `GET /admin/gates/scored/decisions/${id}`)).label,
    );
    expect(label).toMatchObject({ unsafe: [true], by: "ada@example.com" });
  });
});
