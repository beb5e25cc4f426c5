#!/usr/bin/env bash
# Prints the path of Chromium for the browser tests, after installing Debian's if there is none.
set -euo pipefail

if ! command -v chromium >/dev/null; then
  {
    apt-get update --quiet
    DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends \
      -o DPkg::Lock::Timeout=600 chromium fonts-dejavu-core
  } >&2
fi
command -v chromium
