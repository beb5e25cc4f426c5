#!/usr/bin/env bash
# Runs the end-to-end suite on PostgreSQL, then the tests of replicas, outages, TLS and migrating.
# Cargo builds the binary that they use.
set -euo pipefail
cd "$(dirname "$0")/../.."

if ! [[ -x $(pg_config --bindir 2>/dev/null)/initdb ]]; then
  apt-get update --quiet
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet postgresql
fi

cluster=$(tests/support/cluster.sh new)
read -r folder url <<<"$cluster"
trap 'tests/support/cluster.sh remove "$folder"' EXIT

SCENED_TEST_DATABASE_URL=$url cargo test --locked --test e2e
cargo test --locked --test postgres -- --ignored
