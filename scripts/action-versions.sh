#!/usr/bin/env bash
# usage: scripts/action-versions.sh CLONE
# Rewrites the table of which Claude Code each release of anthropics/claude-code-action installs.
set -euo pipefail
table=$(cd "$(dirname "$0")/.." && pwd)/src/launch/ci/action-versions.tsv
cd "$1"
install='(claudeCodeVersion = "|CLAUDE_CODE_VERSION="|claude-code@|bash -s (-- )?)[0-9]+\.[0-9]+\.[0-9]+'
# `v1` moves with each release, so it is left to the newest behaviour.
for tag in $(git tag | grep -E '^(beta|v0|v[0-9]+\.[0-9.]+)$' | sort -V); do
  version=$(git grep -hoE "$install" "$tag" -- action.yml base-action/action.yml src/entrypoints | grep -oE '[0-9.]+$' | sort -V | tail -n 1) || continue
  printf '%s\t%.12s\t%.12s\t%s\n' "$tag" "$(git rev-parse "$tag^{commit}")" "$(git rev-parse "$tag")" "$version"
done >"$table"
