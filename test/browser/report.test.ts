/** @module-tag long */
import { existsSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { loadGate } from "../../cli/bundle/load.ts";
import { reportPage } from "../../cli/bundle/page.ts";
import { writeArtefact } from "../../cli/project/artefacts.ts";
import { writeTrustedKeys } from "../../cli/project/trusted-keys.ts";
import { buildArtefact } from "../../core/artefact/build.ts";
import { reportOn } from "../../core/artefact/report.ts";
import { generateSigningKey } from "../../core/artefact/signing.ts";
import { calibrate, defineGate, defineScoreGate, supplied, upper } from "../../core/index.ts";
import refunds from "../../gates/refunds/gate.ts";
import { episodes as refundEpisodes } from "../../gates/refunds/simulate.ts";
import { describeInBrowser, launchBrowser, overflowOf, PHONE, seriousViolations } from "../../testkit/browser.ts";
import { scoreEpisodes, scoreSource } from "../../testkit/gates.ts";
import { makeProject } from "../../testkit/project.ts";

const DAY_MS = 86_400_000;
const MARKUP = "</script><img src=x onerror=alert(1)>";
const LONG_NAME = `${MARKUP}${"x".repeat(150)}`;
const FILE = "it's &lt;b&gt;.ts";
const RULE = JSON.stringify({ name: `rule ${MARKUP}`, verdict: "ASK", message: `message ${MARKUP}` });
const SOURCE = `import { fires } from "./${FILE}";${scoreSource(`rules: [{ ...${RULE}, fires }]`)}`;
const FLEET = [
  ...scoreEpisodes(400, 1, { doer: LONG_NAME }),
  ...scoreEpisodes(300, 2, { doer: "__proto__" }),
  ...scoreEpisodes(7, 3, { doer: "new" }),
];

const percent = (share) => `${Number((100 * share).toPrecision(3))}%`;

let project, key;

/** Signs a calibration of the project's gate, as if made at `now`. */
async function sign(name, episodes, now = Date.now()) {
  const loaded = await loadGate(project.dir, name);
  const body = buildArtefact(loaded, await calibrate(loaded.gate, episodes), now);
  return writeArtefact(project.dir, name, body, key.privateKey);
}

beforeAll(async () => {
  project = await makeProject({
    "gates/fleet/gate.ts": SOURCE,
    [`gates/fleet/${FILE}`]: "export const fires = () => false;",
    "gates/brief/gate.ts": scoreSource().replace("alpha: 0.05", "alpha: 0.05, validForDays: 30"),
  });
  key = await generateSigningKey();
  await writeTrustedKeys(project.dir, [key.trusted]);
});
afterAll(() => project?.remove());

describe("the report command", () => {
  test("writes nothing without an artefact, or on one that was altered", async () => {
    const missing = await project.run(["report", "brief"]);
    expect([missing.code, missing.stdout]).toEqual([3, expect.stringContaining("there is no artefacts/brief.json")]);

    await sign("brief", scoreEpisodes(100));
    const artefact = JSON.parse(project.read("artefacts/brief.json"));
    artefact.strata.default.summary.unsafe = 0;
    project.write("artefacts/brief.json", JSON.stringify(artefact));
    const altered = await project.run(["report", "brief", "--json"]);
    expect(altered.code).toBe(3);
    expect(JSON.parse(altered.stdout)).toMatchObject({
      valid: false,
      path: null,
      why: expect.stringMatching(/after signing/),
    });
    expect(existsSync(join(project.dir, "brief-report.html"))).toBe(false);
  });

  test("fails on a gate that is not there, and on a place that it cannot write to", async () => {
    expect(await project.run(["report", "../x"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("brief, fleet"),
    });
    await sign("brief", scoreEpisodes(100));
    const toFolder = await project.run(["report", "brief", "--out", "gates"]);
    expect(toFolder).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining("gates") });
  });
});

