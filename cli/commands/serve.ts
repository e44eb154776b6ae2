import { resolve } from "node:path";
import type { Command } from "commander";
import { loadProject } from "../bundle/worker.ts";
import { helpFooter } from "../help.ts";
import { whenNpmEnds } from "../npm-parent.ts";
import { wholeNumber } from "../options.ts";
import { admitArtefacts } from "../project/admit-artefacts.ts";
import { KEYRING_FILE } from "../project/keyring.ts";
import { prepareLocalFolder } from "../project/layout.ts";
import { runServer } from "../serve/server.ts";
import { readServeSettings } from "../serve/settings.ts";
import { workerdBinary } from "../serve/workerd.ts";
import { type JsonOption, jsonOption, note } from "../terminal.ts";

const STATE_DIR = ".margingate/serve-state";

interface ServeOptions extends JsonOption {
  host: string;
  port: number;
  state: string;
  keyring?: string;
  allowStale?: boolean;
}

/** Later signals are ignored: under npm, one Ctrl-C can arrive twice. */
function askedToStop(): Promise<unknown> {
  return new Promise<unknown>((stop) => {
    for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, stop);
    whenNpmEnds(() => stop("npm"));
  }).then(() => note("Stopping."));
}

async function serve({ host, port, state, keyring, allowStale, json }: ServeOptions): Promise<void> {
  if (process.platform === "win32") throw new Error("serve needs Linux or macOS. On Windows, use WSL.");
  // An empty path would resolve to the project's own folder.
  if (state === "") throw new Error("--state is empty. Give a folder.");
  workerdBinary();
  // The server must keep running if the process that reads its log exits.
  process.stderr.on("error", () => {});
  const project = await loadProject(process.cwd());
  const settings = await readServeSettings(project.dir, keyring);
  if (!(await admitArtefacts(project, { purpose: "serve", allowStale }))) return;
  if (state === STATE_DIR) await prepareLocalFolder(project.dir);
  const stateDir = resolve(state);
  const gates = project.gates.map(({ name }) => name);
  const onReady = (url: string) =>
    console.log(
      json
        ? JSON.stringify({ url, gates, state: stateDir })
        : `Serving ${gates.join(", ")} at ${url}\nConsole: ${url}/console\nState: ${stateDir}`,
    );
  await runServer(project, { ...settings, host, port, stateDir }, { onReady, stopped: askedToStop() });
}

export function register(program: Command): void {
  program
    .command("serve")
    .description("serve the gates in production from this machine, without Cloudflare")
    .option("--host <address>", "where to listen; 0.0.0.0 is every interface", "127.0.0.1")
    .option("--port <n>", "the port to listen on; 0 picks a free port", wholeNumber(0, 65535), 8787)
    .option("--state <dir>", "where the ledger and other state are kept", STATE_DIR)
    .option("--keyring <file>", `the API keys to accept (default: ${KEYRING_FILE})`)
    .option("--allow-stale", "start even if an artefact no longer matches its gate")
    .addOption(jsonOption())
    .addHelpText("after", helpFooter(["serve --port 8080 --state /var/lib/margingate"]))
    .action(serve);
}
