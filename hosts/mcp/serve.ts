import { whenNpmEnds } from "../../cli/npm-parent.ts";
import type { CommandLine } from "../routes-file.ts";
import type { Settings } from "../settings.ts";
import type { Endpoint } from "./endpoint.ts";
import { HttpUpstream } from "./http-upstream.ts";
import { readMessages, writeMessage } from "./lines.ts";
import { withoutUnsetField } from "./messages.ts";
import { GatingProxy } from "./proxy.ts";
import { StdioUpstream } from "./stdio-upstream.ts";
import { report, type Upstream } from "./upstream.ts";
import { within } from "./within.ts";

/** How long requests have for their replies once the client's input has ended. */
const LAST_REPLIES_MS = 5000;

/** Resolves when the client wants no more replies. */
function interruption(): Promise<undefined> {
  return new Promise((resolve) => {
    const stop = () => resolve(undefined);
    for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, stop);
    whenNpmEnds(stop);
    // Other commands quit at once on a closed pipe. This one has a server to end first.
    process.stdout.removeAllListeners("error").on("error", stop);
    process.stderr.on("error", () => {});
  });
}

/** Runs the proxy on standard input and output, until the client or the server disconnects. */
export async function serve(server: CommandLine | Endpoint, settings: Settings): Promise<void> {
  const interrupted = interruption();
  const proxy: GatingProxy = new GatingProxy(
    {
      toClient: (message) => writeMessage(process.stdout, withoutUnsetField(message)),
      toServer: (message) => upstream.send(withoutUnsetField(message)),
    },
    settings,
  );
  const upstream: Upstream = Array.isArray(server)
    ? new StdioUpstream(server, settings.env, proxy)
    : new HttpUpstream(server, proxy);
  if (upstream instanceof StdioUpstream) await upstream.started;

  let isOpen = true;
  async function relay(): Promise<undefined> {
    try {
      for await (const message of readMessages(process.stdin)) if (isOpen) proxy.fromClient(message);
    } catch (error) {
      if (isOpen) report(error);
    }
    // Many servers drop what they are working on when their own input ends.
    await within(LAST_REPLIES_MS, proxy.idle(), interrupted, upstream.ended);
  }

  const failure = await Promise.race([relay(), interrupted, upstream.ended]);
  isOpen = false;
  process.stdin.destroy();
  const cause = failure ?? "the client has closed the connection";
  proxy.failHeldCalls(cause);
  await upstream.close(failure ? upstream.ended : interrupted);
  proxy.failSentRequests(cause);
  if (failure) throw new Error(failure);
}
