#!/usr/bin/env bash
# Runs the example of docs/stubs.md, which generates a Go client from proto/. It needs buf.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")

if ! command -v protoc-gen-go-grpc >/dev/null; then
  apt-get update --quiet
  DEBIAN_FRONTEND=noninteractive apt-get install --yes --quiet --no-install-recommends \
    -o DPkg::Lock::Timeout=600 protoc-gen-go protoc-gen-go-grpc
fi

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cp -r "$root/proto" "$work"
cd "$work"
awk '/^`+$/ { inside = 0 } inside; /^`+bash$/ { inside = 1 }' "$root/docs/stubs.md" | bash -e
grep -q 'func NewSceneServiceClient' gen/scened/v1/scene_service_grpc.pb.go
grep -q 'type StreamEditorRequest struct' gen/scened/v1/editor_service.pb.go
echo "stubs: 1 passed, 0 failed"
