import { existsSync, globSync, readFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";

// Checks that every link of the manual leads somewhere, and that some link leads to every page.

const root = resolve(import.meta.dirname, "..");
const pages = globSync(["README.md", "docs/*.md"], { cwd: root });
const read = (path: string) => readFileSync(join(root, path), "utf8");
const prose = (path: string) => read(path).replace(/^```.*?^```/gms, "");

function anchorsOf(page: string): string[] {
  const headings = [...prose(page).matchAll(/^#+ (.*)/gm)].map(([, heading = ""]) => heading.toLowerCase());
  return headings.map((heading) => heading.replace(/[^\p{L}\d -]/gu, "").replaceAll(" ", "-"));
}

const problems: string[] = [];
const linked = new Set(["README.md"]);
for (const page of [...pages, "CHANGELOG.md"]) {
  for (const [link, file, anchor] of prose(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)) {
    const target = file ? join(dirname(page), file) : page;
    linked.add(target);
    const isFound = existsSync(join(root, target)) && (!anchor || anchorsOf(target).includes(anchor));
    if (!isFound) problems.push(`${page}: ${link.slice(1)} leads nowhere`);
  }
}
problems.push(...pages.filter((page) => !linked.has(page)).map((page) => `no page links to ${page}`));

console.log(problems.join("\n") || `The links of all ${pages.length} pages lead somewhere.`);
process.exitCode = problems.length > 0 ? 1 : 0;
