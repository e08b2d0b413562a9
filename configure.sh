#!/usr/bin/env bash
# Finds TensorFlow and CUDA, and writes .tf_configure.bazelrc. See ./configure.sh --help.
set -euo pipefail
exec bash "$(dirname "${BASH_SOURCE[0]}")/tfop/run.sh" configure "$@"
