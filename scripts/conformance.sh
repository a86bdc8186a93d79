#!/usr/bin/env bash
# Compares forkfence with a real Claude Code from npm, run with an empty environment and no network
# but loopback. Run it as root.
#
#   scripts/conformance.sh [VERSION [GENERATED_CASES [STRIDE [FIRST_SEED]]]]
#
# Every STRIDEth case of tests/cases/loading.jsonl is measured again, and four times as many of routes.jsonl.
set -euo pipefail
cd "$(dirname "$0")/.."
package=@anthropic-ai/claude-code-linux-x64
version=$(npm view "$package@${1:-2.1.358}" version)
dir=${FORKFENCE_RIG:-/var/tmp/forkfence-rig}/claude-$version
if [[ ! -x $dir/package/claude ]]; then
  mkdir -p "$dir"
  (cd "$dir" && tar xzf "$(npm pack --silent "$package@$version")" && rm ./*.tgz)
fi
echo "Claude Code $version"

tests=$(cargo test --locked --test it --no-run --message-format json | jq -r 'select(.target.name == "it").executable')
# shellcheck disable=SC2016
unshare -n sh -c 'ip link set lo up && exec "$@"' sh env -i PATH=/usr/bin:/bin \
  FORKFENCE_TEST_CLAUDE="$dir/package/claude" FORKFENCE_TEST_CASES="${2:-40}" FORKFENCE_TEST_STRIDE="${3:-30}" \
  FORKFENCE_TEST_SEED="${4:-0}" "$tests" --ignored real_claude::
