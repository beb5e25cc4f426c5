#!/usr/bin/env bash
# Lints all Python in the project, and runs its tests against a binary. Further arguments go to
# pytest, as in `tests/interop/python.sh target/debug/scened -k mirror`.
set -euo pipefail
SCENED_BINARY=$(realpath "$1")
export SCENED_BINARY
cd "$(dirname "$0")/../.."

[[ -d target/venv ]] || python3 -m venv target/venv
PATH=$PWD/target/venv/bin:$PATH
pip install --quiet --disable-pip-version-check --requirement tests/interop/requirements.txt

ruff check
ruff format --check
mypy --config-file client/python/pyproject.toml --cache-dir target/mypy client/python/src examples/*.py

client/python/generate.sh target/stubs
diff --recursive --exclude __pycache__ {target/stubs,client/python/src}/scened/v1 ||
  { echo 'The stubs are out of date: run client/python/generate.sh' >&2 && exit 1; }

pytest --quiet tests/interop "${@:2}"
