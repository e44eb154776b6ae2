import { resolve } from "node:path";
import { type Command, Option } from "commander";
import { helpFooter } from "../help.ts";
import {
  STARTER_EPISODES,
  STARTER_GATE,
  scaffold,
  TEMPLATE_NAMES,
  type Template,
  tooOldForWrangler,
} from "../project/scaffold.ts";
import { type JsonOption, jsonOption, printResult } from "../terminal.ts";

async function init(folder: string, options: JsonOption & { package?: string; template: Template }): Promise<void> {
  const dir = resolve(folder);
  const { template } = options;
  const pinNode = tooOldForWrangler(process.versions.node);
  const { files, testScript } = await scaffold(dir, { source: options.package, pinNode, template });
  const pinned = `Node ${process.versions.node} is too old for wrangler, so the project installs a newer Node for npm scripts and npx.
The engine warnings (EBADENGINE) of "npm install" can therefore be ignored.\n`;
  const test = testScript === "test" ? "npm test" : testScript ? `npm run ${testScript}` : "npx margingate test";
  const isCoding = template === "coding";
  const calibrate = isCoding ? "" : `\n  npx margingate calibrate ${STARTER_GATE} ${STARTER_EPISODES}`;
  const hook = `

Then, in each repository, with that key in MARGINGATE_KEY:
  npx margingate hook install claude --gate coding --url URL`;
  const text = `Made a project in ${dir}, with the gate "${template}" and cases${isCoding ? "" : " and simulated episodes"} for it.
${pinNode ? pinned : ""}
In that folder:
  npm install${calibrate}
  ${test}
  npx margingate dev

To deploy it:
  npx wrangler deploy --env=""   # or --env staging
  npx margingate key add harness --scope ${isCoding ? `check${hook}` : "check,evidence"}

To run it on your own machine instead, add a key and run "npx margingate serve".`;
  printResult(options, { dir, files, testScript, pinnedNode: pinNode }, text);
}

const HELP = helpFooter(
  ["init .", "init team-gate --template coding"],
  `init adds to package.json and .gitignore, and overwrites no other file. If the
project already has a "test" script or a tsconfig.json, init adds "test:gates"
or tsconfig.gates.json instead.

Wrangler and "margingate dev" need Node 22.19 or later. On an older Node, init
adds Node 24 to the project, and npx and npm scripts then use that version.

Each gate is in gates/NAME/gate.ts. NAME has up to 64 letters, digits, "-" and "_".`,
);

export function register(program: Command): void {
  program
    .command("init <dir>")
    .description("make a deployable project with one working gate")
    .option("--package <spec>", "where the project installs margingate from (default: where this copy came from)")
    .addOption(new Option("--template <name>", "the gate to start from").choices(TEMPLATE_NAMES).default(STARTER_GATE))
    .addOption(jsonOption())
    .addHelpText("after", HELP)
    .action(init);
}
