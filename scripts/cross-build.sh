#!/usr/bin/env bash
# Compiles and links for Windows and for arm64 Linux, C code included, and runs the arm64 binary
# under emulation. Run it as root on Debian or Ubuntu, with micromamba installed.
set -euo pipefail
cd "$(dirname "$0")/.."
rig=${FORKFENCE_RIG:-/var/tmp/forkfence-rig}/cross
apt-get install -y -qq --no-install-recommends \
  gcc-aarch64-linux-gnu libc6-dev-arm64-cross gcc-mingw-w64-x86-64 qemu-user >/dev/null
# The standard library is built from source, so that no ready-made one is needed for each target.
[[ -d $rig/rust ]] || micromamba create -q -y -p "$rig/rust" -c conda-forge rust=1.95.0 rust-src=1.95.0
export RUSTC=$rig/rust/bin/rustc RUSTC_BOOTSTRAP=1 CARGO_TARGET_DIR=$rig/target
export CARGO_TARGET_X86_64_UNKNOWN_LINUX_GNU_LINKER=cc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
for target in aarch64-unknown-linux-gnu x86_64-pc-windows-gnu; do
  "$rig/rust/bin/cargo" build --locked -Zbuild-std --target "$target" --config 'profile.dev.package."*".opt-level=0'
done
qemu-aarch64 -L /usr/aarch64-linux-gnu "$rig/target/aarch64-unknown-linux-gnu/debug/forkfence" \
  audit examples/stray-comma | grep 'handed to a fork' || ((PIPESTATUS[0] == 1 && PIPESTATUS[1] == 0))
ls -l "$rig/target/x86_64-pc-windows-gnu/debug/forkfence.exe"
