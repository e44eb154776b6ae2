import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, beforeAll, expect, test } from "vitest";
import { renderPage } from "../../cli/bundle/page.ts";
import { describeInBrowser, launchBrowser, seriousViolations } from "../../testkit/browser.ts";
import { makeProject } from "../../testkit/project.ts";
import { compilePage } from "../../tools/build/pages.ts";

describeInBrowser("a built page", () => {
  let browser, project, page, problems;
  beforeAll(async () => {
    const data = { title: "</script><!--<script><img src=x onerror=alert(1)>\u202e\u{e0041}\u00a0é" };
    const { html } = renderPage((await compilePage("test/browser/sample-page.tsx")).code, { data });
    project = await makeProject({ "page.html": html });
    browser = await launchBrowser();
    ({ page, problems } = await browser.open(pathToFileURL(join(project.dir, "page.html")).href));
  });
  afterAll(async () => {
    await browser?.close();
    project?.remove();
  });

  test("shows its data as text, with unseen characters spelled out", async () => {
    expect(await page.textContent("h1")).toBe("</script><!--<script><img src=x onerror=alert(1)>U+202EU+E0041U+00A0é");
    expect(await seriousViolations(page)).toEqual([]);
  });

  test("draws a chart in the colours of each scheme", async () => {
    const middle = () =>
      page.$eval("canvas", (c) => [...c.getContext("2d").getImageData(c.width / 2, c.height / 2, 1, 1).data]);
    await expect.poll(middle, { timeout: 10_000 }).toEqual([0x24, 0x56, 0xc7, 255]);
    await page.emulateMedia({ colorScheme: "dark" });
    await expect.poll(middle, { timeout: 10_000 }).toEqual([0x86, 0xad, 0xff, 255]);
    expect(problems).toEqual([]);
  });

  test("lets no code add markup", async () => {
    await expect(page.evaluate(() => document.body.insertAdjacentHTML("beforeend", "<b>"))).rejects.toThrow(
      /TrustedHTML/,
    );
  });
});
