import { chmodSync, existsSync, lstatSync, mkdirSync, readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "vitest";
import { makeProject } from "../../testkit/project.ts";
import { brokenGate, COMMAND, OUTAGES } from "./fixtures.ts";
import { AGENTS, margingate } from "./protocols.ts";

const [ROOT, HOME] = ["it's a project", "home"];
/** Where each agent's hook goes in a folder that nobody has trusted. */
const FILES = {
  claude: `${ROOT}/.claude/settings.json`,
  codex: `${HOME}/.codex/hooks.json`,
  gemini: `${HOME}/.gemini/settings.json`,
  copilot: `${HOME}/.copilot/hooks/margingate.json`,
  cursor: `${ROOT}/.cursor/hooks.json`,
};

/** A project with margingate installed, and a home folder beside it. */
async function machine({ onTestFinished }, files = {}) {
  const disk = await makeProject(files);
  onTestFinished(disk.remove);
  const [cwd, home] = [join(disk.dir, ROOT), join(disk.dir, HOME)];
  mkdirSync(join(cwd, "node_modules/.bin"), { recursive: true });
  symlinkSync(COMMAND, join(cwd, "node_modules/.bin/margingate"));
  const hook = (...args) => margingate(["hook", ...args], { cwd, env: { HOME: home, MARGINGATE_KEY: "a-key" } });
  return { ...disk, cwd, hook, json: (path) => JSON.parse(disk.read(path)) };
}

describe.concurrent("install", () => {
  test.for(AGENTS)("for %s satisfies the doctor, and a second changes nothing", async (agent, context) => {
    const { expect } = context;
    const { hook, read } = await machine(context, { [`${ROOT}/my policy.json`]: '{"version": 1}' });
    const install = () => hook("install", agent, "--policy", "my policy.json");
    expect(await install()).toMatchObject({ code: 0, stderr: "" });
    const first = read(FILES[agent]);
    expect(first).toContain("--local");
    expect(first).not.toContain("--allow");
    expect((await install()).stdout).toContain("already");
    expect(read(FILES[agent])).toBe(first);
    expect(await hook("doctor")).toMatchObject({ code: 0, stdout: expect.stringContaining("is blocked") });
  });

  test("keeps comments, other hooks, a link and the file's permissions", async (context) => {
    const { expect } = context;
    const theirs = '{ "matcher": "glob", "hooks": [{ "type": "command", "command": "lint" }] }';
    const text = `// Mine.\r\n{\r\n\t"ui": { "theme": "x" }, /* Dark. */\r\n\t"hooks": {\r\n\t\t"BeforeTool": [\r\n\t\t\t${theirs}\r\n\t\t]\r\n\t}\r\n}\r\n`;
    const { hook, read, dir } = await machine(context, { "dotfiles/gemini.json": text });
    mkdirSync(join(dir, HOME, ".gemini"), { recursive: true });
    symlinkSync(join(dir, "dotfiles/gemini.json"), join(dir, FILES.gemini));
    chmodSync(join(dir, "dotfiles/gemini.json"), 0o600);
    expect((await hook("install", "gemini")).code).toBe(0);
    const written = read("dotfiles/gemini.json");
    for (const part of ["// Mine.", '\t"ui": { "theme": "x" }, /* Dark. */', '"lint"', '"timeout": 40000'])
      expect(written).toContain(part);
    expect(written).not.toMatch(/[^\r]\n/);
    expect(lstatSync(join(dir, FILES.gemini)).isSymbolicLink()).toBe(true);
    expect(statSync(join(dir, FILES.gemini)).mode & 0o777).toBe(0o600);
  });

  test("replaces a hook that was written by hand, and passes the worker's flags on", async (context) => {
    const { expect } = context;
    const [old, theirs] = ["npx margingate hook --gate old", "lint"].map((command) => ({ type: "command", command }));
    const settings = {
      model: "x",
      hooks: { PreToolUse: [{ matcher: "Bash", hooks: [old, theirs] }, { hooks: [old] }] },
    };
    const { hook, json } = await machine(context, { [FILES.claude]: JSON.stringify(settings) });
    expect(await hook("install", "claude")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("uses a worker"),
    });
    expect(json(FILES.claude)).toEqual(settings);
    const flags = "--url http://127.0.0.1:19300 --gate coding --timeout 100 --allow";
    expect((await hook("install", "claude", ...flags.split(" "))).code).toBe(0);
    const command = expect.stringContaining(
      `"$CLAUDE_PROJECT_DIR"/node_modules/.bin/margingate hook --agent claude ${flags} `,
    );
    const ours = (more = {}) => ({ matcher: "*", hooks: [{ type: "command", command, timeout: 115, ...more }] });
    const before = [{ matcher: "Bash", hooks: [theirs] }, ours({ onFailure: "block" })];
    const hooks = { PreToolUse: before, PostToolUse: [ours()], PostToolUseFailure: [ours()] };
    expect(json(FILES.claude)).toEqual({ model: "x", hooks });
    await hook("install", "claude", "--local");
    expect(json(FILES.claude).hooks).toMatchObject({ PreToolUse: { length: 2 }, PostToolUse: [] });
  });

  test("uses the settings of a project that Codex trusts, and adds only trust to its config", async (context) => {
    const { expect } = context;
    const { hook, read, write, cwd } = await machine(context);
    const config = `# Mine.\n[projects.${JSON.stringify(cwd)}]\ntrust_level = "trusted"`;
    write(`${HOME}/.codex/config.toml`, config);
    for (const flags of [[], ["--timeout", "9"]]) expect((await hook("install", "codex", ...flags)).code).toBe(0);
    const added = read(`${HOME}/.codex/config.toml`)
      .replace(config, "")
      .replace(/[0-9a-f]{64}/, "…");
    expect(added).toBe(`\n[hooks.state."${cwd}/.codex/hooks.json:pre_tool_use:0:0"]\ntrusted_hash = "sha256:…"\n`);
    write(`${HOME}/.codex/config.toml`, read(`${HOME}/.codex/config.toml`).replace(config, ""));
    expect(await hook("doctor")).toMatchObject({ code: 1, stdout: expect.stringContaining("does not trust") });
  });

  test.for([
    ["gemini", ".gemini/trustedFolders.json", (cwd) => ({ [cwd]: "TRUST_FOLDER" }), ".gemini/settings.json"],
    ["copilot", ".copilot/config.json", (cwd) => ({ trustedFolders: [cwd] }), ".github/hooks/margingate.json"],
  ])("in the project protects %s only once it trusts the folder", async ([agent, path, trust, file], context) => {
    const { expect } = context;
    const { hook, read, write, cwd } = await machine(context);
    const untrusted = await hook("install", agent, "--project");
    expect(untrusted).toMatchObject({ code: 1, stderr: expect.stringContaining("does not trust") });
    write(`${HOME}/${path}`, JSON.stringify(trust(cwd)));
    expect(await hook("install", agent)).toMatchObject({ code: 0, stdout: expect.stringContaining("already") });
    expect(read(`${ROOT}/${file}`)).toContain('"./node_modules/.bin/margingate hook');
  });

  test("with --user leaves the project alone", async (context) => {
    const { hook, read, cwd } = await machine(context);
    await hook("install", "claude", "--user");
    context.expect(read(`${HOME}/.claude/settings.json`)).toContain(COMMAND);
    context.expect(existsSync(join(cwd, ".claude"))).toBe(false);
  });

  test("removes a hook from the end of a list that is on one line", async (context) => {
    const [theirs, old] = ["lint", "margingate hook --local"].map((command) => ({ type: "command", command }));
    const settings = { hooks: { PreToolUse: [{ hooks: [theirs, old] }] } };
    const { hook, json } = await machine(context, { [FILES.claude]: JSON.stringify(settings) });
    context.expect(await hook("install", "claude")).toMatchObject({ code: 0 });
    context.expect(json(FILES.claude).hooks.PreToolUse).toMatchObject([{ hooks: [theirs] }, { matcher: "*" }]);
  });

  test("in the home folder writes a command that works in any project", async (context) => {
    const { cwd, read } = await machine(context);
    await margingate(["hook", "install", "claude"], { cwd, env: { HOME: cwd } });
    context.expect(read(FILES.claude)).toContain(COMMAND);
  });

  test("does not count on Codex to read the hooks of a linked worktree", async (context) => {
    const { expect } = context;
    const { hook, read, write, cwd } = await machine(context, { [`${ROOT}/.git`]: "gitdir: /a/.git/worktrees/b\n" });
    write(`${HOME}/.codex/config.toml`, `[projects.${JSON.stringify(cwd)}]\ntrust_level = "trusted"`);
    expect((await hook("install", "codex")).code).toBe(0);
    expect(read(FILES.codex)).toContain(COMMAND);
    const inProject = await hook("install", "codex", "--project");
    expect(inProject).toMatchObject({ code: 1, stderr: expect.stringContaining("worktree") });
  });

  test("leaves a file that is not UTF-8 untouched", async (context) => {
    const bytes = Buffer.from('{"env": {"AUTHOR": "Zo\u00eb"}}', "latin1");
    const { hook, dir } = await machine(context, { [FILES.claude]: bytes });
    const { stderr } = await hook("install", "claude");
    context
      .expect([stderr, readFileSync(join(dir, FILES.claude))])
      .toEqual([context.expect.stringContaining("UTF-8"), bytes]);
  });

  // Each real agent was seen to run no hook from such a file.
  test.for([
    ["claude", "hooks.PreToolUse.0.hooks", '{"hooks": {"PreToolUse": [{"type": "command", "command": "lint"}]}}'],
    ["claude", "matcher", '{"hooks": {"PreToolUse": [{"matcher": ["Bash"], "hooks": []}]}}'],
    ["codex", "$schema", '{"$schema": ""}'],
    ["codex", "twice", '{"description": "a", "description": "b"}'],
    ["codex", "hooks.Stop.0.hooks.0.type", '{"hooks": {"Stop": [{"hooks": [{"type": "http"}]}]}}'],
    ["copilot", "sessionStart", '{"hooks": {"sessionStart": {"bash": "lint"}}}'],
  ])("fails where %s would ignore the file, and names %s", async ([agent, cause, text], context) => {
    const { code, stderr } = await (await machine(context, { [FILES[agent]]: text })).hook("install", agent);
    context.expect([code, stderr]).toEqual([1, context.expect.stringContaining(cause)]);
  });

  test("fails where the agent would ignore the file for its comments", async (context) => {
    const { hook, read } = await machine(context, { [FILES.claude]: "// Mine.\n{}" });
    const { code, stderr } = await hook("install", "claude");
    context.expect([code, stderr]).toEqual([1, context.expect.stringMatching(/not protected yet.*comments/)]);
    context.expect(read(FILES.claude)).toContain("// Mine.");
  });

  test.for([
    ['{"hooks": ', [], "not valid JSON"],
    ["[]", [], "does not contain a JSON object"],
    ["null", [], "does not contain a JSON object"],
    ['{"hooks": {"PreToolUse": {}}}', [], "with a list for PreToolUse"],
    ['{"hooks": {}, "hooks": {}}', [], "twice"],
    ["{}", ["--policy", "missing.json"], "there is no file"],
    ["{}", ["--url", "http://127.0.0.1:19300"], "give --gate"],
    ["{}", ["--url", "http://me:word@127.0.0.1:19300", "--gate", "g"], "no credentials"],
    ["{}", ["--url", "http://127.0.0.1:19300", "--gate", "g", "--header", "a: b"], "MARGINGATE_HEADERS"],
  ])("leaves %s untouched, given %j", async ([text, flags, cause], context) => {
    const { hook, read } = await machine(context, { [FILES.claude]: text });
    const { code, stderr } = await hook("install", "claude", ...flags);
    context
      .expect([code > 0, stderr, read(FILES.claude)])
      .toEqual([true, context.expect.stringContaining(cause), text]);
  });
});

