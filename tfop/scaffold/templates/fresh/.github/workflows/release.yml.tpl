name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-24.04
    outputs:
      runners: ${{ steps.runners.outputs.list }}
    steps:
      - uses: actions/checkout@v5
      # Ubuntu 24.04 otherwise denies Bazel its sandbox.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Check that the tag is the version in pyproject.toml
        run: python3 -c "import os, tomllib; assert os.environ['GITHUB_REF_NAME'] == 'v' + tomllib.load(open('pyproject.toml', 'rb'))['project']['version']"
      - run: ${make} release
        env:
          TF_NEED_CUDA: ${{ vars.TF_NEED_CUDA }}
      - uses: actions/upload-artifact@v7
        with: { name: release, path: artifacts/ }
      - uses: actions/upload-artifact@v7
        with: { name: kit, path: .tfop/release/kit/, include-hidden-files: true }
      - id: runners
        run: echo "list=$(cat .tfop/release/kit/runners.json)" >> "$GITHUB_OUTPUT"
  # This tests each wheel on a real machine of its system.
  test:
    needs: build
    strategy:
      matrix:
        include: ${{ fromJSON(needs.build.outputs.runners) }}
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with: { python-version: "3.12" }
      - uses: actions/download-artifact@v8
        with: { path: .tfop/ }
      - run: python -m pip install .tfop/release/${{ matrix.wheel }} tensorflow -r .tfop/kit/requirements.txt
      - run: python .tfop/kit/installed.py .
  # This is a job of its own, so that no build step can use the right to publish.
  publish:
    needs: test
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with: { name: release, path: dist/ }
      - uses: pypa/gh-action-pypi-publish@release/v1
