name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with:
          # The test of `upgrade` starts from an earlier commit.
          fetch-depth: 0
      - uses: ./.github/actions/prepare
      - run: .ci/run
