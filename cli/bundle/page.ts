import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { requireFresh } from "#freshness";
import type { Report } from "../../core/artefact/report.ts";
import { toJson } from "../../core/json.ts";
import { packageRoot } from "../package.ts";

export const REPORT_CODE = join(packageRoot, "dist/pages/report.json");

export interface PageCode {
  script: string;
  style: string;
}

export interface PageOptions {
  /** Embedded in the page, where `embeddedData` reads it. */
  data?: unknown;
  /** Whether the page may call the host that served it. It can reach no other. */
  callsItsHost?: boolean;
}

export interface Page {
  html: string;
  /** The content security policy, which the page also states itself. */
  policy: string;
}

const allowed = (source: string) => `'sha256-${createHash("sha256").update(source).digest("base64")}'`;

const ICON = encodeURIComponent(
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 16 16"><rect width="16" height="16" rx="3" fill="#2456c7"/><path d="M4.5 13V3m7 10V3M4.5 6h7m-7 4h7" stroke="#fff" stroke-width="1.5"/></svg>`,
);

/** One self-contained HTML file in which only its own script and styles can run, and no markup can be added. */
export function renderPage({ script, style }: PageCode, { data, callsItsHost }: PageOptions): Page {
  const policy = [
    "default-src 'none'",
    `script-src ${allowed(script)}`,
    `style-src ${allowed(style)}`,
    "img-src data:",
    ...(callsItsHost ? ["connect-src 'self'"] : []),
    "base-uri 'none'",
    "form-action 'none'",
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
  ].join("; ");
  const html = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="content-security-policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>margingate</title>
<link rel="icon" href="data:image/svg+xml,${ICON}">
<style>${style}</style>
</head>
<body>
<div id="root"></div>
<noscript>This page needs JavaScript.</noscript>
<script id="data" type="application/json">${toJson(data ?? null).replaceAll("<", "\\u003c")}</script>
<script>${script}</script>
</body>
</html>
`;
  return { html, policy };
}

export async function reportPage(report: Report): Promise<Page> {
  requireFresh("all");
  return renderPage(JSON.parse(await readFile(REPORT_CODE, "utf8")), { data: report });
}
