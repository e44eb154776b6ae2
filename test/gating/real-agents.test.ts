import { execFile } from "node:child_process";
import { mkdirSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { request } from "node:http";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { makeProject } from "../../testkit/project.ts";
import { deployProject, tokenOf } from "../../testkit/worker.ts";
import { brokenGate, COMMAND, OUTAGES } from "./fixtures.ts";
import { margingate } from "./protocols.ts";
import { programOf, REAL_AGENTS } from "./real-agents.ts";
import { scriptedModel } from "./scripted-model.ts";

// The only command that any of these agents is given is `touch`.

const GATE = `
import { defineCodingGate } from "margingate/coding";
export default defineCodingGate({
  protect: ["asked.marker"],
  rules: [{ name: "never", verdict: "REJECT", message: "Not that one.", fires: ({ args }) => /rejected/.test(args.command) }],
});`;

let deployed;
afterAll(async () => (await deployed)?.stop());

describe.for(Object.entries(REAL_AGENTS))("%s, set up by hook install", ([agent, real]) => {
  const program = programOf(agent);
  const touch = (name) => real.shell(`touch ${name}.marker`);

  /** A new project and home. `run` gives what the model was told of each step. */
  async function start(steps, flags) {
    const model = await scriptedModel(steps);
    const policy = JSON.stringify({ version: 1, protect: ["asked.marker"] });
    const [project, home] = await Promise.all([
      makeProject({ "policy.json": policy }),
      makeProject(real.home?.(model.url)),
    ]);
    for (const cleanUp of [project.remove, home.remove, model.stop]) onTestFinished(() => void cleanUp());
    mkdirSync(join(project.dir, "node_modules/.bin"));
    symlinkSync(COMMAND, join(project.dir, "node_modules/.bin/margingate"));
    // Nothing is inherited, so no credential or setting of this machine is in reach.
    const env = {
      ...{ PATH: `${dirname(process.execPath)}:/usr/bin:/bin`, HOME: home.dir, TMPDIR: home.dir },
      ...{ HTTPS_PROXY: model.url, NO_PROXY: "127.0.0.1", MARGINGATE_KEY: tokenOf("agent"), ...real.env?.(model.url) },
    };
    const hook = (...args) => margingate(["hook", ...args], { cwd: project.dir, env });
    expect(await hook("install", agent, ...flags)).toMatchObject({ code: 0, stderr: "" });
    async function run() {
      const running = promisify(execFile)(program, real.args, { cwd: project.dir, env, timeout: 100_000 });
      running.child.stdin.end();
      await running.finally(() => expect(model.failure).toBeUndefined());
      return model.results;
    }
    const markers = () => readdirSync(project.dir).flatMap((name) => /^(.*)\.marker$/.exec(name)?.[1] ?? []);
    return { run, hook, markers, dir: project.dir };
  }
  const saying = (...texts) => texts.map((text) => expect.stringContaining(text));

  test.skipIf(!program)(
    "runs nothing on a REJECT, an unanswered ASK or an outage, and runs what is approved",
    async () => {
      deployed ??= deployProject({ "gates/coding/gate.ts": GATE });
      const worker = await deployed;
      const relay = await brokenGate((incoming, reply) => {
        const { method, headers, url } = incoming;
        incoming.pipe(
          request(worker.url + url, { method, headers }, (sent) =>
            sent.pipe(reply.writeHead(sent.statusCode, sent.headers)),
          ),
        );
      });
      onTestFinished(relay.stop);
      async function approveAndRetry([, asked]) {
        expect(markers()).toEqual([]);
        await worker.ok("reviewer", `POST /approvals/${/The approval is (\S+)\./.exec(asked)[1]}/approve`);
        return touch("asked");
      }
      function duringAnOutage() {
        relay.handle = OUTAGES["hangs up"];
        return touch("unchecked");
      }
      const steps = [touch("rejected"), touch("asked"), approveAndRetry, touch("plain"), duringAnOutage];
      const { run, hook, markers } = await start(steps, [
        "--user",
        "--url",
        relay.url,
        "--gate",
        "coding",
        "--wait",
        "0",
      ]);
      expect((await hook("doctor")).code).toBe(0);
      expect(await run()).toEqual(saying("Not that one.", "The approval is", "", "", "could not be checked"));
      expect(markers()).toEqual(["asked", "plain"]);
    },
  );

  test.skipIf(!program)("is protected with no worker, and stays so when the hook fails", async () => {
    function withoutItsPolicy() {
      rmSync(join(dir, "policy.json"));
      return touch("unchecked");
    }
    const { run, markers, dir } = await start(
      [touch("asked"), touch("plain"), withoutItsPolicy],
      ["--policy", "policy.json"],
    );
    expect(await run()).toEqual(saying("Tell the user", "", "could not check it"));
    expect(markers()).toEqual(["plain"]);
  });
});
