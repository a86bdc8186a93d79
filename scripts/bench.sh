#!/usr/bin/env bash
# usage: scripts/bench.sh [classifier|audit|scripts|repositories|fix|check|growth|hook|on-edit|delegations|verify|bot]...
# Installs the two peers into a scratch folder, and runs the benchmarks beside them.
set -euo pipefail
cd "$(dirname "$0")/.."
peers=${FORKFENCE_RIG:-/var/tmp/forkfence-rig}/peers
python3 -m venv "$peers/python"
"$peers/python/bin/pip" install -q agnix==0.59.3
npm install --silent --prefix "$peers/node" @carlrannaberg/cclint@0.2.10
PATH=$peers/python/bin:$peers/node/node_modules/.bin:$PATH cargo bench --locked --features internals --bench speed -- "$@"
