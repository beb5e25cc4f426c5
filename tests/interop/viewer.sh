#!/usr/bin/env bash
# Checks the viewer's types, and tests the copy that a binary embeds, in Chromium.
# With --bench after the binary, it measures frame times instead.
set -euo pipefail
SCENED_BINARY=$(realpath "$1")
export SCENED_BINARY
cd "$(dirname "$0")/../.."

tests/interop/chromium.sh >/dev/null
npm ci --no-audit --no-fund
npm run build
if [[ ${2:-} == --bench ]]; then
  exec node tests/interop/viewer/bench.js
fi

npx tsc --project server/viewer
npx eslint --max-warnings 0 server/viewer tests/interop/viewer
npx prettier --check "server/viewer/**/*.css"
node --test --test-concurrency=1 --test-timeout=900000 --test-reporter=spec tests/interop/viewer/*.test.js