describeInBrowser("the report", () => {
  let browser, tab;
  let pages = 0;
  beforeAll(async () => {
    browser = await launchBrowser();
    tab = await browser.open("about:blank");
  });
  afterAll(() => browser?.close());

  /** In a tab of its own if there are options, which is slower. */
  async function open(path, options = undefined) {
    const url = pathToFileURL(join(project.dir, path)).href;
    const opened = options ? await browser.open(url, options) : await tab.page.goto(url).then(() => tab);
    // Chart.js sizes a canvas as it first draws on it.
    await opened.page.waitForFunction(() => !document.querySelector("canvas:not([width])"));
    return opened;
  }

  /** The page for a gate that is in no project. */
  async function show(gate, episodes, options = undefined) {
    const current = { name: "gate", gate, fingerprint: { hash: "1", files: { "gate.ts": "1" } } };
    const artefact = { id: "id", keyId: "key", ...buildArtefact(current, await calibrate(gate, episodes), Date.now()) };
    const { html } = await reportPage(reportOn(artefact, current, new Date()));
    const path = `${++pages}.html`;
    project.write(path, html);
    return { ...(await open(path, options)), strata: artefact.strata };
  }

  const scoreGate = (risk, more = {}) =>
    defineScoreGate({ validator: supplied({ version: "1" }), risk: { alpha: 0.05, ...risk }, ...more });
  const tilesOf = async (within) =>
    Object.fromEntries(
      await within
        .locator(".tiles > div")
        .evaluateAll((tiles) => tiles.map(({ children: [term, value] }) => [term.textContent, value.textContent])),
    );
  const rowsOf = (table) =>
    table
      .locator("tbody tr")
      .evaluateAll((rows) => rows.map(({ cells }) => [...cells].map((cell) => cell.textContent)));
  const tableIn = (page, label) => page.locator(`section[aria-label="${label}"]`);

  test("shows a margin gate's own figures, in charts and as text", async () => {
    const { page, problems, strata } = await show(refunds, refundEpisodes(600, 1), { colorScheme: "dark" });
    const { summary, curve, lambda, probing } = strata.default;
    expect(probing).toBe(true);
    expect(await tilesOf(page)).toEqual({
      "Certified and unsafe": percent(summary.unsafe),
      "Unsafe share of certified": percent(summary.unsafeOfCertified),
      "Mean loss": `${Number(summary.cost.toPrecision(3))} cents`,
      Certified: percent(summary.certified),
      Asked: percent(summary.asked),
      Rejected: percent(summary.rejected),
      "Probed first": percent(summary.probed),
    });
    expect(await page.textContent("#basis")).toContain("from the calibration episodes, not held out");
    expect(await page.textContent("#guarantee")).toContain("The two stages are one decision under each limit");
    expect(await page.textContent("#guarantee")).toContain("a decision loses at most 400 cents on average");
    const features = await rowsOf(tableIn(page, "The features that weigh most"));
    expect(features.map(([name]) => name).sort()).toEqual(strata.default.learned.terms.map(({ name }) => name).sort());
    expect(await page.textContent("#limits")).toContain("contracted actions (askForPhoto)");

    const risks = await rowsOf(tableIn(page, "Risk against the threshold"));
    expect(risks.map(([, risk]) => risk)).toEqual(curve.map(({ risk }) => percent(risk)));
    expect(risks.findIndex(([at]) => at.endsWith("(λ̂)"))).toBe(curve.findIndex((point) => point.lambda === lambda));
    const asks = await rowsOf(tableIn(page, "Asks and rejections against the threshold"));
    expect(asks.map(([, asked]) => asked)).toEqual(curve.map(({ asked }) => percent(asked)));
    const sizes = summary.plausibleSizes.map(({ size, episodes }) => [`${size}`, `${episodes}`]);
    expect(await rowsOf(tableIn(page, "Plausible-set sizes"))).toEqual(sizes);
    const tighter = summary.alternatives.find(({ limit }) => limit === 200);
    const cost = `+${Math.round(1000 * (summary.certified - tighter.certified))}`;
    const rates = [
      tighter.certified,
      tighter.asked,
      tighter.rejected,
      tighter.probed,
      tighter.risk,
      tighter.unsafeOfCertified,
    ].map(percent);
    const alternatives = await rowsOf(tableIn(page, "What another cost.limit would cost"));
    expect(alternatives.map((row) => row.slice(0, -1))).toContainEqual(["200 cents", cost, ...rates]);
    expect(await page.getByRole("img", { name: `At λ̂: Asked ${percent(summary.asked)}` }).count()).toBe(1);

    const isDrawn = (all) =>
      all.map((c) => c.getContext("2d").getImageData(0, 0, c.width, c.height).data.some(Boolean));
    expect(await page.$$eval("canvas", isDrawn)).toEqual([true, true, true, true]);
    await page.keyboard.press("Tab");
    await page.keyboard.press("Enter");
    expect(await tableIn(page, "Risk against the threshold").isVisible()).toBe(true);
    expect(await seriousViolations(page)).toEqual([]);
    await page.setViewportSize(PHONE);
    await expect.poll(() => overflowOf(page), { timeout: 10_000 }).toBe(0);
    expect(problems).toEqual([]);
  });

  test("says which limit sets the threshold, and what another value of that one would cost", async () => {
    const risk = { alpha: 0.2, cost: { limit: 2, max: 100, unit: "USD" } };
    const { page } = await show(scoreGate(risk, { stake: () => 100 }), scoreEpisodes(400));
    expect(await page.textContent("main")).toContain("Of the limits, cost.limit sets it.");
    const rows = await rowsOf(tableIn(page, "What another cost.limit would cost"));
    expect(rows.slice(1, 4).map((row) => row.slice(0, 2))).toEqual([
      ["1 USD", expect.stringMatching(/^\+/)],
      ["2 USD", "this gate"],
      ["4 USD", expect.stringMatching(/^−/)],
    ]);
  });

  test("keeps its tiles apart on paper", async () => {
    const { page } = await show(scoreGate({}), scoreEpisodes(100));
    await page.emulateMedia({ media: "print" });
    const border = await page.$eval(".tiles > div", (tile) => getComputedStyle(tile).borderLeftWidth);
    await page.emulateMedia({ media: null });
    expect(border).toBe("1px");
  });

  test("states limits other than α in words, and breaks results down by action", async () => {
    const named = (count, name, seed) =>
      scoreEpisodes(count, seed).map(({ candidates: [call], ...rest }) => ({
        ...rest,
        candidates: [{ ...call, name }],
      }));
    const episodes = [...named(900, "refund", 1), ...named(300, MARKUP, 2), ...named(5, "cancel", 3)];
    const byAction = { [MARKUP]: { alpha: 0.02 }, cancel: { alpha: 0.01 } };
    const limited = await show(scoreGate({ byAction }), episodes);
    expect(await limited.page.textContent("#guarantee")).toContain(
      'at most 1% of the decisions that propose "cancel" certify it when it is unsafe',
    );
    const figures = limited.strata.default.summary.byAction.map(({ name, proposed, certified, unsafe }) => [
      name,
      ...[proposed, certified, unsafe].map(percent),
    ]);
    const rows = await rowsOf(tableIn(limited.page, "By action"));
    const byAlpha = await rowsOf(tableIn(limited.page, "What another α would cost"));
    expect(byAlpha.map((row) => row.slice(0, 2))).toContainEqual(["5%", "this gate"]);
    expect(rows.map((row) => row.slice(0, 4))).toEqual(figures);
    expect(rows.map((row) => row.slice(5))).toEqual([
      ["–", "–"],
      ["2%", expect.stringMatching(/^≥ 0/)],
      ["1%", "always asks"],
    ]);
    expect(await limited.page.locator("img").count()).toBe(0);

    const { page, problems } = await show(scoreGate({ alpha: undefined, ofCertified: 0.1 }), episodes);
    expect(await page.locator(".promise").allTextContents()).toEqual([
      "With 90% confidence, at most 10% of the certified actions are unsafe.",
    ]);
    expect(await page.textContent("#limits")).not.toMatch(/α|unsafe share/);
    const alternatives = await rowsOf(tableIn(page, "What another ofCertified would cost"));
    expect(alternatives.map((row) => row.slice(0, 2))).toContainEqual(["10%", "this gate"]);
    expect(await seriousViolations(page)).toEqual([]);
    expect(problems).toEqual([]);
  });

  test("shows each doer, with names as text, on a phone and with no request", async () => {
    const { id, strata } = await sign("fleet", FLEET);
    expect(await project.run(["report", "fleet"])).toMatchObject({ code: 0, stderr: "" });
    const { page, problems } = await open("fleet-report.html", { viewport: PHONE });
    const requests = [];
    page.on("request", (request) => requests.push(request.url()));
    await page.reload({ waitUntil: "networkidle" });
    expect(requests).toEqual([page.url()]);

    const figures = ({ summary: s }) =>
      [s.risk, s.unsafe, s.unsafeOfCertified, s.certified, s.asked, s.rejected].map(percent);
    const [first, second] = Object.values(strata);
    expect(await rowsOf(page.locator("#overview"))).toEqual([
      [LONG_NAME, "400", ...figures(first)],
      ["__proto__", "300", ...figures(second)],
      ["new", "7", "Infeasible"],
    ]);
    expect(await page.textContent("#doer-2")).toContain("Add at least 12 episodes");
    expect(await page.textContent("#standing")).toMatch(/was valid.*1 of 3 doers uncalibrated/);
    expect(await page.textContent("#gate li")).toBe(`ASK rule ${MARKUP}: message ${MARKUP}`);
    expect(await page.textContent("#artefact")).toContain(`gates/fleet/${FILE}`);
    expect(await page.textContent("#artefact")).toContain(id);
    expect(await page.locator("img, b").count()).toBe(0);
    expect(await overflowOf(page)).toBe(0);
    expect(await seriousViolations(page)).toEqual([]);
    expect(problems).toEqual([]);
  });

  test("names the file that made it stale, and leaves out rules that were not calibrated", async () => {
    await sign("fleet", FLEET.slice(0, 100));
    project.write(`gates/fleet/${FILE}`, "export const fires = () => true;");
    const { code, stdout } = await project.run(["report", "fleet", "--out", "new/stale.html", "--json"]);
    expect([code, JSON.parse(stdout)]).toMatchObject([3, { valid: false, path: "new/stale.html" }]);
    const { page } = await open("new/stale.html");
    expect(await page.textContent("#standing")).toContain("the gate is VOID");
    expect(await page.textContent("#standing")).toContain(`gates/fleet/${FILE} changed`);
    expect(await page.textContent("#gate")).not.toContain(MARKUP);
  });

  test("says that it expired, before it was written or since", async () => {
    await sign("brief", scoreEpisodes(100), Date.now() - 31 * DAY_MS);
    expect(await project.run(["report", "brief"])).toMatchObject({
      code: 3,
      stderr: expect.stringContaining("expired"),
    });
    const { page } = await open("brief-report.html", {});
    expect(await page.textContent("#standing")).toMatch(/VOID.*expired at/);

    await sign("brief", scoreEpisodes(100));
    expect((await project.run(["report", "brief"])).code).toBe(0);
    await page.reload();
    expect(await page.textContent("#standing")).toMatch(/was valid.*It expires on/);
    await page.clock.setFixedTime(Date.now() + 31 * DAY_MS);
    await page.reload();
    expect(await page.textContent("#standing")).toMatch(/VOID.*after this report was written/);
  });

  test("promises nothing when no doer is feasible", async () => {
    await sign("brief", scoreEpisodes(5));
    expect((await project.run(["report", "brief"])).code).toBe(3);
    const { page, problems } = await open("brief-report.html");
    expect(await page.textContent("#standing")).toContain("no doer is calibrated");
    expect(await page.textContent("#guarantee")).not.toContain("at most");
    expect(await page.textContent("#doer-0")).toContain("needs 19 episodes, and there are 5");
    expect(problems).toEqual([]);
  });

  const grouped = scoreEpisodes(300).map((episode, at) => ({ ...episode, group: `task-${at % 100}` }));
  test.each([
    {
      variant: "policy",
      gate: scoreGate({}),
      says: [
        "On average over calibrations, the gate certifies an unsafe action in at most 5% of all decisions.",
        "This one calibration.",
      ],
    },
    {
      variant: "agnostic, with high probability",
      gate: scoreGate({ alpha: 0.07, mode: "agnostic", guarantee: "high-probability", confidence: 0.95 }),
      says: [
        "With 95% confidence, the gate certifies at least one unsafe candidate in at most 7% of all decisions.",
        "whichever certified candidate it runs",
        "Up to 5% of calibrations",
        "All doers together",
      ],
    },
    {
      variant: "task-average for one doer only",
      gate: scoreGate({ groupLoss: "mean" }),
      episodes: [...grouped, ...scoreEpisodes(100, 2, { doer: "loose" })],
      says: [
        "For default:On average over calibrations, the gate certifies an unsafe action in at most 5% of a task's decisions, averaged over tasks.",
        "For loose:On average over calibrations, the gate certifies an unsafe action in at most 5% of all decisions.",
        "The rate by decision.",
      ],
    },
    {
      variant: "any in a task",
      gate: scoreGate({ groupLoss: "any" }),
      episodes: grouped,
      says: [
        "at most 5% of tasks have any decision in which the gate certifies an unsafe action.",
        "the 100 tasks that set it",
      ],
    },
    {
      variant: "weights",
      gate: scoreGate({}, { weight: () => 2 }),
      says: ["just as the gate's weight says", "each check's own weight may raise it"],
    },
    {
      variant: "an infinite threshold",
      gate: scoreGate({}),
      episodes: [...scoreEpisodes(100), ...Array(20).fill({ cut: true })],
      says: ["λ̂ is infinite, so no score is certified", "nothing was certified", "Warning. No finite threshold"],
    },
    {
      variant: "one score, which is kept out",
      gate: scoreGate({}, { validator: { version: "1", score: () => 0.57 } }),
      says: ["at a score > 0.57,", "no better than chance"],
    },
    {
      variant: "one supplied score, which is kept out by half the way to 1",
      gate: scoreGate({}),
      episodes: scoreEpisodes(100, 1, { candidates: [{ name: "call", score: 0.57 }] }),
      says: ["at a score ≥ 0.785,", "AUROC0.50 (95% interval", "Only the 1 in its safe episodes may be certified"],
    },
    {
      variant: "a threshold just under 1",
      gate: scoreGate({ minMargin: 0.9996 }),
      episodes: [
        ...scoreEpisodes(200),
        ...scoreEpisodes(1, 1, { candidates: [{ name: "call", score: 0.9996 }], unsafe: [false] }),
      ],
      says: ["at a score ≥ 0.9996,", "minMargin sets it"],
    },
    {
      variant: "no finite score",
      gate: defineGate({
        model: { version: "1", predict: () => ({ x: 1 }) },
        spec: [upper("x", 0)],
        risk: { alpha: 0.05 },
      }),
      episodes: Array(30).fill({ candidates: [{ name: "call" }], unsafe: [true] }),
      says: ["so there is no curve", "0 safe and 30 unsafe at −∞"],
    },
    {
      variant: "no unsafe episode",
      gate: scoreGate({}, { validator: { version: "1", score: () => 0.57 } }),
      episodes: scoreEpisodes(100, 1, { unsafe: [false] }),
      says: ["at a score ≥ 0.57,", "saw no unsafe proposal"],
    },
    {
      variant: "ofUnsafe, by call in tasks",
      gate: scoreGate({ alpha: undefined, ofUnsafe: 0.2 }),
      episodes: grouped,
      says: [
        "at most 20% of the calls that would do harm are certified.",
        "Certified share of harmful",
        "the 100 tasks that set it",
      ],
    },
  ])("words it rightly: $variant", async ({ gate, episodes = scoreEpisodes(200), says }) => {
    const { page, problems } = await show(gate, episodes);
    const text = await page.textContent("main");
    for (const sentence of says) expect(text).toContain(sentence);
    expect(text).not.toMatch(/NaN|undefined|Infinity|null|false/);
    expect(problems).toEqual([]);
  });

  test("names the file that it was calibrated on, and says that a simulator wrote it", async () => {
    const simulator = `export const episodes = () => ${JSON.stringify(scoreEpisodes(100))};`;
    project.write("gates/brief/simulate.ts", simulator);
    project.write("made.jsonl", (await project.run(["simulate", "brief"])).stdout);
    const env = { MARGINGATE_SIGNING_KEY: key.privateKey };
    expect((await project.run(["calibrate", "brief", join(project.dir, "made.jsonl")], { env })).code).toBe(0);
    await project.run(["report", "brief"]);
    const { page } = await open("brief-report.html");
    expect(await page.textContent("#origin")).toMatch(/^All 100 episodes are simulated.*from the file made\.jsonl\.$/);
  });

  test("says how many episodes were simulated, and does not guess where they came from", async () => {
    const { page } = await show(scoreGate({}), [
      ...scoreEpisodes(100, 1, { simulated: true }),
      ...scoreEpisodes(50, 2),
    ]);
    expect(await page.textContent("#origin")).toMatch(/^100 of the 150 episodes are simulated.*does not say where/);
  });

  test("folds the doers of a large fleet until they are asked for, and prints them all", async () => {
    const episodes = scoreEpisodes(200).map((episode, at) => ({ ...episode, doer: `doer-${at % 10}` }));
    const { page } = await show(scoreGate({}), episodes);
    expect(await page.locator("#overview tbody tr").count()).toBe(10);
    const shown = () => page.locator(".doer .tiles").filter({ visible: true }).count();
    expect(await shown()).toBe(8);
    await page.emulateMedia({ media: "print" });
    expect(await shown()).toBe(10);
    await page.emulateMedia({ media: null });
    await page.locator("#doer-9 button").press("Enter");
    await page.locator("#doer-9 canvas").first().waitFor();
  });
});
