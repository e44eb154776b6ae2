import { build, type Metafile } from "esbuild";
import { type PageCode, REPORT_CODE, renderPage } from "../../cli/bundle/page.ts";
import { packageRoot } from "../../cli/package.ts";
import { replaceFile } from "../../cli/project/files.ts";

/** `entry` is the page's code, from the package's root. It imports its own styles. */
export async function compilePage(entry: string): Promise<{ code: PageCode; metafile: Metafile }> {
  const { outputFiles, metafile } = await build({
    absWorkingDir: packageRoot,
    entryPoints: [entry],
    outfile: "page.js",
    write: false,
    metafile: true,
    bundle: true,
    target: "es2023",
    format: "iife",
    jsx: "automatic",
    jsxImportSource: "preact",
    minify: true,
  });
  const textOf = (extension: string) => outputFiles.find(({ path }) => path.endsWith(extension))?.text ?? "";
  return { code: { script: textOf(".js"), style: textOf(".css") }, metafile };
}

/** The console is finished here. The report still lacks its data. */
export async function writePages(): Promise<Metafile[]> {
  const consolePage = await compilePage("web/console/main.tsx");
  const reportPage = await compilePage("web/report/main.tsx");
  await replaceFile("dist/pages/console.json", JSON.stringify(renderPage(consolePage.code, { callsItsHost: true })));
  await replaceFile(REPORT_CODE, JSON.stringify(reportPage.code));
  return [consolePage.metafile, reportPage.metafile];
}
