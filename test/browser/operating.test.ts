import { execFile } from "node:child_process";
import { chmodSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { readTrustedKeys, writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { generateSigningKey } from "../../core/artefact/signing.ts";
import { filledSheet } from "../ledger/support.ts";
import { describeInBrowser, seriousViolations } from "../support/browser.ts";
import { checkOf, scoreCheck, scoreEpisodes, scoreSource } from "../support/gates.ts";
import { checkout } from "../support/project.ts";
import { eventually, inFlight, tokenOf } from "../support/worker.ts";
import { sees, startOverNetwork } from "./console-setting.ts";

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
    const episodes = Object.fromEntries(gates.map((name) => [name, scoreEpisodes(300)]));
    setting = await startOverNetwork(files, { key: "admin", episodes });
    ({ worker, network, page } = setting);
  });
  afterEach(() => {
    network.rule = () => undefined;
    expect(setting.problems.splice(0)).toEqual([]);
  });
  afterAll(() => setting?.stop());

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
    await sees(card, "Not enforced: newcomer is in observe");
    await card.getByRole("rowheader", { name: "newcomer" }).waitFor();
  });

  test("the commands for any VOID doer make it VALID, and no other VOID", async () => {
    const doer = "z's $(bot)";
    const episodes = scoreEpisodes(60, 2, { doer });
    const replies = await inFlight(episodes, (episode) => worker.check(checkOf("fleet", episode)));
    await inFlight([..."abcd"], (other) => worker.check(scoreCheck(0.5, { gate: "fleet", doer: other })));
    await setting.visit("gates?gate=fleet");
    await page.getByText("How to mend it").click();
    await page.getByLabel("For the doer").selectOption(doer);
    await sees(page.locator(".steps"), "$(bot)");
    const [connect, ...commands] = await page.locator(".steps code").allInnerTexts();

    const { project } = worker;
    // In place of npx, which would ask a registry for what it does not find.
    project.write(
      "bin/npx",
      `#!/bin/sh\n[ "$1" = margingate ] && shift && exec node "${join(checkout, "cli/main.ts")}" "$@"`,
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
