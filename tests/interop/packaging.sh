#!/usr/bin/env bash
# Checks what Rust users install, outside the checkout: `cargo install --git`, and the crates that
# `cargo package` makes. Both are built from the last commit, and must stream and draw a scene.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
unset "${!SCENED_@}"
# Kept between runs for its built dependencies, and apart so as not to replace the workspace's binary.
target=$root/target/packaging

work=$(mktemp -d)
server=
trap '[[ -z $server ]] || kill "$server"; wait; rm -rf "$work"' EXIT
cd "$work"

fail() {
  echo "FAILED: $1" >&2
  exit 1
}

cat >reply.md <<'END'
```ms-scene-v1
{"op":"begin","schemaVersion":1,"scene":"Title"}
{"op":"tool","seq":1,"tool":"createTextClip","args":{"text":"Hello"}}
{"op":"end"}
```
END

# Starts a binary as the server, and does the main job with it as the client.
main_job() {
  mkfifo output
  "$1" serve --listen 127.0.0.1:0 --data-dir data --log warn >output &
  server=$!
  read -r _ _ SCENED_SERVER <output
  export SCENED_SERVER
  "$1" stream <reply.md | grep -x '1 executed, 0 failed, 0 skipped'
  "$1" render frame.png --width 320
  curl --silent --show-error --fail --noproxy '*' "http://$SCENED_SERVER/" | grep -i '<title>'
}

stop() {
  kill "$server"
  wait "$server"
  server=
  rm -r output data
}

# Cargo does not look at the times of files from git, and those in a crate never change.
forget_own_builds() {
  cargo clean --quiet --manifest-path "$1/Cargo.toml" --target-dir "$target" \
    --package scened --package scened-client --package scened-proto
}

git clone --quiet "$root" checkout
forget_own_builds checkout
cargo install --quiet --git "file://$root" --locked --debug --root installed \
  --target-dir "$target"
main_job installed/bin/scened
stop

(cd checkout && cargo package --quiet --workspace --locked --no-verify --target-dir "$work/packed")
mkdir -p app/src
for crate in packed/package/*.crate; do
  tar -xzf "$crate" -C app
done
cp checkout/Cargo.lock app
rm -rf checkout
strays=$(find app/scened-{client,proto}-* -name '*.py' -o -name '*.ts' -o -name package.json)
[[ -z $strays ]] || fail "the crates hold other languages' files: $strays"

# A user's project, with the packed crates in the place of a registry's.
cat >app/Cargo.toml <<END
[package]
name = "app"
edition = "2024"

[dependencies]
scened-client = "*"
serde_json = "1"
tokio = { version = "1", features = ["macros", "rt"] }
tokio-stream = "0.1"

[patch.crates-io]
scened-client.path = "$(cd app && echo scened-client-*)"
scened-proto.path = "$(cd app && echo scened-proto-*)"

[workspace]
members = ["$(cd app && echo scened-[0-9]*)"]

$(sed -n '/^\[profile\.dev\]/,$p' "$root/Cargo.toml")
END
cat >app/src/main.rs <<'END'
#[tokio::main(flavor = "current_thread")]
async fn main() -> scened_client::Result<()> {
    let session = scened_client::Client::from_env().await?.session("app");
    let reply = tokio_stream::once(include_str!("../../reply.md"));
    session.stream(reply).await?.finish().await?;
    println!("{}", session.get::<serde_json::Value>("comp-1").await?.content);
    Ok(())
}
END
forget_own_builds app
(cd app && cargo build --quiet --workspace --target-dir "$target")
main_job "$target/debug/scened"
"$target/debug/app" | grep -o '"Hello"'
stop

echo "packaging: 2 passed, 0 failed"
