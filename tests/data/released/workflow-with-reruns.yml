name: forkfence
on:
  pull_request:
    types: [opened, synchronize, reopened, edited]
  pull_request_review:
    types: [submitted, dismissed]
  merge_group:
  push:
    branches: [main]
permissions:
  actions: write # to turn an earlier red run green after an approval
  contents: read
  pull-requests: write
concurrency:
  group: forkfence-${{ github.event.pull_request.number || github.sha }}
jobs:
  forkfence:
    runs-on: ubuntu-latest
    steps:
      - uses: forkfence/forkfence@v0
