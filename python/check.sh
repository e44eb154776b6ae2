#!/usr/bin/env bash
# Lints and type-checks all Python in the repository, then tests the package as pip installs it.
# It needs python3 (with pytest), ruff and mypy on the PATH, and `npm run build`.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PYTHONDONTWRITEBYTECODE=1 RUFF_NO_CACHE=true MYPY_CACHE_DIR="$scratch/mypy"

sources=$(git ls-files --cached --others --exclude-standard '*.py')
xargs ruff check --config python/pyproject.toml <<<"$sources"
xargs ruff format --check --config python/pyproject.toml <<<"$sources"
xargs mypy --config-file python/pyproject.toml <<<"$sources"

# The scenarios get an environment with nothing else in it.
python3 -m venv "$scratch/venv"
export MARGINGATE_PYTHON="$scratch/venv/bin/python"
"$MARGINGATE_PYTHON" -m pip install --quiet --no-index ./python
installed=$("$MARGINGATE_PYTHON" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
PYTHONPATH="$installed" python3 -m pytest --quiet -p no:cacheprovider python/tests
npx vitest run --project python
