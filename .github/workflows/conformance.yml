# A failing run means that Claude Code has changed its behaviour.
name: conformance
on:
  schedule:
    - cron: "17 5 * * *"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  newest:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: rustup toolchain install 1.95.0 && rustup default 1.95.0
      - run: sudo --preserve-env env "PATH=$PATH" scripts/conformance.sh latest 1000 1
