#!/usr/bin/env bash
# The hook for pre-commit, whose own Rust support would build without the lock file.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
# pre-commit keeps a clone for each revision, so this is done once.
dir=$here/../target/hook
[[ -d $dir ]] || bash "$here/binary.sh" download "$dir"
[[ -d $dir ]] || bash "$here/binary.sh" build "$dir"
exec "$dir/forkfence" check --base HEAD "$@"
