#!/usr/bin/env bash
# usage: scripts/test-install.sh [FLAG...]
# Installs from the packaged crate and from a git URL, and has each binary do the main job elsewhere.
# The flags go to `cargo install`; --debug saves a release build.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export CARGO_TARGET_DIR=$checkout/target

cargo package --quiet --locked --no-verify --allow-dirty
tar xzf "target/package/forkfence-$(cargo pkgid | sed 's/.*[#@]//').crate" -C "$scratch"
cd "$scratch"
cargo install --quiet --locked "$@" --root packaged --path forkfence-*/
rm -r forkfence-*/
# This one is stamped, as a release's binary is.
FORKFENCE_RELEASED_FROM=https://git.example.com/acme/forkfence cargo install --quiet --locked "$@" --root cloned --git "file://$checkout"

git init -q -b main project
cd project
git -c user.name=Dev -c user.email=dev@example.com commit -q --allow-empty -m Start
cp -r "$checkout/examples/stray-comma/.claude" .
for root in packaged cloned; do
  forkfence=../$root/bin/forkfence
  status=0
  "$forkfence" check >../report || status=$?
  ((status == 1))
  grep 'can now be handed to a fork' ../report
  "$forkfence" --version | grep 'Claude Code'
  "$forkfence" completions bash | bash -n
done

rm -r .claude
../cloned/bin/forkfence init --dry-run >../stamped
grep 'uses: acme/forkfence@v' ../stamped
