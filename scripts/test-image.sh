#!/usr/bin/env bash
# Builds the Dockerfile with buildah and runs its entrypoint against the fake GitHub. Run it as root.
# It needs no registry: the builder image is a stand-in, made from Debian and this machine's Rust.
set -euo pipefail
cd "$(dirname "$0")/.."
rig=${FORKFENCE_RIG:-/var/tmp/forkfence-rig}/image
mkdir -p "$rig/target"
export BUILDAH_ISOLATION=chroot
storage=(--root "$rig/store" --runroot "$rig/run" --storage-driver vfs)
b() { buildah "${storage[@]}" "$@"; }

builder=$(awk '/^FROM rust/ { print $2 }' Dockerfile)
if ! b inspect --type image "$builder" >/dev/null 2>&1; then
  rm -rf "$rig/rootfs"
  debootstrap --variant=minbase --include=ca-certificates,gcc,libc6-dev bookworm "$rig/rootfs" >/dev/null
  sysroot=$(rustc --print sysroot)
  cp -a "$sysroot/bin" "$sysroot/lib" "$rig/rootfs/usr/local/"
  container=$(b from scratch)
  b add -q "$container" "$rig/rootfs" /
  b config --env PATH=/usr/local/bin:/usr/bin:/bin --env CARGO_HOME=/usr/local/cargo --env CARGO_NET_OFFLINE=true "$container"
  b commit -q --rm "$container" "$builder"
  rm -rf "$rig/rootfs"
fi

cargo fetch --locked
b build --pull-never -t forkfence -v "$rig/target:/src/target" \
  -v "${CARGO_HOME:-$HOME/.cargo}/registry:/usr/local/cargo/registry:ro" .
container=$(b from --pull-never forkfence)
trap 'b rm "$container" >/dev/null; b rmi forkfence >/dev/null' EXIT
bytes=$(du -sb "$(b mount "$container")" | cut -f1)
echo "The image holds $bytes bytes."
((bytes < 33000000))

FORKFENCE_TEST_BUILDAH=$(printf '%q ' "${storage[@]}") FORKFENCE_TEST_CONTAINER=$container \
  FORKFENCE_TEST_ENTRYPOINT=$(b inspect --type image --format '{{index .OCIv1.Config.Entrypoint 0}}' forkfence) \
  cargo test --locked --test it -- --ignored container::
