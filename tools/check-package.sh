#!/usr/bin/env bash
# Installs margingate as a user would, from a tarball and from a git URL, and takes each from `init` to a deploy's dry run.
# The git install sees only what is committed. For one alone, give "git" or the absolute path of a tarball.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
server=
trap '[ -z "$server" ] || kill "$server" || true; rm -rf "$scratch"' EXIT

export WRANGLER_SEND_METRICS=false WRANGLER_SEND_ERROR_REPORTS=false WRANGLER_HIDE_BANNER=true
export WRANGLER_NO_SKILLS_UPDATE_PROMPTS=true CLOUDFLARE_CF_FETCH_ENABLED=false
export npm_config_audit=false npm_config_fund=false npm_config_loglevel=error npm_config_prefer_offline=true

fail() {
  echo "check-package: $1" >&2
  exit 1
}

field() { node -p "JSON.parse(require('node:fs').readFileSync(0, 'utf8')).$1"; }

# Both take the file to which a server prints its line of JSON.
await_start() {
  for _ in $(seq 120); do [ -s "$1" ] || sleep 0.5; done
  [ -s "$1" ] || fail "the server did not start, and left $1 empty"
}

expect_certified() {
  local url token=$2
  url=$(field url <"$1")
  reply=$(curl -sS --noproxy '*' --fail-with-body "$url/check" -d @gates/tank/request.json \
    -H "authorization: Bearer $token" -H "content-type: application/json")
  [ "$(field reasonCode <<<"$reply")" = CERTIFIED ] || fail "the check was not certified: $reply"
  curl -sS --noproxy '*' --fail -o console.html "$url/console"
  grep -q "API key" console.html || fail "the console is not served"
}

# Takes npm's output, in the folder where margingate alone was installed.
check_weight() {
  local count
  count=$(npm ls --all --parseable | grep -c /node_modules/)
  echo "Node $(node -v): $count packages, $(du -sm node_modules | cut -f1) MB"
  [ "$count" -le 10 ] || fail "the install brings $count packages"
  if grep EBADENGINE "$1"; then fail "the install gave an engine warning"; fi
  if find node_modules/margingate -name '*.ts*' ! -name '*.d.ts' ! -path '*/template/*' | grep .; then
    fail "the package holds TypeScript sources"
  fi
  grep -q '^hono ' node_modules/margingate/dist/THIRD-PARTY-NOTICES.txt || fail "the notices lack a bundled package"
}

# Takes a file and tsc's options. With skipLibCheck, a type from a package that is not installed would pass as `any`.
expect_typed() {
  "$checkout/node_modules/.bin/tsc" --ignoreConfig --noEmit --strict --module nodenext --listFiles "$@" >types.log || true
  grep -q '/node_modules/margingate/dist/.*\.d\.ts$' types.log || fail "tsc read no declaration: $(cat types.log)"
  # The frameworks' own declarations are their makers' business.
  if grep -E "^($1|node_modules/margingate/|error).*TS[0-9]+:" types.log; then fail "$1 does not type-check"; fi
}

# In the same folder. The frameworks and ambient types are the checkout's, but none of what margingate bundles.
check_exports() {
  ln -s "$checkout"/node_modules/{ai,@openai,@langchain,@types,@cloudflare} node_modules/
  cp "$checkout/test/package/import-exports.js" import-exports.mjs
  node import-exports.mjs

  node -p 'Object.keys(require("margingate/package.json").exports).filter((path) => path !== "./package.json")
    .map((path, at) => `export * as entry${at} from "margingate${path.slice(1)}";`).join("\n")' >all.mts
  grep -v /worker all.mts >node.mts
  grep /worker all.mts >worker.mts
  expect_typed node.mts --types node
  expect_typed worker.mts --lib es2024 --types @cloudflare/workers-types

  ln -s "$checkout/node_modules/hono" node_modules/
  cp "$checkout/test/package/own-hono.ts" own-hono.mts
  expect_typed own-hono.mts --lib es2024 --types @cloudflare/workers-types

  echo "export default {};" >>all.mts
  PATH="$checkout/node_modules/.bin:$PATH" wrangler deploy all.mts --dry-run --name exports \
    --compatibility-date 2026-12-01 --compatibility-flags nodejs_compat
}

# In the same folder. The doctor runs the installed command, and has it judge a harmless call and a destructive one.
check_hook() {
  npx --no -- margingate hook install claude
  grep -q CLAUDE_PROJECT_DIR .claude/settings.json || fail "the hook's command does not name the project's copy"
  npx --no -- margingate hook doctor claude
}

