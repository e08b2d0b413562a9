#!/bin/sh
# Turns what Bazel built into a wheel: bazel-bin/build_pip_pkg artifacts
exec sh "$(dirname "$(readlink -f "$0")")/tf/tfop.sh" wheel --runfiles "$0.runfiles" "$@"
