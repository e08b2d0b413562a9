name: Release
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      # Ubuntu 24.04 otherwise denies Bazel its sandbox.
      - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - name: Check that the tag is the version in pyproject.toml
        run: python3 -c "import os, tomllib; assert os.environ['GITHUB_REF_NAME'] == 'v' + tomllib.load(open('pyproject.toml', 'rb'))['project']['version']"
      - run: ${make} release
        env:
          TF_NEED_CUDA: ${{ vars.TF_NEED_CUDA }}
      - uses: actions/upload-artifact@v4
        with: { name: release, path: artifacts/ }
  # A job of its own, so that no build step can use the right to publish.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with: { name: release, path: dist/ }
      - uses: pypa/gh-action-pypi-publish@release/v1
