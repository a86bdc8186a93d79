#!/usr/bin/env bash
# usage: scripts/release.sh BINARIES
# Releases whichever binaries were built, with an image if it can. It tags a commit that names the
# image by digest and the binaries by checksum. The release workflow runs it.
set -euo pipefail
binaries=$(realpath "$1")
cd "$(dirname "$0")/.."
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml | head -n 1)
refuse() { echo "$1" >&2 && exit 1; }

gh auth setup-git
released=$(git ls-remote origin "refs/tags/v$version")
[[ -z $released ]] || refuse "v$version is released already; raise the version in Cargo.toml."
compgen -G "$binaries/forkfence-*.tar.gz" >/dev/null || refuse "No platform's binary was built."
# GitHub may refuse the tags, so that is tried before anything is published.
git push --quiet --force origin HEAD:refs/tags/release-trial ||
  refuse "GitHub refuses a tag here, so nothing was published. Release from the default branch's tip, and let Actions create tags."
git push --quiet origin :refs/tags/release-trial

# The registry may be any: IMAGE names it, and REGISTRY_USER and REGISTRY_PASSWORD sign in to it.
if [[ $GITHUB_SERVER_URL == https://github.com ]]; then registry=ghcr.io; else registry=containers.${GITHUB_SERVER_URL#*://}; fi
image=${IMAGE:-$registry/${GITHUB_REPOSITORY,,}}
context=$(mktemp -d)
trap 'rm -rf "$context"' EXIT
platforms=()
for pair in x86_64:amd64 aarch64:arm64; do
  archive=$binaries/forkfence-${pair%:*}-unknown-linux-gnu.tar.gz
  if [[ -f $archive ]]; then
    mkdir "$context/${pair#*:}"
    tar xzf "$archive" -C "$context/${pair#*:}"
    platforms+=("linux/${pair#*:}")
  fi
done
cp /etc/ssl/certs/ca-certificates.crt "$context"
if [[ -d $context/amd64 ]] &&
  docker login "${image%%/*}" --username "${REGISTRY_USER:-$GITHUB_ACTOR}" --password-stdin <<<"${REGISTRY_PASSWORD:-$GH_TOKEN}" &&
  docker buildx create --use &&
  docker buildx build --push --file scripts/release.Dockerfile --platform "$(IFS=,; echo "${platforms[*]}")" \
    --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
    --metadata-file "$context/metadata.json" --tag "$image:$version" "$context"; then
  digest=$(grep '"containerimage.digest"' "$context/metadata.json" | grep -oE 'sha256:[0-9a-f]{64}')
  sed -i "s|image: Dockerfile|image: docker://$image@$digest|" action.yml
else
  echo "::warning::No image was published, so this release's container action builds its own on each run."
fi

(cd "$binaries" && sha256sum forkfence-* >SHA256SUMS)
sed "s|  |  $GITHUB_SERVER_URL/$GITHUB_REPOSITORY/releases/download/v$version/|" "$binaries/SHA256SUMS" >native/assets.txt
git add action.yml native/assets.txt
git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
  commit --quiet --message "Release $version"
git push --atomic origin "HEAD:refs/tags/v$version" "+HEAD:refs/tags/v${version%%.*}"
cd "$binaries"
gh release create "v$version" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./*
