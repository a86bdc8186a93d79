#!/usr/bin/env bash
# usage: scripts/fuzz.sh [SECONDS [READER...]]
# Fuzzes each reader with libFuzzer, starting from the test cases. It needs jq and a C++ compiler.
# Inputs are kept in target/fuzz-inputs/READER, and one that crashes beside that folder.
set -euo pipefail
cd "$(dirname "$0")/.."
seconds=${1:-600}
readers=("${@:2}")
((${#readers[@]})) || readers=(frontmatter settings policy instructions launches hunks transcripts records)

# Naming the target keeps the instrumentation off build scripts.
host=$(rustc --print host-tuple)
coverage="-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-level=4 -Cllvm-args=-sanitizer-coverage-inline-8bit-counters"
coverage+=" -Cllvm-args=-sanitizer-coverage-pc-table -Cllvm-args=-sanitizer-coverage-trace-compares"
RUSTFLAGS=$coverage cargo build --locked --profile fuzz --target "$host" --features fuzzing --example fuzz

# Prints one seed a line, in base64.
# shellcheck disable=SC2016
seeds() {
  local files='(.files // .head) | to_entries[] | select(.key | test($name)) | .value | strings | @base64'
  case $1 in
    frontmatter) jq -r --arg name '\.md$' "$files" tests/cases/{loading,changes/pull-requests}.jsonl ;;
    settings) jq -r --arg name '\.json$' "$files" tests/cases/{loading,changes/pull-requests}.jsonl ;;
    policy) sed -n '/^```yaml/,/^```/{/^```/!p}' docs/policy.md | base64 -w0 && echo ;;
    instructions) jq -r '.text | @base64' tests/cases/delegation.jsonl ;;
    launches)
      jq -r '.path as $path | (["sh", "yml", "akefile", "ustfile", "json", "py", "ts", "js"] | map(. as $ending | $path | endswith($ending))
        | index(true) // 0 | tostring) + .text | @base64' tests/cases/launches.jsonl
      ;;
    hunks) printf '@@ -2,3 +2,3 @@ x\n a\n-b\n+c\n d\n' | base64 -w0 && echo ;;
    transcripts) base64 -w0 tests/data/transcript.jsonl && echo ;;
    records) jq -r '.record | fromjson? | map(select(.subtype != "init") | del(.usage, .modelUsage, .message.usage?)) | @base64' tests/cases/runs.jsonl ;;
  esac
}

for reader in "${readers[@]}"; do
  inputs=target/fuzz-inputs/$reader
  mkdir -p "$inputs"
  count=0
  while read -r seed; do
    count=$((count + 1))
    base64 -d <<<"$seed" >"$inputs/seed-$count"
  done < <(seeds "$reader")
  FORKFENCE_FUZZ=$reader "target/$host/fuzz/examples/fuzz" "$inputs" -artifact_prefix="$inputs-" \
    -max_total_time="$seconds" -max_len=4096 -timeout=10 -rss_limit_mb=512 -print_final_stats=1 -verbosity=0 -print_funcs=0
done
