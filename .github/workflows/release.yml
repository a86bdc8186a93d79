# Run by hand from the commit to release. The version is the one in Cargo.toml.
name: release
on: workflow_dispatch
permissions: {}
concurrency: release
jobs:
  binaries:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64-unknown-linux-gnu, flags: -C target-feature=+crt-static }
          - { os: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu, flags: -C target-feature=+crt-static }
          - { os: macos-latest, target: aarch64-apple-darwin, flags: "" }
          - { os: macos-latest, target: x86_64-apple-darwin, flags: "" }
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
          # `init` names this repository's Action, and comments link to its manual.
          FORKFENCE_RELEASED_FROM: ${{ github.server_url }}/${{ github.repository }}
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
    # A platform that fails to build is left out.
    if: ${{ !cancelled() }}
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
      - name: Publish the image and the binaries, and tag a commit that names them
        env:
          IMAGE: ${{ vars.FORKFENCE_IMAGE }}
          REGISTRY_USER: ${{ vars.FORKFENCE_REGISTRY_USER }}
          REGISTRY_PASSWORD: ${{ secrets.FORKFENCE_REGISTRY_PASSWORD }} # zizmor: ignore[secrets-outside-env]
        run: scripts/release.sh "$RUNNER_TEMP/binaries"
