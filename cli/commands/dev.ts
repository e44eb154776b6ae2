import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { type Serving, serve } from "../dev-server.ts";
import { helpFooter } from "../help.ts";
import { whenNpmEnds } from "../npm-parent.ts";
import { wholeNumber } from "../options.ts";
import { type JsonOption, jsonOption } from "../terminal.ts";

const KEYS_FILE = ".margingate/dev-keys.json";
const STATE_DIR = ".margingate/state";

interface DevOptions extends JsonOption {
  port: number;
  state?: string;
  env?: string;
}

const namesOf = (gates: Serving["gates"]) => gates.map(({ name }) => name);

function welcome({ url, gates, tokens }: Serving): string {
  const lines = [`Serving ${namesOf(gates).join(", ")} at ${url}`, `Console: ${url}/console`, `Keys: ${KEYS_FILE}`];
  // A gate with a world needs a session first, so a single curl command cannot demonstrate it.
  const requests = namesOf(gates.filter(({ gate }) => !gate.world)).map((name) => `gates/${name}/request.json`);
  const example = requests.find((file) => existsSync(file));
  if (example) {
    const headers = `-H "authorization: Bearer ${tokens.harness}" -H "content-type: application/json"`;
    lines.push("", "From this folder, in another terminal:", `  curl -s ${url}/check ${headers} -d @${example}`, "");
  }
  return lines.join("\n");
}

async function dev({ port, state, env, json }: DevOptions): Promise<void> {
  whenNpmEnds(() => process.exit());
  const stateDir = resolve(state ?? (env ? `${STATE_DIR}-${encodeURIComponent(env)}` : STATE_DIR));
  await serve(process.cwd(), { port, stateDir, environment: env }, (serving) => {
    // The JSON is on one line, so that a program can wait for that line.
    console.log(
      json ? JSON.stringify({ url: serving.url, gates: namesOf(serving.gates), keys: KEYS_FILE }) : welcome(serving),
    );
  });
}

const HELP = helpFooter(
  ["dev --port 8788"],
  `If an edit does not build, the last working version stays in service.

dev reads the variables and rate limiter in wrangler.toml, and the secrets in
.dev.vars. If you need other bindings, use "wrangler dev" instead, with the
keyring's contents in the secret MARGINGATE_KEYS.

Besides the project's API keys, dev accepts four in ${KEYS_FILE}:
  agent      scope check
  harness    scopes check and evidence
  reviewer   scopes label and approve
  admin      scope admin`,
);

export function register(program: Command): void {
  program
    .command("dev")
    .description("serve the gates on 127.0.0.1, in workerd, and reload when they change")
    .option("--port <n>", "the port to listen on; 0 picks a free port", wholeNumber(0, 65535), 8787)
    .option("--state <dir>", `where the ledger and other state are kept (default: ${STATE_DIR}, or ${STATE_DIR}-NAME)`)
    .option("--env <name>", "use the settings of this environment in wrangler.toml")
    .addOption(jsonOption())
    .addHelpText("after", HELP)
    .action(dev);
}
