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
          - porting
          - projects
          - release
          - release-all
          - versions
    steps:
      - uses: actions/checkout@v5
        with:
          # Some tests start from the first release.
          fetch-depth: 0
      - uses: ./.github/actions/prepare
      - name: Run the group, and as root if it builds a container
        env:
          GROUP: ${{ matrix.group }}
        run: |
          if [[ "$GROUP" == container ]]; then
            sudo --preserve-env env "PATH=$PATH" make test-full
          else
            make test-full
          fi
