#!/usr/bin/env bash
# Lints and type-checks all Python in the repository, then tests the package as pip installs it.
# It needs `npm run build`, and on the PATH ruff, mypy, openssl and a python3 with pytest, langchain and mcp.
# MARGINGATE_OPENAI_PYTHON names a Python with pytest and openai-agents, which conda-forge cannot install beside langchain.
# MARGINGATE_MCP_PYTHON may name one with pytest and another version of mcp, such as 2.3, to test that too.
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
MARGINGATE_INSTALLED=$("$MARGINGATE_PYTHON" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
MARGINGATE_LANGGRAPH_PYTHON=$(command -v python3)
export MARGINGATE_INSTALLED MARGINGATE_LANGGRAPH_PYTHON PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
# The frameworks' tests need a worker, so vitest runs them.
PYTHONPATH="$MARGINGATE_INSTALLED" python3 -m pytest --quiet -p no:cacheprovider python/tests --ignore python/tests/frameworks
npx vitest run --project python
