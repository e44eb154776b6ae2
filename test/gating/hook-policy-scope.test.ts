import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "vitest";
import { machine, USER_FILES } from "./hook-machine.ts";

const SHOP = "home/Jo's shop";
const [BLOG, NESTED] = ["home/blog", `${SHOP}/vendor/other`];
const policy = (allow, protect = []) => JSON.stringify({ version: 1, allow, protect });
const FILES = {
  ...Object.fromEntries([SHOP, BLOG, NESTED].map((project) => [`${project}/.git/HEAD`, ""])),
  [`${SHOP}/margingate.json`]: policy(["rm -rf data", "mix *"], ["migrations"]),
  [`${SHOP}/src/a.ts`]: "",
  [`${BLOG}/margingate.json`]: policy(["rm -rf posts"]),
  "home/margingate.json": policy(["rm -rf data"], ["notes"]),
};
const POLICY = ["--policy", "margingate.json"];

describe.concurrent("a policy that install has to put in the user's settings", () => {
  test.for(["codex", "gemini", "copilot"])("allows only in its own project, in %s", async (agent, context) => {
    const { hook, decision } = await machine(context, FILES);
    context.expect(await hook(SHOP, "install", agent, ...POLICY)).toMatchObject({ code: 0 });
    const answers = await Promise.all([SHOP, BLOG, NESTED].map((folder) => decision(agent, folder, "rm -rf data")));
    context.expect(answers).toEqual(["none", "deny", "deny"]);
  });

  test("skips prompts only for calls made in its own project", async (context) => {
    const { hook, decision } = await machine(context, FILES);
    await hook(SHOP, "install", "copilot", ...POLICY, "--allow");
    const answers = await Promise.all([
      decision("copilot", SHOP, "mix compile", `${SHOP}/src`),
      decision("copilot", SHOP, "mix compile", BLOG),
      decision("copilot", BLOG, "touch a"),
    ]);
    context.expect(answers).toEqual(["allow", "none", "none"]);
  });

  test("still protects when the agent starts in a subfolder, or through a link", async (context) => {
    const { hook, decision, dir } = await machine(context, FILES);
    symlinkSync(join(dir, SHOP), join(dir, "link"));
    await hook(SHOP, "install", "gemini", ...POLICY);
    const answers = await Promise.all([
      decision("gemini", `${SHOP}/src`, "touch migrations/a"),
      decision("gemini", `${SHOP}/src`, "rm -rf data"),
      decision("gemini", "link", "touch migrations/a"),
    ]);
    context.expect(answers).toEqual(["deny", "deny", "deny"]);
  });

  test("covers the repository for Codex, which treats that as the project", async (context) => {
    const { hook, decision } = await machine(context, FILES);
    await hook(`${SHOP}/src`, "install", "codex", "--policy", "../margingate.json");
    context.expect(await decision("codex", SHOP, "touch migrations/a")).toBe("deny");
  });

  test("survives an install in another project, and is dropped by one without it", async (context) => {
    const { hook, decision } = await machine(context, FILES);
    for (const project of [SHOP, BLOG]) await hook(project, "install", "codex", ...POLICY);
    const answers = await Promise.all([
      decision("codex", SHOP, "touch migrations/a"),
      decision("codex", SHOP, "rm -rf posts"),
      decision("codex", BLOG, "rm -rf posts"),
    ]);
    context.expect(answers).toEqual(["deny", "deny", "none"]);
    await hook(BLOG, "install", "codex");
    context.expect(await decision("codex", BLOG, "rm -rf posts")).toBe("deny");
  });

  test("blocks only its own project while it is missing", async (context) => {
    const { hook, decision, dir } = await machine(context, FILES);
    await hook(SHOP, "install", "gemini", ...POLICY);
    rmSync(join(dir, SHOP, "margingate.json"));
    const answers = await Promise.all([SHOP, BLOG].map((folder) => decision("gemini", folder, "pwd")));
    context.expect(answers).toEqual(["deny", "none"]);
  });

  test("allows nothing in other projects if it was installed in the home folder", async (context) => {
    const { hook, decision } = await machine(context, FILES);
    await hook("home", "install", "claude", ...POLICY);
    context.expect(await decision("claude", BLOG, "rm -rf data")).toBe("ask");
  });

  test("applies everywhere with --user, beside a project's own", async (context) => {
    const { hook, decision } = await machine(context, FILES);
    await hook("home", "install", "gemini", "--user", ...POLICY);
    await hook(BLOG, "install", "gemini", ...POLICY);
    const answers = await Promise.all([
      decision("gemini", NESTED, "rm -rf data"),
      decision("gemini", BLOG, "touch notes"),
      decision("gemini", BLOG, "rm -rf posts"),
    ]);
    context.expect(answers).toEqual(["none", "deny", "none"]);
  });

  test("stops applying everywhere when it is installed again without --user", async (context) => {
    const { hook, decision } = await machine(context, FILES);
    for (const flags of [["--user"], []]) await hook(SHOP, "install", "gemini", ...POLICY, ...flags);
    context.expect(await decision("gemini", BLOG, "rm -rf data")).toBe("deny");
  });

  test("is refused if it is a worker's, which cannot be limited to one project", async (context) => {
    const { hook, contents } = await machine(context, FILES);
    const refused = await hook(SHOP, "install", "codex", "--url", "http://127.0.0.1:21500", "--gate", "coding");
    context.expect(refused).toMatchObject({ code: 1, stderr: context.expect.stringContaining("--user") });
    context.expect(contents()[USER_FILES.codex]).toBeUndefined();
  });
});

test.concurrent("explain reads a policy file as the hook does", async (context) => {
  const { run } = await machine(context, FILES);
  const answer = async (folder, ...args) =>
    JSON.parse((await run(folder, "explain", "--json", ...args)).stdout).decision;
  const answers = await Promise.all([
    answer(SHOP, ...POLICY, "rm -rf data"),
    answer(SHOP, ...POLICY, "--protect", "docs", "touch migrations/a"),
    answer(SHOP, ...POLICY, "--allow", "rm -rf src", "rm -rf src data"),
    answer(SHOP, ...POLICY, "--allow", "rm -rf src", "rm -rf src; rm -rf data"),
    answer("home", "--project", "blog", "--cwd", "blog", ...POLICY, "rm -rf posts"),
  ]);
  context.expect(answers).toEqual(["PASS", "ASK", "ASK", "PASS", "PASS"]);
  const missing = await run(SHOP, "explain", "--policy", "missing.json", "pwd");
  context.expect(missing).toMatchObject({ code: 1, stdout: "", stderr: context.expect.stringContaining("no file") });
});
