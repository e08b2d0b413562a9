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
          # Some tests start from the first release.
          fetch-depth: 0
      - uses: ./.github/actions/prepare
      - run: .ci/run
