#!/usr/bin/env bash
# Lints all JavaScript and TypeScript, checks that the generated files are current, and tests
# the TypeScript client, its manual and its example against a real server.
set -euo pipefail
SCENED_BINARY=$(realpath "$1")
export SCENED_BINARY
cd "$(dirname "$0")/../.."

tests/interop/chromium.sh >/dev/null
npm ci --no-audit --no-fund --prefer-offline
npm run generate -- --check
npm run build
npm run lint
node --test --test-timeout=600000 --test-reporter=spec tests/interop/typescript/*.test.js
# One round, to keep the benchmark working. Its figures mean nothing here.
node tests/interop/typescript/bench.js 1 >/dev/null
