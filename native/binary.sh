#!/usr/bin/env bash
# Gets the binary of this copy of forkfence, for this machine. It also runs in macOS's bash 3 and in Git Bash.
#
#   binary.sh key            prints a name that changes with the source and the machine
#   binary.sh download DIR   makes DIR with the release's binary in it, if there is one to be had
#   binary.sh build DIR      makes DIR with a binary built from the lock file
set -euo pipefail
cd "$(dirname "$0")/.."

case $(uname -m) in arm64 | aarch64) cpu=aarch64 ;; *) cpu=$(uname -m) ;; esac
case $(uname -s) in
  Linux) target=$cpu-unknown-linux-gnu ;;
  Darwin) target=$cpu-apple-darwin ;;
  *) target=$cpu-pc-windows-msvc ;;
esac
if command -v sha256sum >/dev/null; then sha256=(sha256sum); else sha256=(shasum -a 256); fi
digest() { "${sha256[@]}" | cut -c 1-64; }

key() {
  local source
  source=$(find Cargo.toml Cargo.lock docs/rules.md src -type f -exec "${sha256[@]}" {} + | LC_ALL=C sort | digest)
  # A binary that is built here needs this system's C library.
  echo "forkfence-$target-${ImageOS:-any}-$source"
}

download() {
  # A release's commit lists its assets with their checksums, so an asset that is replaced is refused.
  [[ -f native/assets.txt ]] || return 0
  local expected url
  read -r expected url < <(grep "/forkfence-$target.tar.gz" native/assets.txt | tr -d '\r') || return 0
  if ! curl --fail --silent --show-error --location --retry 2 --output "$scratch/asset" "$url"; then
    echo "The release's binary cannot be downloaded, as in a private copy, so it is built instead." >&2
    return 0
  fi
  if [[ $(digest <"$scratch/asset") != "$expected" ]]; then
    echo "forkfence: $url does not have the checksum that its release recorded, so it is not run." >&2
    exit 2
  fi
  mkdir -p "$1"
  (cd "$1" && tar xzf -) <"$scratch/asset"
}

build() {
  local rust cargo=(cargo)
  rust=$(sed -n 's/^rust-version = "\(.*\)".*/\1.0/p' Cargo.toml)
  if command -v rustup >/dev/null; then
    rustup run "$rust" cargo --version >/dev/null 2>&1 || rustup toolchain install "$rust" --profile minimal --no-self-update
    cargo=(rustup run "$rust" cargo)
  elif ! command -v cargo >/dev/null; then
    echo "forkfence: no release has a binary for $target here, and building one needs rustup or Rust $rust." >&2
    exit 2
  fi
  "${cargo[@]}" install --locked --path . --root "$scratch" --target-dir "$scratch/target"
  mkdir -p "$1"
  cp "$scratch"/bin/* "$1"
}

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
case ${1:-} in
  key | download | build) "$@" ;;
  *) echo "usage: binary.sh key | download DIR | build DIR" >&2 && exit 2 ;;
esac
