#!/usr/bin/env bash
# usage: scripts/release.sh BINARIES
# Publishes the image, tags a commit whose action.yml pulls it by digest, and makes the release.
# The release workflow runs it.
set -euo pipefail
binaries=$(realpath "$1")
cd "$(dirname "$0")/.."
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml | head -n 1)
gh auth setup-git
released=$(git ls-remote origin "refs/tags/v$version")
if [[ -n $released ]]; then
  echo "v$version is released already; raise the version in Cargo.toml." >&2
  exit 1
fi

image=ghcr.io/${GITHUB_REPOSITORY,,}:$version
docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
docker build --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag "$image" .
docker push "$image"
pinned=$(docker inspect --format '{{index .RepoDigests 0}}' "$image")
sed -i "s|image: Dockerfile|image: docker://$pinned|" action.yml
grep -E 'image: docker://.+@sha256:[0-9a-f]{64}$' action.yml

git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
  commit --quiet --message "Release $version" action.yml
git push --atomic origin "HEAD:refs/tags/v$version" "+HEAD:refs/tags/v${version%%.*}"
cd "$binaries"
sha256sum forkfence-* >SHA256SUMS
gh release create "v$version" --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes ./*
