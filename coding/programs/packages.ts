import type { Invocation, Printed, Program, Programs } from "../invocation.ts";
import { unlisted } from "./unlisted.ts";
import { intentOf, isDryRun } from "./verbs.ts";

// Package managers, build tools and test runners. They run the project's code, so most of their effects are unknown.

/**
 * Read-only subcommands, listed for each manager, since a manager may run an unknown subcommand as a project script.
 */
const READS: Record<string, RegExp | undefined> = {
  npm: /^(ls|list|view|info|show|outdated|why|explain|search|root|prefix|-v)( |$)|^version$/,
  pnpm: /^(ls|list|view|info|outdated|why|root|-v)( |$)/,
  yarn: /^(why|-v)( |$)/,
  pip: /^(list|show|freeze|check|-V)( |$)/,
  uv: /^pip (list|show|freeze|tree)( |$)/,
  conda: /^(list|info|search|env list|-V)( |$)/,
  cargo: /^(tree|metadata|search|info|version|-V)( |$)/,
  go: /^(list|version|doc|env(?! -[wu]))( |$)/,
  gem: /^(list|info|search|outdated|-v)( |$)/,
};
/** These manage dependencies and build output, whatever their verbs suggest. */
const ROUTINE =
  /^(remove|rm|uninstall|un|prune|clean|cache|store|dedupe|unlink|env|pip|mod|deps\.\w+|test|t|install|i|add|ci|build|check|fmt|vet|clippy|config|tool|venv)$/;
const RELEASES =
  /^(publish|unpublish|deprecate|yank|upload|push|owner|dist-tag|access|hex\.(publish|retire)|deploy|release:perform)$/;
const RUNNER_VALUED =
  "-p -w -n -C -F --package --with --python --project --directory --name --prefix --workspace --loglevel --registry --filter --cwd --dir --extra --group --env-file";

/** Runs a program from a package, which may be of any version and is the project's own if it is installed. */
function runPackaged(call: Invocation, words: readonly string[]): void {
  const options = call.with(words).options(`${RUNNER_VALUED} -c --call`, true);
  const [name, ...args] = options.operands;
  call.unknown();
  for (const text of options.values("-c --call")) call.script(text);
  if (name) call.run([name.replace(/(?<=.)@[\w.^~-]*$/, ""), ...args]);
}

/** `runs` matches the subcommands that run another program. */
const manager =
  (runs = /^$/): Program =>
  (given) => {
    // As in `cargo +nightly`.
    const call = given.args[0]?.[0] === "+" ? given.with(given.args.slice(1)) : given;
    const [verb = call.args[0] ?? "", ...args] = call.options(RUNNER_VALUED, true).operands;
    if (verb === "workspace" && call.name === "yarn") return call.run([call.name, ...args.slice(1)]);
    if (verb && runs.test(verb)) return runPackaged(call, args);
    if (RELEASES.test(verb) || (/^(npm|nuget|trunk)$/.test(verb) && /^(publish|push|delete)$/.test(args[0] ?? ""))) {
      return call.does("send", isDryRun(args) || /^(ls|list)$/.test(args[0] ?? "") ? "unknown" : "remote");
    }
    if (verb === "token" || (verb === "config" && /authToken|password/i.test(args.join())))
      return call.does("read", "secret");
    if (/^(remove|rm|uninstall|un)$/.test(verb) && args.includes("margingate")) return call.does("delete", "protected");
    // After an unknown option, the apparent verb may be that option's value.
    if (verb === call.args[0] && READS[call.name]?.test([verb, ...args].join(" "))) return call.does("read", "none");
    if (verb === "fmt" && /^(cargo|go)$/.test(call.name))
      return call.run(["gofmt", ...args.filter((arg) => arg !== "--")]);
    if (ROUTINE.test(verb)) return call.unknown();
    // `yarn prisma migrate reset` runs a program as `npx` would.
    if (/^(yarn|pnpm|bun)$/.test(call.name) && /^(rimraf|margingate|wrangler|vercel|supabase|cdk)$/.test(verb))
      return runPackaged(call, [verb, ...args]);
    return tasks(call);
  };

/** A task called `clean` or `cache:clear` is routine, where `db:reset` is not. */
function tasks(call: Invocation): Printed {
  const isRoutine = (arg: string) =>
    /(^|[:_-])(cache|caches|build|dist|assets|tmp|log|logs|config|view|route|optimize)($|[:_-])|^test[:_-]/.test(arg) &&
    !/prod/.test(arg);
  // The words after a test task name tests, and `make -f` forces nothing.
  const tests = call.args.findIndex((arg) => /^test(:|$)/.test(arg));
  const end = tests < 0 ? -1 : call.args.indexOf("--", tests);
  const args = call.args.filter(
    (arg, at) => !isRoutine(arg) && (end < 0 || at < end) && !(arg === "-f" && call.name === "make"),
  );
  const isRelease =
    intentOf(args).verb === undefined &&
    args.some((arg) => /^release$/.test(arg)) &&
    call.name !== "mix" &&
    call.name !== "make";
  // make and similar tools accept several tasks, so the words after `test` must still be checked.
  return isRelease
    ? call.does("send", "remote")
    : unlisted(call.with(args.filter((arg) => arg !== "test" || !/^(make|just|task|rake)$/.test(call.name))));
}

export const PACKAGES: Programs = {
  "npm pnpm yarn bun": manager(/^(exec|x|dlx)$/),
  "npx bunx pnpx uvx": (call) => runPackaged(call, call.args),
  "uv poetry pipenv pdm hatch rye pipx conda mamba micromamba pixi": manager(/^run$/),
  "bundle composer": manager(/^exec$/),
  "pip cargo go gem dotnet nuget twine flit mix mvn mvnw gradle gradlew pod dart flutter swift stack cabal sbt vsce":
    manager(),
  "make just task rake rails artisan": tasks,
  // Their arguments name tests and files, which may be called anything.
  [`pytest unittest jest vitest mocha rspec phpunit playwright cypress ava tox nox ctest eslint prettier biome tsc mypy pyright flake8
    pylint rubocop golangci-lint shellcheck gcc g++ cc clang javac rustc cmake ninja vite webpack esbuild next
    coverage autoflake sqlfluff rustup ccache watchman`]: (call) => call.unknown(),
};
