name: Prepare
description: Installs Python, and makes room for several TensorFlows

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version: "3.12"
    - run: sudo rm -rf /usr/local/lib/android /usr/local/.ghcup /usr/share/dotnet
      shell: bash
    # Ubuntu 24.04 otherwise denies Bazel its sandbox.
    - run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      shell: bash
