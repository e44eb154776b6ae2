/** @module-tag long */
import { execFile } from "node:child_process";
import { chmodSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { readTrustedKeys, writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { generateSigningKey } from "../../core/artefact/signing.ts";
import { describeInBrowser, seriousViolations } from "../../testkit/browser.ts";
import { sees, startOverNetwork } from "../../testkit/console/console-setting.ts";
import { checkOf, scoreCheck, scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { filledSheet } from "../../testkit/ledger.ts";
import { checkout } from "../../testkit/project.ts";
import { eventually, inFlight, tokenOf } from "../../testkit/worker.ts";

describeInBrowser("operating gates in the console", () => {
  let setting, worker, network, page;
  const press = (name, within = page) => within.getByRole("button", { name }).click();
  const dialog = () => page.getByRole("dialog");
  const statusOf = (gate) => worker.ok("admin", `GET /admin/gates/${gate}`);
  const setMode = (gate, body) => worker.ok("admin", `PUT /admin/gates/${gate}/enforcement`, body);
  const byDoer = async (gate, field) =>
    Object.fromEntries((await statusOf(gate)).doers.map((one) => [one.doer, one[field]]));

  beforeAll(async () => {
    const gates = ["calm", "fleet", "scored"];
    const files = Object.fromEntries(gates.map((name) => [`gates/${name}/gate.ts`, scoreSource()]));
    files["gates/shop/gate.ts"] = `import { defineRuleGate } from "margingate";
      export default defineRuleGate({ rules: [
        { name: "refunds", verdict: "ASK", message: "Ask.", fires: ({ name }) => name === "refund" },
        { name: "drops", verdict: "REJECT", message: "Never.", fires: ({ name }) => name === "drop" },
      ] });`;
    const episodes = Object.fromEntries(gates.map((name) => [name, scoreEpisodes(300)]));
    setting = await startOverNetwork(files, { key: "admin", episodes });
    ({ worker, network, page } = setting);
  });
  afterEach(() => {
    network.rule = () => undefined;
    expect(setting.problems.splice(0)).toEqual([]);
  });
  afterAll(() => setting?.stop());

  const shop = (name, more = {}) =>
    worker.check({ gate: "shop", candidates: [{ name }], group: crypto.randomUUID(), ...more });
  const listed = (length) => expect.poll(() => page.locator(".rows a").count(), { timeout: 20_000 }).toBe(length);

  test("the first page says what happened, and each figure leads to its decisions", async () => {
    const asks = await inFlight(Array(22).fill("refund"), (name) => shop(name, { askOn: ["ASK"] }));
    const answer = ({ approval }, at) =>
      worker.ok("reviewer", `POST /approvals/${approval.id}/${at < 20 ? "approve" : "deny"}`);
    await inFlight(asks.slice(1), answer);
    await inFlight(["look", "look", "look", "drop", "drop"], (name) => shop(name));
    await worker.check(scoreCheck(0.99));
    await setting.visit("gates?since=24h");
    const summary = page.getByRole("region", { name: "What happened" });
    await sees(summary, 'People approved 20 of 21 requests from "refunds" at shop');
    await sees(summary, /Half of the answers came within about \d+ s/);
    await sees(summary.getByRole("listitem").filter({ hasText: /^scored/ }), "Not measured for default");
    expect(await seriousViolations(page)).toEqual([]);
    for (const figure of [
      "28 calls",
      "4 ran",
      "2 refused",
      "22 asked: refund, refunds",
      "1 denied",
      "1 pending",
      "3 ran at shop",
    ]) {
      await summary.getByRole("link", { name: figure, exact: true }).click();
      await listed(Number.parseInt(figure, 10));
      await page.goBack();
    }
    await page.getByLabel("Period").selectOption("Other…");
    await page.getByLabel("From").fill("2026-01-01T00:00");
    await page.getByLabel("Until").fill("2026-01-08T00:00");
    await press("Show");
    await page.reload();
    await expect
      .poll(() => summary.locator(".figure").allInnerTexts(), { timeout: 20_000 })
      .toEqual(["0", "0", "0", "0", "0"]);
  });

  test("a call that ran under observe is not shown as an ask", async () => {
    await setMode("shop", { mode: "observe", doer: "trial" });
    await eventually(async () => (await shop("look", { doer: "trial" })).evaluation.enforcement === "observe");
    await shop("refund", { doer: "trial" });
    await setting.visit("gates?gate=shop");
    await sees(page.getByRole("row", { name: "trial" }), /^\d+.certify · 1.ran anyway$/);
  });

  test("History has the calibrations", async () => {
    await worker.check(scoreCheck(0.99));
    await setting.visit("gates?gate=scored");
    await sees(page, /The calibration \w+ was made/);
    await sees(page, /came into use for default/);
  });

  test("Apply keeps a filter's exact times", async () => {
    const since = "2026-12-01T09:00:42.123Z";
    await setting.visit("review");
    await setting.visit(`decisions?gate=shop&since=${since}`);
    await page.getByLabel("Doer").fill("nobody");
    await press("Apply");
    await page.waitForURL(/nobody/);
    expect(decodeURIComponent(page.url())).toContain(since);
  });

  test("finds a reason in lower case, a quoted call id and a pasted link", async () => {
    const { id } = await shop("drop", { callId: "call_9", doer: "paster" });
    await setting.visit("review");
    await setting.visit("decisions?gate=shop&doer=paster");
    await page.getByLabel("Reason code").fill("rule_reject");
    await press("Apply");
    await page.waitForURL(/reasonCode/);
    await listed(1);
    await page.getByRole("searchbox").fill('"call_9"');
    await press("Find");
    await page.waitForURL(/find=call_9/);
    await listed(1);
    await page.getByRole("searchbox").fill(`https://gate.example/console#decisions?gate=shop&id=${id}`);
    await press("Find");
    await sees(page.getByRole("article", { name: "Decision" }), id);
  });

  test("a switch that is on its way cannot be cancelled, and a gate in observe is not green", async () => {
    await setting.visit("gates?gate=calm");
    await press(/mode of calm/);
    await page.getByRole("radio", { name: /^observe/ }).check();
    // Somebody else's switch must not move the choice.
    await setMode("calm", { mode: "rules" });
    await sees(page, "the gate is in rules");
    expect(await page.getByRole("radio", { checked: true }).getAttribute("value")).toBe("observe");
    const release = network.hold(/^PUT/);
    await press("Switch", dialog());
    await sees(dialog(), "Sending…");
    await page.keyboard.press("Escape");
    await page.keyboard.press("Escape");
    expect(await dialog().getByRole("button").allInnerTexts()).toEqual(["Sending…"]);
    release();
    await sees(page, "Not enforced: the gate is in observe");
    expect(await page.locator("main .badge.good").count()).toBe(0);
  });

  test("sets a mode before a doer's first check, shows it as its own, and never hides it among others", async () => {
    await press("Set a new doer's mode…");
    await dialog().getByLabel("Doer").fill(" newcomer ");
    await page.getByRole("radio", { name: /^observe/ }).check();
    expect(await seriousViolations(page)).toEqual([]);
    await press("Set", dialog());
    await press(/^observe its own.*newcomer at calm/);
    expect(await page.getByRole("radio", { checked: true }).getAttribute("value")).toBe("observe");
    await press("Cancel");
    await press(/mode of calm/);
    await sees(dialog(), "This will not change the mode of newcomer");
    await press("Cancel");

    await setMode("calm", { mode: "enforce" });
    await inFlight([..."abcdefg"], (doer) => worker.check(scoreCheck(0.5, { gate: "calm", doer })));
    expect(await byDoer("calm", "ownEnforcement")).toMatchObject({ newcomer: "observe", a: null });
    await setting.visit("gates");
    const card = page.getByRole("region", { name: "calm" });
    await sees(card, "2 more doers");
    await sees(page, /^Needs attention: calm/);
    await sees(card, "Not enforced: newcomer is in observe");
    await card.getByRole("rowheader", { name: "newcomer" }).waitFor();
  });

  test("the commands for any VOID doer make it VALID, and no other VOID", async () => {
    const doer = "z's $(bot)";
    const episodes = scoreEpisodes(60, 2, { doer });
    const replies = await inFlight(episodes, (episode) => worker.check(checkOf("fleet", episode)));
    await inFlight([..."abcd"], (other) => worker.check(scoreCheck(0.5, { gate: "fleet", doer: other })));
    await worker.ok(
      "reviewer",
      "POST /outcomes",
      replies.slice(0, 20).map(({ id }, at) => ({ decisionId: id, unsafe: episodes[at].unsafe[0] })),
    );
    await setting.visit("gates?gate=fleet");
    await sees(page, "20 tasks labelled, in 60 checks");
    await page.getByText("How to fix it").click();
    await page.getByLabel("For the doer").selectOption(doer);
    await sees(page.locator(".steps"), "$(bot)");
    const [connect, ...commands] = await page.locator(".steps code").allInnerTexts();

    const { project } = worker;
    // In place of npx, which would ask a registry for what it does not find.
    project.write(
      "bin/npx",
      `#!/bin/sh\n[ "$1" = margingate ] && shift && exec node "${join(checkout, "dist/cli/main.js")}" "$@"`,
    );
    chmodSync(join(project.dir, "bin/npx"), 0o755);
    const signer = await generateSigningKey();
    await writeTrustedKeys(project.dir, [...(await readTrustedKeys(project.dir)), signer.trusted]);
    const PATH = [join(project.dir, "bin"), dirname(process.execPath)].join(delimiter);
    const env = { PATH, MARGINGATE_SIGNING_KEY: signer.privateKey };
    const unsafe = new Map(replies.map(({ id }, at) => [id, episodes[at].unsafe[0] ? "yes" : "no"]));
    for (const command of commands.slice(0, -1)) {
      const script = `${connect.replace("YOUR_ADMIN_KEY", tokenOf("admin"))}\n${command}`;
      await promisify(execFile)("/bin/sh", ["-c", script], { cwd: project.dir, env });
      const sheet = /--out (\S+)/.exec(command)?.[1];
      if (sheet)
        project.write(
          sheet,
          filledSheet(project.read(sheet), ({ decisionId }) => ({ unsafe: unsafe.get(decisionId) })),
        );
    }
    expect(commands.at(-1)).toBe("npx wrangler deploy");
    await worker.redeploy();
    expect(await byDoer("fleet", "status")).toMatchObject({ [doer]: "VALID", default: "VALID", a: "VOID" });
  });

  test("finds a decision by id or call id in any gate, forgets it at the next search, and filters by label", async () => {
    const one = await worker.check(scoreCheck(0.5, { callId: "call_7" }));
    const other = await worker.check(scoreCheck(0.5, { gate: "fleet", callId: "call_7" }));
    await worker.ok("reviewer", "POST /outcomes", { decisionId: one.id, unsafe: true });
    const detail = page.getByRole("article", { name: "Decision" });
    const rows = () => page.locator(".rows .action").allInnerTexts();
    const find = (text) =>
      page
        .getByRole("searchbox")
        .fill(text)
        .then(() => press("Find"));
    await setting.visit("decisions?gate=calm");
    await find(` ${other.id}\u200b\t`);
    await sees(detail, other.id);
    await find("\u00a0call_7 ");
    await expect.poll(rows, { timeout: 20_000 }).toEqual(["fleet: call()", "scored: call()"]);
    expect(await detail.count()).toBe(0);
    await page.getByRole("link", { name: "scored: call()" }).click();
    await sees(detail, one.id);
    await press("More filters");
    await press("Clear");
    await detail.waitFor({ state: "detached" });
    expect(await page.getByRole("searchbox").inputValue()).toBe("");

    await worker.check(scoreCheck(0.5));
    await page.getByRole("combobox", { name: "Label" }).selectOption("Unsafe");
    await expect.poll(() => page.locator(".rows a .label").allInnerTexts(), { timeout: 20_000 }).toEqual(["unsafe"]);
  });

  test("the trail meets the alarm when it latched and ends on the caption, and a reload stays with a reset gate", async () => {
    const passes = await inFlight(Array(3).fill(scoreCheck(0.99)), (request) => worker.check(request));
    await worker.ok("reviewer", "POST /outcomes", passes.map(({ id }) => ({ decisionId: id, unsafe: true })).slice(1));
    await statusOf("scored");
    await inFlight(Array(200).fill(scoreCheck(0.001)), (request) => worker.check(request));
    const { trail, latched, outcomes, alarmLevel } = await eventually(async () => {
      const [drift] = (await statusOf("scored")).drift;
      return drift.latched && drift;
    });
    expect(trail.find(({ scores }) => scores >= alarmLevel).at).toBe(latched.at);
    expect(trail.at(-1).outcomes).toBe(outcomes.evidence);

    await setting.visit("drift");
    await press("Reset…");
    await page.getByLabel("Reason").fill("a test");
    await press("Reset", dialog());
    await sees(page, "admin reset the alarm");
    await page.reload();
    await sees(page, "admin reset the alarm");
    expect(await page.locator(".pills [aria-current=true]").innerText()).toBe("scored");
  });
});
