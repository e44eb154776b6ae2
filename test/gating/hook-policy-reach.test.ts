import { renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "vitest";
import { machine, USER_FILES } from "./hook-machine.ts";

const [SHOP, SHOP2, NESTED] = ['home/my "shop"', 'home/my "shop"2', 'home/my "shop"/vendor/other'];
const policy = (protect) => JSON.stringify({ version: 1, allow: ["rm -rf data"], protect });
const FILES = {
  ...Object.fromEntries([SHOP, SHOP2, NESTED].map((project) => [`${project}/.git/HEAD`, ""])),
  [`${SHOP}/rules.json`]: policy(["db/migrations", "/db/seeds", "vendor"]),
  [`${SHOP}/db/a.sql`]: "",
  [`${NESTED}/rules.json`]: policy([]),
};
const POLICY = ["--policy", "rules.json"];

describe.concurrent("a project's policy in the user's settings", () => {
  test("protects the same paths wherever in the project the agent starts", async (context) => {
    const { hook, decision, dir } = await machine(context, FILES);
    symlinkSync(join(dir, SHOP), join(dir, "link"));
    for (const project of [SHOP, NESTED]) await hook(project, "install", "gemini", ...POLICY);
    const answers = await Promise.all([
      decision("gemini", `${SHOP}/db`, "touch migrations/a"),
      decision("gemini", `${SHOP}/db`, "touch seeds/a"),
      decision("gemini", NESTED, "touch a"),
      decision("gemini", "link", "touch rules.json"),
      decision("gemini", `${SHOP}/db`, "touch a"),
      decision("gemini", SHOP2, "touch db/migrations/a"),
    ]);
    context.expect(answers).toEqual(["deny", "deny", "deny", "deny", "none", "none"]);
  });

  test("still protects after the project has moved, and allows nothing", async (context) => {
    const { hook, decision, dir } = await machine(context, FILES);
    await hook(SHOP, "install", "gemini", ...POLICY);
    renameSync(join(dir, SHOP), join(dir, "home/moved"));
    const answers = await Promise.all([
      decision("gemini", "home/moved", "touch db/migrations/a"),
      decision("gemini", "home/moved/db", "touch migrations/a"),
      decision("gemini", "home/moved", "rm -rf data"),
      decision("gemini", SHOP2, "touch db/migrations/a"),
    ]);
    context.expect(answers).toEqual(["deny", "deny", "deny", "none"]);
    symlinkSync(join(dir, "home/moved"), join(dir, SHOP));
    context.expect(await decision("gemini", "home/moved", "touch db/migrations/a")).toBe("deny");
  });

  test("stops skipping prompts after an install without --allow, though the folder is now trusted", async (context) => {
    const { hook, decision, dir, write } = await machine(context, FILES);
    await hook(SHOP, "install", "copilot", "--allow");
    write("home/.copilot/config.json", JSON.stringify({ trustedFolders: [join(dir, SHOP)] }));
    const refused = await hook(SHOP, "install", "copilot", "--project");
    await hook(SHOP, "install", "copilot");
    context.expect([refused.code, await decision("copilot", SHOP, "touch a")]).toEqual([1, "none"]);
  });
});

test.concurrent("uninstall removes all of a Codex table that contains a comment", async (context) => {
  const [config, theirs] = ["home/.codex/config.toml", '[mcp_servers.docs]\ncommand = "docs"\n'];
  const { hook, read, write } = await machine(context, { ...FILES, [config]: theirs });
  await hook(SHOP, "install", "codex");
  context.expect(read(USER_FILES.codex)).toContain("--local");
  write(config, `${read(config)}# Off for now.\nenabled = false\n`);
  await hook(SHOP, "uninstall", "codex");
  context.expect(read(config)).toBe(theirs);
});
