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
pytest --quiet tests/interop "${@:2}"
