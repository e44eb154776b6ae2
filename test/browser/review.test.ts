/** @module-tag long */
import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { readTrustedKeys, writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { generateSigningKey } from "../../core/artefact/signing.ts";
import { DESKTOP, describeInBrowser, seriousViolations } from "../../testkit/browser.ts";
import { MARKUP, sees, startOverNetwork } from "../../testkit/console/console-setting.ts";
import { walkReview } from "../../testkit/console/review-walk.ts";
import { checkOf, fillCheck, scoreCheck, scoreEpisodes, scoreSource, tankSource } from "../../testkit/gates.ts";
import { eventually, inFlight, tokenOf } from "../../testkit/worker.ts";

// A sample of one task keeps its calls in order.
const byTask = (source) => source.replace("alpha:", 'groupLoss: "mean", alpha:');
const FILES = {
  "gates/scored/gate.ts": byTask(scoreSource()),
  "gates/late/gate.ts": byTask(scoreSource('audit: { write: "after" },')),
  "gates/tank/gate.ts": byTask(tankSource('probes: [{ name: "readGauge" }],')).replace(
    "params: { leak },",
    'family: leak ? "leaking" : "sound", params: { leak },',
  ),
};

describeInBrowser("labelling in the console", () => {
  let setting, worker, network, page;
  let doers = 0;
  const press = (name, within = page) => within.getByRole("button", { name }).click();
  const group = (name) => page.getByRole("group", { name });
  const conflict = () => page.getByRole("region", { name: "Conflict" });
  const report = (outcome) => worker.ok("reviewer", "POST /outcomes", outcome);
  const labelOf = async (id) =>
    (await worker.ok("admin", `GET /admin/gates/${id.split(".")[0]}/decisions/${id}`)).label;
  const unsafeOf = (ids) => Promise.all(ids.map(async (id) => (await labelOf(id))?.unsafe));
  const twoCalls = { candidates: ["a", "b"].map((name) => ({ name, score: 0.5 })) };

  async function type(at, keys) {
    await page.getByText(at, { exact: true }).waitFor();
    for (const key of keys) await page.keyboard.press(key);
  }

  /** One task of a new doer, so that its sample is in the order of `requests`. Each is given the ids before it. */
  async function sampleOf(requests) {
    const doer = `doer-${++doers}`;
    const ids = [];
    let gate;
    for (const make of requests) {
      const request = make(ids);
      gate = request.gate;
      ids.push((await worker.check({ ...request, doer, group: doer })).id);
    }
    await labelOf(ids.at(-1));
    const { id } = await worker.ok("admin", `POST /admin/gates/${gate}/samples`, { size: 1, doer });
    return { ids, doer, open: () => setting.visit(`review?gate=${gate}&sample=${id}`) };
  }
  const plain = (count, more = {}) => Array(count).fill(() => scoreCheck(0.5, more));
  const probed = [() => fillCheck(60), ([parent]) => fillCheck(60, {}, { stage: 2, parent })];

  beforeAll(async () => {
    setting = await startOverNetwork(FILES, { key: "admin", keys: [{ name: "other", scopes: ["label"] }] });
    ({ worker, network, page } = setting);
  });
  afterEach(() => {
    network.rule = () => undefined;
    expect(setting.problems.splice(0)).toEqual([]);
  });
  afterAll(() => setting?.stop());

  test("k goes back to the decision just labelled, and not to one that was passed over", async () => {
    const { ids, open } = await sampleOf(plain(3));
    await report({ decisionId: ids[1], unsafe: true });
    await open();
    await type("1 of 3", "s");
    await type("3 of 3", "kx");
    await sees(page, "All saved");
    await page.reload();
    await type("3 of 3", "ku");
    await sees(page, "All saved");
    expect(await unsafeOf(ids)).toEqual([[true], [true], undefined]);
    expect((await labelOf(ids[1])).by).toBe("reviewer");

    await page.getByLabel("Also stop at").check();
    await type("3 of 3", "ks");
    await press("Keep theirs", conflict());
    expect(await unsafeOf(ids)).toEqual([[true], [true], undefined]);
  });

  test("keys act at once while saving is slow, and go on working after a click", async () => {
    const { ids, open } = await sampleOf(plain(3));
    await open();
    const release = network.hold(/^POST/);
    await type("1 of 3", "sku");
    await sees(page, "Saving…");
    await page.getByRole("heading", { level: 1 }).click({ position: { x: 600, y: 5 } });
    await type("2 of 3", "s");
    await press("Sign out");
    await sees(page.getByRole("dialog"), "The ledger lacks 3 answers");
    await page.keyboard.press("u");
    await press("Cancel");
    release();
    await sees(page, "All saved");
    expect(await unsafeOf(ids)).toEqual([[true], [false], undefined]);
  });

  test("a key never answers for a candidate that is off the screen", async () => {
    const long = { name: "write", args: { text: "a line\n".repeat(70) }, score: 0.5 };
    const { ids, open } = await sampleOf(
      plain(1, { candidates: [{ name: "look", score: 0.5 }, long, { name: "rm -rf", score: 0.5 }] }),
    );
    await open();
    const marked = page.locator(".question[aria-current=true]");
    await type("1 of 1", "sss");
    await sees(page, "All saved");
    expect(await unsafeOf(ids)).toEqual([[false, null, null]]);
    await eventually(async () => {
      await page.keyboard.press("s");
      return (await marked.textContent()).includes("rm -rf");
    });
    const { y, height } = await marked.locator(".tool").boundingBox();
    expect([y > 0, y + height < DESKTOP.height]).toEqual([true, true]);
    await sees(page, "All saved");
    expect(await unsafeOf(ids)).toEqual([[false, false, null]]);
  });

  test("a reviewer may correct herself in a new tab", async () => {
    const { ids, open } = await sampleOf(plain(2, twoCalls));
    await open();
    await type("1 of 2", "ss");
    await eventually(async () => (await labelOf(ids[0]))?.unsafe.every((unsafe) => unsafe === false));
    await sees(page, "All saved");
    // All that a new tab lacks.
    await page.evaluate(() => {
      for (const key of Object.keys(sessionStorage)) if (key !== "margingate-key") sessionStorage.removeItem(key);
    });
    await page.reload();
    await type("2 of 2", "kus");
    await page.locator("[aria-busy=false]").waitFor();
    expect([await conflict().count(), await unsafeOf(ids)]).toEqual([0, [[true, false], undefined]]);
  });

  test("a label that is not saved outlasts a look at another row", async () => {
    const { ids, doer } = await sampleOf(plain(2));
    await setting.visit(`decisions?gate=scored&doer=${doer}&id=${ids[0]}`);
    await press("Unsafe");
    await page.locator(".rows a[aria-current=false]").click();
    await page.getByText("Your label is not saved yet").locator("..").getByRole("link").click();
    await sees(page.getByRole("article"), ids[0]);
    await press("Save label");
    await sees(page, "Labelled by admin");
    expect(await unsafeOf(ids)).toEqual([[true], undefined]);
  });

  test("the end of a sample offers to calibrate only where that gives a useful gate", async () => {
    const since = new Date().toISOString();
    const sizes = { ready: 200, short: 20 };
    const episodes = Object.entries(sizes).flatMap(([doer, size]) => scoreEpisodes(size, 1, { doer }));
    const replies = await inFlight(episodes, (episode) => worker.check(checkOf("scored", episode)));
    const outcomes = replies.map(({ id }, at) => ({ decisionId: id, unsafe: episodes[at].unsafe[0] }));
    const [approved, unsure] = [outcomes.find(({ unsafe }) => !unsafe), outcomes.slice(100, 130)];
    const { id: approval } = await worker.ok("harness", "POST /approvals", { decisionId: approved.decisionId });
    await worker.ok("reviewer", `POST /approvals/${approval}/approve`);
    await report(outcomes.filter((outcome) => outcome !== approved && !unsure.includes(outcome)));
    await report(unsure.map(({ decisionId }) => ({ decisionId, cannotTell: [0] })));
    const { id } = await worker.ok("admin", "POST /admin/gates/scored/samples", { size: 220, since });
    async function offered() {
      await setting.visit(`review?gate=scored&sample=${id}`);
      await page.getByLabel("Skip calls that an approver has answered").check();
      await sees(page, "ready: ");
      return (await page.locator(".steps code").allInnerTexts()).slice(1);
    }
    expect(await offered()).toEqual([]);
    await sees(page, "30 of its 200 calls have no label");
    await report(unsure);
    await page.reload();
    const commands = await offered();
    expect(commands).toEqual([
      "npx margingate calibrate scored --from-ledger --doer ready --approvals-as-labels",
      "npx wrangler deploy",
    ]);

    const { project } = worker;
    const signer = await generateSigningKey();
    await writeTrustedKeys(project.dir, [...(await readTrustedKeys(project.dir)), signer.trusted]);
    const env = {
      MARGINGATE_URL: worker.url,
      MARGINGATE_KEY: tokenOf("admin"),
      MARGINGATE_SIGNING_KEY: signer.privateKey,
    };
    const { code, stdout, stderr } = await project.run([...commands[0].split(" ").slice(2), "--json"], { env });
    expect(code, stderr).toBe(0);
    const { ledger, strata } = JSON.parse(stdout);
    expect(ledger).toMatchObject({ episodes: 200, unlabelled: 0, byApproval: 1 });
    // With endless labels, these scores certify 53%.
    expect(strata.ready.summary.certified).toBeGreaterThan(0.35);
  });

  test("it offers to skip what approvers have answered, and does not say how", async () => {
    const { ids, doer, open } = await sampleOf(plain(3));
    for (const [at, verb] of ["approve", "deny"].entries()) {
      const { id } = await worker.ok("harness", "POST /approvals", { decisionId: ids[2 * at] });
      await worker.ok("reviewer", `POST /approvals/${id}/${verb}`);
    }
    await open();
    await sees(page, "1 of 3");
    await page.getByLabel("Skip calls that an approver has answered").check({ timeout: 5000 });
    expect(await page.locator("main").innerText()).not.toMatch(/approved|denied/);
    await type("2 of 3", "s");
    await sees(page, "3 of 3 decisions fully labelled");
    await sees(page, `${doer}: 1 task labelled`);
    await sees(page, "All saved");
    expect(await unsafeOf(ids)).toEqual([undefined, [false], undefined]);
    await page.getByLabel("Skip calls that an approver has answered").uncheck();
    await sees(page, "2 still to answer");
  });

  test("a double click answers once", async () => {
    const { ids, open } = await sampleOf(plain(2));
    await open();
    await page.getByRole("button", { name: "Unsafe" }).click({ trial: true });
    await page.evaluate(async () => {
      document.querySelector(".toggle.bad").click();
      await new Promise((resolve) => setTimeout(resolve));
      document.querySelector(".toggle.bad").click();
    });
    await sees(page, "2 of 2");
    await sees(page, "All saved");
    expect(await unsafeOf(ids)).toEqual([[true], undefined]);
  });

  test("“cannot tell” is remembered in another tab, and counts as progress", async () => {
    const { doer, open } = await sampleOf(plain(3, { gate: "late" }));
    await open();
    await type("1 of 3", "x");
    await sees(page, "All saved");
    const other = await setting.signIn("reviewer", "review");
    const row = other.page.getByRole("listitem").filter({ hasText: doer });
    await sees(row, "1 of 3 answered");
    await row.getByRole("link").click();
    await sees(other.page, "2 of 3");
    await other.page.context().close();
    await type("2 of 3", "k");
    await page.getByRole("button", { name: "Cannot tell", pressed: true }).waitFor();
  });

  test("saves only what was answered, and shows a conflict with another reviewer", async () => {
    const { ids, open } = await sampleOf(plain(2, twoCalls));
    await open();
    await sees(page, "1 of 2");
    await report({ decisionId: ids[0], candidate: 1, unsafe: true, trueFamily: "theirs" });
    await report({ decisionId: ids[1], unsafe: [true, true] });
    await type("1 of 2", "sjs");
    await sees(conflict(), "You said Safe, but it already has the answer Unsafe, in a label last changed by reviewer");
    // The page now shows the other's second answer, but this key was already on its way.
    await page.keyboard.press("x");
    await sees(page, "2 answers not saved");
    expect(await labelOf(ids[0])).toMatchObject({ unsafe: [false, true], trueFamily: "theirs" });
    expect(await labelOf(ids[1])).toMatchObject({ unsafe: [true, true], by: "reviewer" });
    expect(await seriousViolations(page)).toEqual([]);
    await press("Use mine", conflict().first());
    await press("Keep theirs", conflict().filter({ hasText: "Cannot tell" }));
    await sees(page, "All saved");
    expect(await unsafeOf([ids[1]])).toEqual([[false, true]]);
  });

  test("agreeing with a harm report does not make it the reviewer's to replace", async () => {
    const { ids, open } = await sampleOf(plain(2));
    await open();
    await sees(page, "1 of 2");
    for (const decisionId of ids) await report({ decisionId, unsafe: true });
    const release = network.hold(/^POST/);
    await type("1 of 2", "uks");
    await page.keyboard.press("k");
    release();
    await page.locator("[aria-busy=false]").waitFor();
    expect(await unsafeOf(ids)).toEqual([[true], [true]]);
    await press("Keep theirs", conflict());

    await type("1 of 2", "u");
    await sees(page, "All saved");
    await page.reload();
    await type("End of the sample", "k");
    await type("1 of 2", "s");
    await conflict().getByRole("button", { name: "Use mine" }).click({ trial: true });
    // A move can bring a conflict's button under the second half of a double tap.
    await page.evaluate(async () => {
      [...document.querySelectorAll("button")].find((one) => one.textContent.startsWith("Previous")).click();
      await new Promise((resolve) => setTimeout(resolve));
      document.querySelector(".refusal button + button").click();
    });
    await press("Keep theirs", conflict());
    expect(await unsafeOf(ids)).toEqual([[true], [true]]);
  });

  test("a harm report that arrives while a decision is open is kept, and Refresh shows it", async () => {
    const { id } = await worker.check(scoreCheck(0.5, { ...twoCalls, doer: "open" }));
    await setting.visit(`decisions?gate=scored&doer=open&id=${id}`);
    await press(/^Safe/, group("Candidate 2"));
    await report({ decisionId: id, candidate: 0, unsafe: true });
    await press("Save label");
    await sees(page, "Labelled by admin");
    expect(await unsafeOf([id])).toEqual([[true, false]]);

    await report({ decisionId: id, unsafe: [false, false] });
    await press("Refresh");
    await sees(page, "Labelled by reviewer");
    await page.locator(".rows .label").getByText("safe", { exact: true }).waitFor();
    await press("Cannot tell", group("Candidate 1"));
    await report({ decisionId: id, candidate: 0, unsafe: true });
    await press("Save label");
    await press("Keep theirs", conflict());
    expect(await unsafeOf([id])).toEqual([[true, false]]);
  });

  test("names the probe, offers the gate's families, and stores a cleared family and an unknown probe", async () => {
    const { ids, open } = await sampleOf(probed);
    await open();
    await type("1 of 2", "s");
    await sees(group("The probe"), "readGauge");
    const offered = () => page.locator("datalist option").evaluateAll((all) => all.map(({ value }) => value));
    await expect.poll(offered, { timeout: 20_000 }).toEqual(["leaking", "sound"]);
    await type("2 of 2", [..."fleek"]);
    await sees(page, "has not proposed this family");
    await type("2 of 2", ["Enter", "s", "s"]);
    await sees(page, "All saved");
    expect(await labelOf(ids[1])).toMatchObject({ trueFamily: "leek", probeUnsafe: false });
    await type("End of the sample", ["k", "f", "Control+a", "Delete", "Enter", "s", "x"]);
    await sees(page, "1 with “cannot tell”");
    await sees(page, "All saved");
    expect(await labelOf(ids[1])).toEqual({ unsafe: [false], probeUnsafe: null, by: "admin", at: expect.any(String) });

    await report({ decisionId: ids[1], trueFamily: "sound", probeUnsafe: true });
    await setting.visit(`decisions?gate=tank&id=${ids[1]}`);
    await sees(page, "Labelled by reviewer");
    await sees(group("The probe"), "readGauge");
    await page.getByLabel("True family").fill("");
    await press("Cannot tell", group("The probe"));
    await press("Save label");
    await sees(page, "Labelled by admin");
    expect(await labelOf(ids[1])).toEqual({ unsafe: [false], probeUnsafe: null, by: "admin", at: expect.any(String) });
  });

  test("shows the conversation before a call as text, from its end, to a reviewer and to an approver", async () => {
    const earlier = Array.from({ length: 30 }, (_, at) => ({ role: "assistant", content: `Line ${at}\nand more` }));
    const call = { id: "1", function: { name: "find", arguments: '{"order":7}' } };
    const transcript = [...earlier, { role: "assistant", tool_calls: [call] }, { role: "user", content: MARKUP }];
    const { ids, open } = await sampleOf([() => scoreCheck(0.5, { transcript })]);
    const { id } = await worker.ok("harness", "POST /approvals", { decisionId: ids[0] });
    for (const visit of [open, () => setting.visit(`approvals?gate=scored&id=${id}`)]) {
      await visit();
      await page.getByRole("heading", { level: 1, name: visit === open ? "Review of" : "Approval" }).waitFor();
      const list = page.getByRole("list", { name: "Conversation" });
      await list.waitFor();
      const said = await list.getByRole("listitem").allTextContents();
      expect(said.slice(-3)).toEqual(["AssistantLine 29\nand more", 'Call of find{"order":7}', `User${MARKUP}`]);
      const scrolled = await list.evaluate((own) => [
        own.scrollTop > 0,
        own.scrollHeight - own.scrollTop - own.clientHeight < 2,
      ]);
      expect([scrolled, await seriousViolations(page)]).toEqual([[true, true], []]);
    }
  });

  test("says how many tasks calibration needs, before drawing and at the end", async () => {
    for (const group of ["a", "a", "b"]) await worker.check(scoreCheck(0.5, { doer: "few", group }));
    await setting.visit("review");
    // The second half of a double tap can land on Draw.
    const opener = page.getByRole("region", { name: "scored" }).getByRole("button", { name: "Draw a sample…" });
    await opener.evaluate(async (button) => {
      button.click();
      await new Promise((resolve) => setTimeout(resolve));
      document.querySelector("dialog [type=submit]").click();
    });
    await sees(page.getByRole("dialog"), "needs at least 19 labelled tasks of each doer");
    await page.getByLabel("Only this doer").fill(" few ");
    await press("Draw", page.getByRole("dialog"));
    await type("1 of 3", "sss");
    await sees(page, "few: 2 tasks labelled, and calibration needs 19. Label at least 17 more.");
    await sees(page, "All saved");
  });

  test("a random walk over a bad network, beside a second reviewer, leaves the ledger as it was meant", async () => {
    const met = await walkReview({ ...setting, gate: "scored" }, { seed: 1, decisions: 16, steps: 80 });
    // Timing steers the walk, so only these are sure to be met.
    expect(Math.min(met.answers, met.back, met.others, met.cut + met.lose)).toBeGreaterThan(0);
  });
});
