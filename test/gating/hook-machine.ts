import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { makeProject } from "../../testkit/project.ts";
import { BASE_ENV } from "./fixtures.ts";
import { margingate, PROTOCOLS } from "./protocols.ts";

export const USER_FILES = {
  claude: "home/.claude/settings.json",
  codex: "home/.codex/hooks.json",
  gemini: "home/.gemini/settings.json",
  copilot: "home/.copilot/hooks/margingate.json",
  cursor: "home/.cursor/hooks.json",
};

/** A temporary folder with projects that no agent trusts, and a home folder called `home`. */
export async function machine({ onTestFinished }, files) {
  const disk = await makeProject(files);
  onTestFinished(disk.remove);
  const env = { HOME: join(disk.dir, "home") };
  const run = (folder, ...args) => margingate(args, { cwd: join(disk.dir, folder), env });

  /** The answer of the hook in the user's settings, for an agent that was started in `folder`. */
  async function decision(agent, folder, command, workingFolder = folder) {
    const [project, cwd] = [join(disk.dir, folder), join(disk.dir, workingFolder)];
    const protocol = PROTOCOLS[agent];
    const [[item]] = Object.values(JSON.parse(disk.read(USER_FILES[agent])).hooks);
    const child = spawn("/bin/sh", ["-c", item.bash ?? item.command ?? item.hooks[0].command], {
      cwd: project,
      env: { ...BASE_ENV, ...env, ...protocol.env(project) },
    });
    child.stdin.end(JSON.stringify(protocol.before({ command }, { session: "s", id: "1", cwd, project })));
    const [stdout, [code]] = await Promise.all([child.stdout.toArray(), once(child, "close")]);
    return code === 0 ? (protocol.read(JSON.parse(stdout.join("") || "{}"))[0] ?? "none") : code;
  }

  /** Every file in `shop` and `home`, by path. */
  function contents() {
    const list = (folder) => readdirSync(join(disk.dir, folder), { recursive: true }).map((path) => join(folder, path));
    const paths = ["shop", "home"].filter((folder) => existsSync(join(disk.dir, folder))).flatMap(list);
    const files = paths.filter((path) => statSync(join(disk.dir, path)).isFile());
    return Object.fromEntries(files.map((path) => [path, disk.read(path)]));
  }
  return { ...disk, run, decision, contents, hook: (folder, ...args) => run(folder, "hook", ...args) };
}
