#!/usr/bin/env bash
# Installs from the packaged crate and from a git URL, and has each binary do the main job elsewhere.
# The README's own form is: cargo install --locked --path .
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=$checkout/target

cargo package --locked --no-verify --allow-dirty
tar xzf target/package/forkfence-*.crate -C "$scratch"
cd "$scratch"
cargo install --locked --root packaged --path forkfence-*/
cargo install --locked --root cloned --git "file://$checkout" forkfence

git init -q -b main project
cd project
git -c user.name=Dev -c user.email=dev@example.com commit -q --allow-empty -m Start
cp -r "$checkout/examples/stray-comma/.claude" .
for root in packaged cloned; do
  status=0
  "../$root/bin/forkfence" check >../report || status=$?
  ((status == 1))
  grep 'can now be handed to a fork' ../report
done
