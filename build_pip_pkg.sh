#!/usr/bin/env bash
# Turns the packages in this target's runfiles into a wheel: bazel-bin/build_pip_pkg artifacts
set -euo pipefail
runfiles="$0.runfiles/_main"
[[ -d "$runfiles" ]] || runfiles="$0.runfiles/tensorflow_custom_ops"
if [[ ! -d "$runfiles" ]]; then
  echo "error: run the built script: bazel build :build_pip_pkg && bazel-bin/build_pip_pkg artifacts" >&2
  exit 1
fi
checkout="$(dirname "$(readlink -f "$0")")"
PYTHON="$runfiles/tf/python" exec bash "$checkout/tfop/run.sh" wheel --runfiles "$runfiles" "$@"
