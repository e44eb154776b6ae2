import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { open } from "node:fs/promises";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { expect, onTestFinished, test, vi } from "vitest";
import { OWNER_ONLY, replaceFile } from "../../cli/project/files.ts";
import { checkout } from "../../testkit/project.ts";
import { project } from "./fixtures.ts";

test("a file's contents reach the disk before it takes its name, and the name before the call returns", async () => {
  const { dir } = await project({ "keys/key": "old" });
  const path = join(dir, "keys/key");
  const handle = await open(path);
  const prototype = Object.getPrototypeOf(handle);
  await handle.close();
  const synced = [];
  const spy = vi.spyOn(prototype, "sync").mockImplementation(async function () {
    synced.push([(await this.stat()).isDirectory() ? "folder" : "draft", readFileSync(path, "utf8")]);
  });
  onTestFinished(() => spy.mockRestore());
  await replaceFile(path, "new", OWNER_ONLY);
  expect(synced).toEqual([
    ["draft", "old"],
    ["folder", "new"],
  ]);
  expect(statSync(path).mode & 0o777).toBe(OWNER_ONLY);
});

test("a write that runs out of room fails, and leaves the old file and no draft", async () => {
  const { dir, read } = await project({ "keys/key": "old" });
  const source = `import { replaceFile } from ${JSON.stringify(pathToFileURL(join(checkout, "cli/project/files.ts")))};
    await replaceFile("keys/key", "x".repeat(100_000));`;
  const limited = ["-c", 'ulimit -f 8; exec "$@"', "sh", process.execPath, "--input-type=module", "-e", source];
  expect(spawnSync("sh", limited, { cwd: dir, encoding: "utf8" }).stderr).toContain("EFBIG");
  expect([read("keys/key"), readdirSync(join(dir, "keys"))]).toEqual(["old", ["key"]]);
});