check_install() {
  local name=$1 source=$2
  echo "== $name"
  mkdir "$scratch/$name"
  cd "$scratch/$name"
  echo '{}' >package.json
  npm install --loglevel warn "$source" 2>&1 | tee install.log
  check_weight install.log
  [ "$name" = git ] || check_hook
  [ "$name" = git ] || check_exports
  npx --no -- margingate init "$scratch/$name-project"

  cd "$scratch/$name-project"
  if [ "$name" = git ]; then
    [ "$(field dependencies.margingate <package.json)" = "$source" ] || fail "the project does not ask for $source"
    # Or npm would clone and build the same commit again.
    mv "$scratch/git"/{node_modules,package-lock.json} .
  fi
  rm -rf "${scratch:?}/$name"
  npm install --loglevel warn 2>&1 | tee install.log
  # On an old Node, npm warns of wrangler's engines. From git, it asks about the script that builds margingate.
  if [ "$name" = tarball ] && grep "npm warn" install.log | grep -v EBADENGINE; then
    fail "the project's install gave a warning"
  fi
  npm test
  npx --no -- margingate calibrate tank gates/tank/episodes.jsonl
  npx --no -- margingate validate
  npx --no -- margingate report tank
  grep -qF "$(field id <artefacts/tank.json)" tank-report.html || fail "the report lacks the artefact"
  "$checkout/node_modules/.bin/tsc" --ignoreConfig --noEmit --strict --module nodenext --skipLibCheck gates/tank/*.ts

  # Not through npx, so that the process to stop is the server itself.
  PATH="$PWD/node_modules/.bin:$PATH" margingate dev --port 0 --json >dev.json &
  server=$!
  await_start dev.json
  expect_certified dev.json "$(field harness <.margingate/dev-keys.json)"
  kill "$server"
  wait "$server" || true
  server=

  npx --no -- wrangler deploy --dry-run --env="" --outdir upload 2>&1 | tee deploy.log
  if grep -qi warning deploy.log; then fail "the deploy gave a warning"; fi
  grep -rqF "$(field id <artefacts/tank.json)" upload || fail "the upload lacks the artefact"
  if grep -rqFf .margingate/signing-key upload; then fail "the upload holds the private key"; fi
}

# These three run in the project that was installed last.
check_staging() {
  npx --no -- wrangler deploy --dry-run --env staging 2>&1 | tee staging.log
  for binding in GATES LEDGER SESSIONS APPROVALS ARTEFACTS MARGINGATE_SHARDS; do
    grep -qw "env.$binding" staging.log || fail "staging lacks $binding"
  done
  if grep -qi warning staging.log; then fail "the deploy to staging gave a warning"; fi
  printf '\n[env.bare]\n' >>wrangler.toml
  if npx --no -- wrangler deploy --dry-run --env bare >bare.log 2>&1; then fail "a bare environment was deployed"; fi
  grep -q "lacks the Durable Object bindings" bare.log || fail "the refusal does not name the bindings"
}

# As on a server: a copy with no development packages, and the machine's own Node.
check_serve() {
  token=$(npx --no -- margingate key add team --scope check,evidence)
  mkdir "$scratch/server"
  cp -R package.json package-lock.json wrangler.toml gates artefacts "$scratch/server"
  local keyring=$PWD/.margingate/keyring.json
  pushd "$scratch/server" >/dev/null
  npm ci --omit=dev
  node node_modules/margingate/dist/cli/main.js serve --port 0 --keyring "$keyring" --json >serve.json &
  server=$!
  await_start serve.json
  expect_certified serve.json "$token"
  kill "$server"
  wait "$server" || fail "serve did not stop cleanly"
  server=
  popd >/dev/null
}

check_refusals() {
  echo 'export const litres: number = "ten";' >gates/tank/mistyped.ts
  if npm test >test.log 2>&1; then fail "a type error passed npm test"; fi
  grep -q "mistyped.ts" test.log || fail "npm test does not name the type error"
  rm gates/tank/mistyped.ts
  sed -i.bak 's/"litres": 30/"litres": 79/' gates/tank/cases.jsonl
  if npm test >test.log 2>&1; then fail "a wrong case passed npm test"; fi
  grep -q "4 of 5 cases passed, 1 failed" test.log || fail "npm test does not count the wrong case"

  echo "// edited" >>gates/tank/gate.ts
  if npx --no -- wrangler deploy --dry-run --env="" >stale.log 2>&1; then fail "an edited gate was deployed"; fi
  grep -q "gates/tank/gate.ts" stale.log || fail "the refusal does not name the edited file"
}

cd "$checkout"
if [ $# = 0 ]; then
  npm pack --pack-destination "$scratch" >/dev/null
  set -- "$scratch"/margingate-*.tgz git
fi
for source in "$@"; do
  if [ "$source" = git ]; then
    check_install git "git+file://$checkout#$(git -C "$checkout" rev-parse HEAD)"
  else
    check_install tarball "$source"
    check_staging
    check_serve
    check_refusals
  fi
  echo "The install from $(basename "$source") works."
done
