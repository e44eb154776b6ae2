import { createHash, type Hash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from "node:fs";

// Nothing shows which files and variables a command reads, so every one that it plausibly reads counts. Counting too
// many only runs the command again. Counting too few calibrates on a signal that live checks no longer send.

/** A larger file, such as a model's weights, is identified by its size and its time of modification. */
const LARGEST_FILE_READ = 4 * 2 ** 20;

/** These change between one calibration and the next, or are too many to read. */
const IGNORED_PATHS = [
  /^(artefacts|gates\/[^/]+\/gate\.ts)$/,
  /\.(csv|jsonl|log|sqlite(-wal|-shm)?)$/i,
  /-report\.html$/,
  /(^|\/)(node_modules|__pycache__|venv)$/,
  /(^|\/)\.(?!env)[^/]*$/,
];

/** These differ from one terminal to the next, or are set by `npx`. */
const IGNORED_VARIABLES =
  /^(_|SHLVL|OLDPWD|COLUMNS|LINES|WINDOWID|STY|GPG_TTY|SECURITYSESSIONID|(npm|TERM|ITERM|TMUX|SSH|VSCODE|WT|XDG_SESSION)(_.*)?)$/;

/** `visited` has the real paths of the folders so far, since a link may lead back to one. */
function* projectFiles(folder = ".", visited = new Set<string>()): Generator<string> {
  const real = realpathSync(folder);
  if (visited.has(real)) return;
  visited.add(real);
  for (const name of readdirSync(folder).sort()) {
    const path = folder === "." ? name : `${folder}/${name}`;
    if (IGNORED_PATHS.some((pattern) => pattern.test(path)) || !existsSync(path)) continue;
    if (statSync(path).isDirectory()) yield* unlessForbidden(() => [...projectFiles(path, visited)], []);
    else yield path;
  }
}

/** What this process may not read, the command cannot read either. */
function unlessForbidden<Value>(read: () => Value, fallback: Value): Value {
  try {
    return read();
  } catch (error) {
    if (["EACCES", "EPERM"].includes((error as NodeJS.ErrnoException).code ?? "")) return fallback;
    throw error;
  }
}

function wordsOf(command: string): string[] {
  const words = command.matchAll(/"([^"]*)"|'([^']*)'|([^\s"'=<>|&;]+)/g);
  return [...words].map(([, double, single, bare]) => (double ?? single ?? bare) as string);
}

function addFile(digest: Hash, path: string): void {
  const stats = existsSync(path) ? statSync(path) : undefined;
  if (!stats?.isFile()) return;
  digest.update(JSON.stringify([path, stats.size]));
  if (stats.size > LARGEST_FILE_READ) digest.update(String(stats.mtimeMs));
  else digest.update(unlessForbidden(() => readFileSync(path), Buffer.alloc(0)));
}

/** A digest of the command's environment, the files that it names, and the source files in the current folder. */
export function dependenciesDigest(command: string, env: Record<string, string>): string {
  const names = Object.keys(env).filter((name) => !IGNORED_VARIABLES.test(name));
  const digest = createHash("sha256").update(JSON.stringify(names.sort().map((name) => [name, env[name]])));
  for (const path of [...wordsOf(command), ...projectFiles()]) addFile(digest, path);
  return digest.digest("hex").slice(0, 32);
}
