import { existsSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "vitest";
import { machine, USER_FILES } from "./hook-machine.ts";
import { AGENTS } from "./protocols.ts";

const WORKER = ["--url", "http://127.0.0.1:21500", "--gate", "coding"];
const CONFIG = "home/.codex/config.toml";
const BARE = { "shop/a.txt": "", "home/a.txt": "" };

const json = (value) => `${JSON.stringify(value, null, 2)}\n`;
const handler = (command) => ({ type: "command", command });
const group = (...commands) => ({ hooks: commands.map(handler) });
const theirs = group("lint", "node /other/dist/cli/main.js hook pre-tool");

/** For each agent, its files in the project and in the home folder, and somebody else's settings. */
const OTHERS = {
  claude: [".claude/settings.json", ".claude/settings.json", json({ hooks: { PreToolUse: [theirs] }, model: "x" })],
  codex: [".codex/hooks.json", ".codex/hooks.json", json({ hooks: { PreToolUse: [theirs], Stop: [theirs] } })],
  gemini: [
    ".gemini/settings.json",
    ".gemini/settings.json",
    `// Mine.\n${json({ ui: { theme: "x" }, hooks: { AfterTool: [theirs] } })}`.replaceAll("\n", "\r\n"),
  ],
  copilot: [
    ".github/hooks/lint.json",
    ".copilot/hooks/lint.json",
    json({ version: 1, hooks: { preToolUse: [{ type: "command", bash: "lint" }] } }),
  ],
  cursor: [".cursor/hooks.json", ".cursor/hooks.json", json({ version: 1, hooks: { preToolUse: [handler("lint")] } })],
};

describe.concurrent("uninstall", () => {
  test.for(AGENTS)("for %s restores the project's and the user's settings", async (agent, context) => {
    const { expect } = context;
    const [ofProject, ofUser, text] = OTHERS[agent];
    const { hook, contents } = await machine(context, {
      ...{ [`shop/${ofProject}`]: text, [`home/${ofUser}`]: text },
      [CONFIG]: '# Mine.\nmodel = "x"\n\n[hooks.state."elsewhere:stop:0:0"]\ntrusted_hash = "sha256:1"\n',
    });
    const original = contents();
    for (const scope of ["--project", "--user"]) await hook("shop", "install", agent, scope, ...WORKER);
    const changed = Object.entries(contents()).filter(([path, now]) => now !== original[path]);
    expect(changed).toHaveLength(agent === "codex" ? 3 : 2);

    const { code, stdout } = await hook("shop", "uninstall", agent);
    expect([code, contents()]).toEqual([0, original]);
    for (const [path] of changed) expect(stdout).toContain(path);
  });

  test("with no agent deletes every file that install made, and a second run changes nothing", async (context) => {
    const { expect } = context;
    const { hook, contents, dir } = await machine(context, BARE);
    const original = contents();
    await hook("shop", "install", "copilot", "--project");
    await hook("shop", "install", "codex", "--user", ...WORKER);
    for (const agent of AGENTS) await hook("shop", "install", agent, "--local");
    expect((await hook("shop", "uninstall")).code).toBe(0);
    expect([contents(), existsSync(join(dir, "shop/.github"))]).toEqual([original, false]);
    expect(await hook("shop", "uninstall")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("no margingate"),
    });
  });

  test("keeps Codex's trust in the hooks that move up", async (context) => {
    const { hook, read, write, dir } = await machine(context, BARE);
    await hook("shop", "install", "codex");
    const [ours] = JSON.parse(read(USER_FILES.codex)).hooks.PreToolUse;
    ours.hooks.push(handler("a"));
    write(USER_FILES.codex, json({ hooks: { PreToolUse: [ours, group("margingate hook --local"), group("b")] } }));
    const table = (position, hash) =>
      `# Of ${hash}.\n[hooks.state."${dir}/${USER_FILES.codex}:pre_tool_use:${position}"]\ntrusted_hash = "${hash}"\n`;
    write(CONFIG, `${read(CONFIG)}enabled = true\n${table("0:1", "a")}${table("2:0", "b")}`);
    await hook("shop", "uninstall", "codex");
    context.expect(read(CONFIG)).toBe(`${table("0:0", "a")}${table("1:0", "b")}`);
    context.expect(JSON.parse(read(USER_FILES.codex)).hooks.PreToolUse).toMatchObject([group("a"), group("b")]);
  });

  test("keeps the comments around the hook, a link, and other agents' hooks", async (context) => {
    const [ours, lint] = [group("margingate hook --local"), group("lint")].map((item) => JSON.stringify(item));
    const settings = (list) => `{"hooks": {"BeforeTool": [${list}]}}`;
    const { hook, read, dir } = await machine(context, {
      "shop/.gemini/settings.json": settings(`${ours}, /* A. */ ${lint}, // B.\n${ours}`),
      "home/.gemini/dotfile.json": settings(ours),
      [USER_FILES.cursor]: json({ hooks: { preToolUse: [handler("margingate hook --local")] } }),
    });
    symlinkSync(join(dir, "home/.gemini/dotfile.json"), join(dir, USER_FILES.gemini));
    await hook("shop", "uninstall", "gemini");
    context.expect(read("shop/.gemini/settings.json")).toBe(settings(`/* A. */ ${lint} // B.\n`));
    context.expect(read(USER_FILES.gemini)).toBe("{}");
    context.expect(read(USER_FILES.cursor)).toContain("margingate");
  });

  test.for([
    ["not valid JSON", '{"hooks": "margingate hook'],
    ["twice", `{"hooks": {"PreToolUse": [{"command": "lint"}], "PreToolUse": [{"command": "margingate hook"}]}}`],
  ])("reports a file that it cannot edit (%s), and goes on", async ([cause, text], context) => {
    const { hook, contents } = await machine(context, { ...BARE, "shop/.claude/settings.json": text });
    const original = contents();
    await hook("shop", "install", "cursor");
    const { code, stderr } = await hook("shop", "uninstall");
    context.expect([code, stderr, contents()]).toEqual([1, context.expect.stringContaining(cause), original]);
  });
});
