#!/usr/bin/env bash
# Writes the stubs for proto/ to scened/v1 in the given folder, by default the package's own.
set -euo pipefail
out=$(realpath -m "${1:-$(dirname "$0")/src}")
cd "$(dirname "$0")/../.."

# Stubs run on the grpcio and protobuf that made them and on later ones, so these older tools
# set the lower bounds in pyproject.toml.
tools=target/protoc-venv
[[ -d $tools ]] || python3 -m venv $tools
PATH=$PWD/$tools/bin:$PATH
pip install --quiet --disable-pip-version-check grpcio-tools==1.71.0 mypy-protobuf==3.6.0

rm -rf "$out/scened/v1"
mkdir -p "$out"
python -m grpc_tools.protoc --proto_path=proto proto/scened/v1/*_service.proto \
  --grpc_python_out="$out" --mypy_grpc_out="quiet:$out"
python -m grpc_tools.protoc --proto_path=proto proto/scened/v1/*.proto \
  --python_out="$out" --mypy_out="quiet:$out"
touch "$out/scened/v1/__init__.py"
