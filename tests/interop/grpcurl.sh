#!/usr/bin/env bash
# Runs the grpcurl examples of the README and the docs against a real server, with no proto
# file, and checks that between them they call every RPC.
set -euo pipefail
binary=$(realpath "$1")
cd "$(dirname "$0")/../.."

work=$(mktemp -d)
mkfifo "$work/output"
"$binary" serve --listen 127.0.0.1:0 --data-dir "$work/data" >"$work/output" 2>"$work/log" &
server=$!
trap 'kill "$server"; wait; rm -r "$work"' EXIT
read -r _ _ address <"$work/output"

passed=0
fail() {
  echo "FAILED: $1" >&2
  cat "$work/log" >&2
  exit 1
}

# Checks that grpcurl, called with all but the first argument, prints the first.
expect() {
  local output
  output=$(command grpcurl -plaintext "${@:2}" 2>&1) || true
  [[ $output == *"$1"* ]] || fail "grpcurl ${*:2} printed: $output"
  passed=$((passed + 1))
}

# What the examples call: it notes the RPC, and aims at this test's server.
grpcurl() {
  echo "${*: -1}" >>"$work/called"
  command grpcurl "${@//localhost:50051/$address}"
}

# The `sh` blocks of a page, except those that build or start the server.
examples() {
  awk '/^`+sh$/ { fence = substr($0, 1, length($0) - 2); inside = 1; block = ""; next }
       inside && $0 == fence { inside = 0; if (block !~ /(^|\n)(cargo|scened) /) printf "%s", block }
       inside { block = block $0 "\n" }' "$1"
}

for page in README.md docs/*.md; do
  examples "$page" >"$work/page.sh"
  [[ -s $work/page.sh ]] || continue
  # Not as the condition of `||` or `if`, where bash would ignore the commands that fail.
  set +e
  (
    set -e
    # shellcheck source=/dev/null
    source "$work/page.sh"
  ) >>"$work/${page##*/}.out" 2>&1
  status=$?
  set -e
  ((status == 0)) || fail "$page: $(cat "$work/${page##*/}.out")"
  passed=$((passed + 1))
done

# The watch examples run in the background, so they are judged by what they print.
for page in README.md watching.md; do
  timeout 30 sh -c "until grep -q '\"snapshot\"' '$work/$page.out'; do sleep 0.1; done" ||
    fail "the watch in $page printed no snapshot"
done

for service in scened.v1.SceneService scened.v1.EditorService; do
  expect "$service" "$address" list
  expect SERVING -d "{\"service\": \"$service\"}" "$address" grpc.health.v1.Health/Check
  for method in $(command grpcurl -plaintext "$address" list "$service"); do
    expect '// ' "$address" describe "$method"
    grep -qx "$service/${method##*.}" "$work/called" || fail "no example calls $method"
  done
done
expect grpc.reflection.v1.ServerReflection "$address" list
expect scened.v1.SceneService -d '{"list_services": ""}' "$address" \
  grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo
expect '"reason": "SCENE_NOT_FOUND"' -d '{"session_id": "a", "scene_id": "b"}' "$address" \
  scened.v1.SceneService/GetScene

echo "grpcurl: $passed passed, 0 failed"