describe.concurrent("doctor fails", () => {
  test("with no hook", async (context) => {
    const { code, stderr } = await (await machine(context)).hook("doctor");
    context.expect([code, stderr]).toEqual([1, context.expect.stringContaining("margingate hook install")]);
  });

  const edit = (from, to) => (it, file) => it.write(file, it.read(file).replace(from, to));
  const put = (path, text) => (it) => it.write(path, text.replace("ROOT", it.cwd));
  const removeProgram = ({ cwd }) => rmSync(join(cwd, "node_modules"), { recursive: true });

  test.for([
    ["claude", "Remove it", edit('"*"', '"Bash"')],
    ["claude", 'Add "onFailure": "block"', edit(/,\s*"onFailure": "block"/, "")],
    ["claude", '"async"', edit('"type"', '"async": true, "type"')],
    ["claude", "disableAllHooks", put(`${ROOT}/.claude/settings.local.json`, '{"disableAllHooks": true}')],
    ["claude", "End its command with", edit(/ \|\| .*'/, " || true")],
    ["claude", "cannot run", removeProgram],
    ["claude", "not valid JSON", edit(/}\s*$/, "")],
    ["claude", "timeout: ", edit('"timeout": 40', '"timeout": "40"')],
    ["codex", "byte-order mark", edit("{", "\ufeff{")],
    ["gemini", "type: ", edit('"type": "command",', "")],
    ["codex", "Give it --agent codex", edit("--agent codex", "")],
    ["codex", "does not trust the hook", edit('"timeout": 40', '"timeout": 50')],
    ["codex", "switched off", put(`${ROOT}/.codex/config.toml`, "[features]\nhooks = false")],
    ["gemini", "time-out of 0.04 s", edit("40000", "40")],
    ["gemini", "End its command with", edit(/ \|\| .*'/, " 2>/dev/null || exit 2")],
    ["gemini", 'does not refuse "rm -rf /"', edit("--local", "--local >/dev/null")],
    ["gemini", "hooksConfig.enabled", put(`${ROOT}/.gemini/settings.json`, '{"hooksConfig": {"enabled": false}}')],
    ["gemini", "hooksConfig.disabled", edit("{", '{"hooksConfig": {"disabled": ["margingate"]},')],
    ["gemini", "distrusts", put(`${HOME}/.gemini/trustedFolders.json`, '{"ROOT": "DO_NOT_TRUST"}')],
    ["copilot", "time-out of 25 s", edit('"timeoutSec": 40', '"timeoutSec": 25')],
    ["copilot", "bad pattern", edit('"type"', '"matcher": "*", "type"')],
    ["copilot", "disableAllHooks", put(`${HOME}/.copilot/settings.json`, '{"disableAllHooks": true}')],
    ["cursor", 'Add "failClosed": true', edit("true", "false")],
  ])("for %s, and says: %s", async ([agent, cause, spoil], context) => {
    const it = await machine(context);
    await it.hook("install", agent);
    spoil(it, FILES[agent]);
    context
      .expect(await it.hook("doctor", agent))
      .toMatchObject({ code: 1, stdout: context.expect.stringContaining(cause) });
  });

  test("while the worker is down", async (context) => {
    const [{ hook }, gate] = await Promise.all([machine(context), brokenGate(OUTAGES["answers 503"])]);
    context.onTestFinished(gate.stop);
    await hook("install", "claude", "--url", gate.url, "--gate", "coding");
    context
      .expect(await hook("doctor"))
      .toMatchObject({ code: 1, stdout: context.expect.stringContaining("status 503") });
  });
});
