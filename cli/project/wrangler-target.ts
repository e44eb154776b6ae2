import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { parseArgs } from "node:util";
import { WRANGLER_FILE } from "./settings.ts";

// Wrangler tells a build its command, but not its --env or --config. So they are read from its command line.

/** Between wrangler and the build are a shell, npx and another shell, and perhaps an npm script. */
const MOST_ANCESTORS = 10;
const WRANGLER_SCRIPT = /wrangler-dist\/cli\.js$/;
/** Wrangler prefers these to wrangler.toml. */
const OTHER_CONFIGS = ["wrangler.json", "wrangler.jsonc"];

export interface WranglerTarget {
  /** "" for the top level. Undefined if wrangler's command line cannot be read. */
  environment?: string;
  hasOtherConfig: boolean;
}

function describeProcess(pid: number): { parent: number; args: string[] } {
  if (process.platform === "linux") {
    const parent = /^PPid:\s*(\d+)/m.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1];
    return { parent: Number(parent), args: readFileSync(`/proc/${pid}/cmdline`, "utf8").split("\0").slice(0, -1) };
  }
  const line = execFileSync("ps", ["-ww", "-o", "ppid=,args=", "-p", String(pid)], { encoding: "utf8", stdio: "pipe" });
  const [parent, ...args] = line.trim().split(/\s+/);
  return { parent: Number(parent), args };
}

function wranglerArguments(): string[] | undefined {
  try {
    for (let pid = process.ppid, depth = 0; pid > 1 && depth < MOST_ANCESTORS; depth++) {
      const { parent, args } = describeProcess(pid);
      const script = args.findIndex((arg) => WRANGLER_SCRIPT.test(arg));
      if (script >= 0) return args.slice(script + 1);
      pid = parent;
    }
  } catch {
    // Windows has no ps, and a sandbox may hide other processes.
  }
  return undefined;
}

/** What the wrangler that runs this build is deploying. */
export function wranglerTarget(dir: string): WranglerTarget {
  const args = wranglerArguments();
  const options = { env: { type: "string", short: "e" }, config: { type: "string", short: "c" } } as const;
  const { values } = parseArgs({ args: args ?? [], options, strict: false });
  // Wrangler also takes -e=NAME, and an --env with no name for the top level.
  const [env, config] = [values.env, values.config].map((value) =>
    value === true ? "" : value ? value.replace(/^=|^-.*/, "") : (value as string | undefined),
  );
  return {
    environment: env ?? process.env.CLOUDFLARE_ENV ?? (args && ""),
    hasOtherConfig: config
      ? basename(config) !== WRANGLER_FILE
      : OTHER_CONFIGS.some((file) => existsSync(join(dir, file))),
  };
}
