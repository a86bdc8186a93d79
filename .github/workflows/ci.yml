name: ci
on:
  pull_request:
  merge_group:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  quick:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95.0 --component clippy,rustfmt && rustup default 1.95.0
      # It runs on main too, because a pull request can read only its own caches and its base's.
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cargo/registry
            target
          key: quick-1.95.0-${{ hashFiles('Cargo.lock', 'Cargo.toml') }}
          restore-keys: quick-1.95.0-
      - run: cargo fmt --check
      - run: cargo clippy --locked --all-targets -- -D warnings
      - run: cargo test --locked
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95.0 --component clippy,rustfmt && rustup default 1.95.0
      - run: sudo --preserve-env env "PATH=$PATH" bash .ci/run
