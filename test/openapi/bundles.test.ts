import { build } from "esbuild";
import { expect, test } from "vitest";
import { checkout } from "../../testkit/project.ts";

test.each([
  ["core/index.ts", false],
  ["client/index.ts", false],
  ["hosts/hook/main.ts", false],
  ["web/console/main.tsx", false],
  ["worker/routes/check.ts", true],
])("whether %s loads the replies' schemas: %s", async (entry, expected) => {
  const { metafile } = await build({
    absWorkingDir: checkout,
    entryPoints: [entry],
    bundle: true,
    format: "esm",
    packages: "external",
    external: ["#*"],
    outdir: "unwritten",
    write: false,
    metafile: true,
  });
  expect(Object.keys(metafile.inputs).some((file) => file.startsWith("core/api/replies/"))).toBe(expected);
});
