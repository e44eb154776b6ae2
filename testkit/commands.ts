// Loading the command costs several times what most of its runs do, so a process that has run one is kept for the next.
import { fork } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { join } from "node:path";

/** These have an entry of their own, or take over their process's signals and streams. */
const NEED_A_PROCESS = /^(hook(?! (install|uninstall|doctor)$)|mcp|dev|serve) /;
const MOST_IDLE = 5;
const idle = [];

/** Node reads its own variables only as it starts. */
export const canShareProcess = ([command, next], env) =>
  !NEED_A_PROCESS.test(`${command} ${next}`) && !Object.keys(env).some((name) => /^(NODE_|TZ$|LANG$|LC_)/.test(name));

function startHost(env) {
  const child = fork(join(import.meta.dirname, "command-host.ts"), {
    cwd: import.meta.dirname,
    env,
    execArgv: [],
    serialization: "advanced",
    stdio: ["ignore", "pipe", "pipe", "ipc"],
  });
  return { child, closed: once(child, "close") };
}

/** An idle host does not keep this process running. */
function hold({ child }, isHeld) {
  for (const handle of [child, child.channel, child.stdout, child.stderr]) handle[isHeld ? "ref" : "unref"]();
}

/** What one command writes to `stream`, and its exit code unless it ended the process. */
function readUntil(stream, endMark) {
  const ending = new RegExp(`${endMark}(\\d+)\n$`);
  let text = "";
  let tail = "";
  return new Promise((resolve) => {
    function finish(result) {
      stream.off("data", onData).off("end", onEnd);
      resolve(result);
    }
    function onData(more) {
      text += more;
      tail = (tail + more).slice(-2 * endMark.length);
      const [mark, code] = ending.exec(tail) ?? [];
      if (mark) finish({ text: text.slice(0, -mark.length), code: Number(code) });
    }
    const onEnd = () => finish({ text });
    stream.setEncoding("utf8").on("data", onData).on("end", onEnd);
  });
}

/** Commands that run at the same time have a process each. */
export async function runInSharedProcess(args, { cwd = process.cwd(), env, input = "" }) {
  const host = idle.pop() ?? startHost(env);
  // Or this would wait for ever. What a command leaves behind, such as a timer that throws, can end its process.
  if (!host.child.connected) throw new Error("the process of an earlier command ended while it was idle");
  const { child, closed } = host;
  hold(host, true);
  const endMark = randomUUID();
  const given = Object.fromEntries(Object.entries(env).filter(([, value]) => value !== undefined));
  child.send({ args: args.map(String), cwd, env: given, input, endMark });
  const [out, err] = await Promise.all([readUntil(child.stdout, endMark), readUntil(child.stderr, endMark)]);
  const output = { stdout: out.text, stderr: err.text };
  if (out.code === undefined) return { code: (await closed)[0], ...output };
  if (idle.length < MOST_IDLE) {
    hold(host, false);
    idle.push(host);
  } else child.disconnect();
  return { code: out.code, ...output };
}
