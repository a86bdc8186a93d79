#!/usr/bin/env bash
# usage: scripts/fetch-corpus.sh FOLDER [BASE_URL [LIST]...]
# Fetches each file of the lists in training/labels/ to FOLDER/OWNER/NAME/COMMIT/PATH, from
# BASE_URL/OWNER/NAME. A second run fetches only what is missing. Nothing that it fetches is run.
set -euo pipefail
folder=${1:?usage: scripts/fetch-corpus.sh FOLDER [BASE_URL [LIST]...]}
base=${2:-https://github.com}
lists=("${@:3}")
[ ${#lists[@]} -gt 0 ] || lists=("$(dirname "$0")"/../training/labels/*.tsv)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# A repository that is gone must not stop at a prompt for a password.
export GIT_TERMINAL_PROMPT=0

# The first three columns are the repository, the commit and the path.
awk -F '\t' -v OFS='\t' 'FNR > 1 { print $1, $2, $3 }' "${lists[@]}" | LC_ALL=C sort -u >"$scratch/files"

clone() { git -C "$scratch/clone" --literal-pathspecs "$@"; }

# Takes the commit without its files, and then the wanted files in one request.
fetch() {
  local repository=$1 commit=$2 path blob blobs=()
  shift 2
  rm -rf "$scratch/clone"
  git init -q --bare "$scratch/clone" &&
    clone remote add origin "$base/$repository" &&
    clone fetch -q --depth 1 --filter=blob:none origin "$commit" || return
  for path; do
    blob=$(clone rev-parse -q --verify "$commit:$path") || { echo "no such file: $path" >&2 && return 1; }
    blobs+=("$blob")
  done
  clone -c fetch.negotiationAlgorithm=noop fetch -q --no-tags --no-write-fetch-head --filter=blob:none origin "${blobs[@]}" || return
  for path; do
    clone cat-file blob "$commit:$path" >"$scratch/file" &&
      mkdir -p "$(dirname "$folder/$repository/$commit/$path")" &&
      mv "$scratch/file" "$folder/$repository/$commit/$path" || return
  done
}

failed=0
while IFS=$'\t' read -r repository commit <&3; do
  missing=()
  while IFS=$'\t' read -r _ _ path; do
    [ -f "$folder/$repository/$commit/$path" ] || missing+=("$path")
  done < <(grep -F "$repository"$'\t'"$commit"$'\t' "$scratch/files")
  if [ ${#missing[@]} -gt 0 ] && ! fetch "$repository" "$commit" "${missing[@]}"; then
    echo "cannot fetch $repository at $commit" >&2
    failed=1
  fi
done 3< <(cut -f 1,2 "$scratch/files" | uniq)
exit $failed
