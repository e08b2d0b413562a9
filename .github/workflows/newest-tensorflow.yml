name: Newest TensorFlow and packages

on:
  schedule:
    - cron: "17 5 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
      - run: make setup
      # Release candidates count too, as they give time to prepare.
      - run: .venv/bin/pip install --upgrade --pre tensorflow
      - run: make --assume-old=setup demo
      - run: .venv/bin/bazel test //...

  # This takes the newest of every package, in place of the versions that are known to work.
  packages:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.13"]
    steps:
      - uses: actions/checkout@v5
        with:
          # The test of `upgrade` starts from an earlier commit.
          fetch-depth: 0
      - uses: ./.github/actions/prepare
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: make known-good
      - name: Show what is new
        run: git diff
      - run: rm -rf .venv
      - run: make test

  # This takes even the releases that are known to break TensorFlow. If it passes, their limits can go.
  without-limits:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    continue-on-error: true
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
      - run: make setup
      - run: .venv/bin/pip install --upgrade --upgrade-strategy=eager tensorflow
      - run: make --assume-old=setup demo

  nightly:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
      - run: make test-nightly
