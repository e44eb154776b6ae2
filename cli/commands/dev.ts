import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Command } from "commander";
import { type Serving, serve } from "../dev-server.ts";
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
  // A gate with a world needs a session first, which one request cannot give it.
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
    // On one line, so that a program can wait for it.
    console.log(
      json ? JSON.stringify({ url: serving.url, gates: namesOf(serving.gates), keys: KEYS_FILE }) : welcome(serving),
    );
  });
}

export function register(program: Command): void {
  program
    .command("dev")
    .description("serve the gates on 127.0.0.1, in workerd, and reload when they change")
    .option("--port <n>", "0 takes a free one", wholeNumber(0, 65535), 8787)
    .option("--state <dir>", `where the ledger and other state are kept (default: ${STATE_DIR}, or ${STATE_DIR}-NAME)`)
    .option("--env <name>", "take the settings of this environment of wrangler.toml")
    .addOption(jsonOption())
    .action(dev);
}
