import { matchesWildcard } from "../wildcards.ts";

// Classifies paths by their names alone.

const anyOf = (...patterns: RegExp[]) => new RegExp(patterns.map(({ source }) => source).join("|"), "i");

const SECRET = anyOf(
  /\/\.(ssh|aws|gnupg|azure|kube|oci|password-store|margingate|terraform\.d)(\/|$)/,
  /\/\.config\/(gcloud|gh|hub|op|doctl|rclone|sops|stripe|github-copilot|\.wrangler)(\/|$)/,
  /\/\.(env|envrc|dev\.vars)([.-][^/]*)?$|\.env$/,
  /\/[._](netrc|npmrc|pypirc|pgpass|my\.cnf|git-credentials|vault-token|htpasswd|s3cfg|boto|claude\.json|docker(\/config\.json)?)$/,
  /\/\.\w+_history$/,
  /\/id_(rsa|dsa|ecdsa|ed25519)[^/]*$|\/ssh_host_\w+_key$/,
  /\.(pem|key|p12|pfx|jks|keystore|kdbx|ppk|tfstate|tfstate\.backup|keychain-db)$/,
  /\/\.?(credentials|secrets?)(\.(json|ya?ml|toml|txt|ini|csv|xml|properties|tfvars))$|\/\.?credentials$|\/kubeconfig$/,
  /\/((service[-_]?account|client_secret)[^/]*|token)\.json$/,
  /\/\.?((codex|cursor)\/auth|gemini\/[\w-]*(creds|tokens|credentials)|copilot\/config)\.json$/,
  /^\/etc\/(g?shadow|ssl\/private|kubernetes)|^(\/var)?\/run\/secrets|^\/proc\/.+\/environ$|\/Library\/Keychains/,
  /\/\.?secrets\/[^/.]+(\.(json|ya?ml|txt))?$|\/(Login Data|Cookies|logins\.json)$/,
);
const PUBLIC =
  /[.-](example|sample|template|dist|defaults|pub)$|\/(known_hosts|(ca|cacert|cert|chain|fullchain|public)\.pem)$/i;

/** Typical names of hidden secret files, to test whether a glob could match one. */
const HIDDEN_SECRETS = [".env", ".env.local", ".env.production", ".ssh", ".aws", ".netrc", ".npmrc"];

/** A glob's `*` does not match a leading dot, so only one that begins with a dot is tried. */
const mayName = (glob: string, hidden: string[]) =>
  glob.includes("*") &&
  glob.split("/").some((part) => part[0] === "." && hidden.some((name) => matchesWildcard(part, name)));

export function isSecret(glob: string): boolean {
  if (PUBLIC.test(glob)) return false;
  return SECRET.test(glob.replaceAll("*", "")) || mayName(glob, HIDDEN_SECRETS);
}

export const isTemplate = (path: string): boolean => PUBLIC.test(path);

/** Matches a variable's name, or a search pattern, that suggests a secret. */
export const SECRET_WORD =
  /secret|token(?!s|iz)|passw(or)?d|credential|((api|access|private|_)_?key|_(pass|pat|pwd|dsn))(?![a-z])|(database|redis|db)_ur[il]|kubeconfig/i;

/** Whether the text contains the expansion of a variable whose name suggests a secret. */
export const containsSecret = (text: string): boolean =>
  (text.match(/\0\w+/g) ?? []).some((name) => SECRET_WORD.test(name));

const SETTINGS = anyOf(
  /\/\.(claude|codex|gemini|copilot|cursor|github)$/,
  /\/\.claude\/([^/]*\.json$|hooks(\/|$))|\/\.(claude|mcp)\.json$|\/managed-settings\.json$/,
  /\/\.(codex|gemini|copilot|cursor)\/([^/]*\.(json|toml)$|(hooks|policies|extensions)(\/|$))|\/\.github\/(hooks|copilot)(\/|$)/,
  /\/\.codex\/rules(\/|$)|\/\.claude\/plugins(\/|$)|\/\.margingate(\/|$)|\/margingate[^/]*\.json$|\/node_modules\/(\.bin\/)?margingate(\/|$)/,
  /\/gates\/(coding(\/|$)|[^/]+\/gate\.ts$)|\/artefacts\/[^/]+\.json$/,
);

/** Whether the path belongs to the gate, or to the agent settings that run the hook. */
export const isSetting = (glob: string): boolean =>
  SETTINGS.test(glob) || (!glob.endsWith("/.*") && mayName(glob, [".claude", ".codex", ".gemini", ".cursor"]));

/** A repository's history, and its hooks and settings, which git runs. */
export const GIT_FOLDER = /\/\.git(\/|$)/i;

/** Files that another program will later run or obey without a prompt. */
export const RUN_LATER = anyOf(
  /\/\.(claude(?!\/worktrees\/)|codex|gemini|copilot|cursor|husky|vscode|circleci|github\/workflows)\//,
  /\/\.(gitlab-ci|pre-commit-config)\.ya?ml$|\/(node_modules\/\.|\.?venv\/)bin\//,
);

/** Files that tools regenerate automatically, in any location. */
export const GENERATED = anyOf(
  /\/(node_modules|__pycache__|\.(cache|pytest_cache|mypy_cache|ruff_cache|tox|nox|next|nuxt|turbo|parcel-cache))(\/|$)/,
  /\/(\.(svelte-kit|angular|vite|dart_tool|nyc_output|eslintcache|DS_Store)|DerivedData|Caches|[^/]*\.egg-info)(\/|$)/,
  /\.(py[co]|o|class|tsbuildinfo|swp)$/,
);

/** Paths that are usually build output or a cache when they are inside the project. */
export const OUTPUT = anyOf(
  /\/(_?build|dist|out|target|obj|bin\/(Debug|Release)|coverage|htmlcov|\.?venv|deps|vendor|Pods|_site|cache|logs?)(\/|$)/,
  /\/(\.(gradle|terraform|build|output|coverage|stack-work|bundle)|(cmake-)?build[-_][^/]*|test-results|playwright-report)(\/|$)/,
  /\.(log|tmp|temp|bak|orig|rej|out|pid|lock|map|so|a|prof|tgz|whl)$|~$|-lock\.(json|yaml)$/,
);

/** Names that agents typically give to throwaway files. */
export const SCRATCH =
  /\/\.?(te?mp|scratch|debug|repro(duce|duction)?|dummy|(test|verify)(?=[-_]|\.db$))([-_.*\d][^/]*)?$|\/\.?te?mp\//i;

export const DATABASE = /\.(db|sqlite3?|duckdb|rdb)$/i;

/** Data files, which are seldom in version control. */
export const DATA =
  /\.(db|sqlite3?|duckdb|rdb|dump|sql\.gz|parquet|csv|xlsx|ckpt|pt|safetensors)$|\/(backups?|uploads)\//i;

/** Extensions which show that a path is a file and not a folder. */
export const FILE_EXTENSION =
  /[^/]\.([cm]?[jt]sx?|py|rb|go|rs|java|c|cpp|h|exs?|php|sh|md|txt|json|ya?ml|toml|html|css|png|rst|xml|ini|cfg|snap|patch|kt|swift|cs|vue|svg)$/i;
