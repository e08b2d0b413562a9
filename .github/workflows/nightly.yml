name: Long tests

on:
  schedule:
    - cron: "41 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    strategy:
      fail-fast: false
      matrix:
        group:
          - aarch64
          - agreement
          - checker
          - container
          - dependencies
          - devices
          - frameworks
          - gpu
          - hosts
          - install
          - loop
          - next
          - platforms
          - porting
          - projects
          - release
          - release-all
          - state
          - torch
          - versions
          - windows
    steps:
      - uses: actions/checkout@v5
        with:
          # The test of `upgrade` starts from an earlier commit.
          fetch-depth: 0
      - uses: ./.github/actions/prepare
      - if: matrix.group == 'platforms' || matrix.group == 'windows'
        run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends wine wine64
      - name: Run the group, and as root if it needs a chroot
        env:
          GROUP: ${{ matrix.group }}
        run: |
          if [[ "$GROUP" == container || "$GROUP" == hosts ]]; then
            sudo --preserve-env env "PATH=$PATH" make test-full
          else
            make test-full
          fi
