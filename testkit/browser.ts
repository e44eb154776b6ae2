import { readFileSync } from "node:fs";
import { chromium, firefox } from "playwright-core";
import { describe } from "vitest";
import { chromiumPath } from "./chromium.ts";

export const describeInBrowser = describe.skipIf(!chromiumPath);

export const DESKTOP = { width: 1280, height: 800 };
export const PHONE = { width: 375, height: 740 };

/** This list takes the place of Playwright's. Without the first three, every tab would start three more pages. */
const UNUSED_FEATURES = [
  ...["WebUIOmniboxPopup", "WebUIOmniboxAimPopup", "SpareRendererForSitePerProcess"],
  ...["AvoidUnnecessaryBeforeUnloadCheckSync", "DestroyProfileOnBrowserClose", "HttpsUpgrades", "PaintHolding"],
  ...["HttpsFirstBalancedModeAutoEnable", "LensOverlay", "MediaRouter", "OptimizationHints", "AimEnabled"],
  ...["NetworkTimeServiceQuerying", "PreconnectToSearch", "ThirdPartyStoragePartitioning"],
];

const launchChromium = () =>
  chromium.launch({
    executablePath: chromiumPath,
    args: [
      "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
      "--no-proxy-server",
      "--disable-gpu",
      `--disable-features=${UNUSED_FEATURES.join()}`,
    ],
  });

/** An ordinary Firefox, driven through WebDriver BiDi. */
const launchFirefox = (executablePath) =>
  firefox.launch({
    channel: "moz-firefox",
    executablePath,
    firefoxUserPrefs: { "network.dns.disabled": true, "network.proxy.type": 0 },
  });

/** The system's Chromium, or the Firefox that FIREFOX names (see docs/architecture.md). No name resolves in either. */
export async function launchBrowser() {
  const browser = await (process.env.FIREFOX ? launchFirefox(process.env.FIREFOX) : launchChromium());

  /** A tab with its own storage. `problems` gathers exceptions, dialogs, breaches of the policy and outside requests. */
  async function open(url, options = {}) {
    const context = await browser.newContext({ viewport: DESKTOP, locale: "en-GB", timezoneId: "UTC", ...options });
    const page = await context.newPage();
    const problems = [];
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("dialog", (dialog) => problems.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on("console", (message) => {
      // A refusal by the API is logged too, and is the page's to show.
      if (message.type() === "error" && !message.text().startsWith("Failed to load")) problems.push(message.text());
    });
    page.on("request", (request) => {
      if (!/^(file:|data:|http:\/\/127\.0\.0\.1:)/.test(request.url())) problems.push(`request: ${request.url()}`);
    });
    await page.goto(url);
    return { page, problems };
  }

  return { open, close: () => browser.close() };
}

/** What axe finds serious or critical, as lines that say where. */
export async function seriousViolations(page) {
  // Loading axe costs more than running it, so a document keeps it.
  if (!(await page.evaluate("Boolean(window.axe)")))
    await page.evaluate(readFileSync(new URL(import.meta.resolve("axe-core/axe.min.js")), "utf8"));
  const violations = await page.evaluate(`axe.run({ resultTypes: ["violations"] }).then((found) => found.violations)`);
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}: ${failureSummary}`));
}

/** How many pixels the page is wider than its window. */
export const overflowOf = (page) =>
  page.evaluate(() => document.documentElement.scrollWidth - document.documentElement.clientWidth);
