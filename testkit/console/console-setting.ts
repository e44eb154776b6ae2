import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { launchBrowser } from "../browser.ts";
import { scoreEpisodes, scoreSource, tankEpisodes, tankSource } from "../gates.ts";
import { checkout } from "../project.ts";
import { deployProject, SHORT_LEASE, tokenOf } from "../worker.ts";
import { startNetwork } from "./network.ts";

export const MARKUP = `<img src=x onerror="alert(1)"><b>bold</b>`;

// Forty hypotheses. A candidate's margin is the distance from `at` to the hypothesis's number, less `less`.
const WIDE = `
import { defineGate, lower } from "margingate";
export default defineGate({
  hypotheses: { version: "1", propose: () => Array.from({ length: 40 }, (_, n) => ({ name: "h" + n, params: { n }, score: 0 })) },
  model: { version: "1", predict: ({ args }, { params }) => ({ gap: Math.abs(args.at - params.n) - args.less }) },
  spec: [lower("gap", 0, { scale: 1, name: ${JSON.stringify(MARKUP)} })],
  risk: { alpha: 0.05 },
});`;

const LEARNED = `
import { defineScoreGate, learned } from "margingate";
export default defineScoreGate({
  validator: learned({ version: "1", features: (_, { judge, channel }) => ({ judge, channel }) }),
  stake: ({ args }) => args.dollars,
  risk: { ofCertified: 0.15, cost: { limit: 20, max: 100 } },
});`;

export const learnedCheck = (judge, channel = MARKUP) => ({
  candidates: [{ name: "pay", args: { dollars: 42.75 } }],
  context: { judge, channel },
});

const clusterFiles = readdirSync(join(checkout, "gates/cluster")).map((file) => [
  `gates/cluster/${file}`,
  readFileSync(join(checkout, "gates/cluster", file), "utf8"),
]);

export async function signInAt(browser, worker, key, address, options) {
  const tab = await browser.open(`${worker.url}/console#${address}`, options);
  await tab.page.getByLabel("API key").fill(tokenOf(key));
  await tab.page.keyboard.press("Enter");
  await tab.page.getByRole("button", { name: "Sign out" }).waitFor();
  return tab;
}

/** A worker and a browser. `tank` has markup in a rule's name, and `cluster` has no calibration. */
export async function startConsole() {
  const files = {
    "gates/tank/gate.ts": tankSource('audit: { redact: ["args.note", "context.pin"] },').replace(
      '"large fill"',
      JSON.stringify(MARKUP),
    ),
    "gates/scored/gate.ts": scoreSource(),
    "gates/learned/gate.ts": LEARNED,
    "gates/wide/gate.ts": WIDE,
    ...Object.fromEntries(clusterFiles),
  };
  const learned = scoreEpisodes(600).map(({ candidates: [{ score }], unsafe }, at) => ({
    ...learnedCheck(score, at % 2 ? MARKUP : "shop"),
    unsafe,
  }));
  const [worker, browser] = await Promise.all([
    deployProject(files, {
      ...SHORT_LEASE,
      episodes: { tank: tankEpisodes(600), scored: scoreEpisodes(600), learned },
      keys: [{ name: "labeller", scopes: ["label"] }],
    }),
    launchBrowser(),
  ]);

  const signIn = (key, address = "", options = {}) => signInAt(browser, worker, key, address, options);

  /** Checks a request, and asks a person about it. */
  async function ask(request, more = {}) {
    const { id: decisionId } = await worker.check(request);
    return worker.ok("harness", "POST /approvals", { decisionId, ...more });
  }

  return { worker, browser, signIn, ask, stop: () => Promise.all([browser.close(), worker.stop()]) };
}

/** A worker, and a tab that reaches it over a network that the test can spoil. */
export async function startOverNetwork(files, { key, tab = {}, ...options }) {
  const [worker, browser] = await Promise.all([deployProject(files, options), launchBrowser()]);
  const network = await startNetwork(worker);
  const signIn = (name, address = "", more = {}) => signInAt(browser, network, name, address, more);
  const { page, problems } = await signIn(key, "", tab);
  const visit = (address) => page.goto(`${network.url}/console#${address}`);
  const stop = () => Promise.all([browser.close(), network.close(), worker.stop()]);
  return { worker, network, page, problems, signIn, visit, stop };
}

/** Waits for the text to show. */
export const sees = (within, text) => within.getByText(text).first().waitFor();
