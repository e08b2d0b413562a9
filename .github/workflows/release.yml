name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: ./.github/actions/prepare
      - name: Check that the tag is the version in pyproject.toml
        run: |
          version=$(python -c "import tomllib; print(tomllib.load(open('pyproject.toml', 'rb'))['project']['version'])")
          if [[ "$GITHUB_REF_NAME" != "v$version" ]]; then
            echo "The tag is $GITHUB_REF_NAME, but the version is $version. Tag v$version." >&2
            exit 1
          fi
      - run: make release
        env:
          TF_NEED_CUDA: ${{ vars.TF_NEED_CUDA }}
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: artifacts/
          if-no-files-found: error

  # A job of its own, so that no build step can use the right to publish.
  publish:
    needs: build
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: dist/
      - uses: pypa/gh-action-pypi-publish@release/v1
