# Run by hand from the commit to release. The version is the one in Cargo.toml.
name: release
on: workflow_dispatch
permissions: {}
concurrency: release
jobs:
  binaries:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, flags: -C target-feature=+crt-static }
          - { os: macos-latest, target: aarch64-apple-darwin, flags: "" }
          - { os: windows-latest, target: x86_64-pc-windows-msvc, flags: -C target-feature=+crt-static }
    runs-on: ${{ matrix.os }}
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - shell: bash
        env:
          TARGET: ${{ matrix.target }}
          RUSTFLAGS: ${{ matrix.flags }}
        run: |
          rustup toolchain install 1.95.0 --target "$TARGET"
          cargo +1.95.0 build --release --locked --target "$TARGET"
          mkdir dist
          cp LICENSE-* dist
          cp "target/$TARGET/release/forkfence.exe" dist || cp "target/$TARGET/release/forkfence" dist
          tar czf "forkfence-$TARGET.tar.gz" -C dist .
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: forkfence-*.tar.gz

  publish:
    needs: binaries
    runs-on: ubuntu-24.04
    permissions:
      contents: write # the tags and the release
      packages: write # the image
    env:
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: ${{ runner.temp }}/binaries
          merge-multiple: true
      - name: Publish the image, and tag a commit whose action.yml pulls it by digest
        run: |
          version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml | head -n 1)
          image=ghcr.io/${GITHUB_REPOSITORY,,}:$version
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker build --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" --tag "$image" .
          docker push "$image"
          pinned=$(docker inspect --format '{{index .RepoDigests 0}}' "$image")
          sed -i "s|image: Dockerfile|image: docker://$pinned|" action.yml

          git -c user.name='github-actions[bot]' -c user.email='github-actions[bot]@users.noreply.github.com' \
            commit --all --message "Release $version"
          gh auth setup-git
          git push origin "HEAD:refs/tags/v$version"
          git push --force origin "HEAD:refs/tags/v${version%%.*}"
          cd "$RUNNER_TEMP/binaries"
          sha256sum forkfence-* >SHA256SUMS
          gh release create "v$version" --repo "$GITHUB_REPOSITORY" --generate-notes ./*
