#!/bin/sh
# Finds TensorFlow and CUDA, and writes .tf_configure.bazelrc. See ./configure.sh --help.
exec sh "$(dirname "$0")/tf/tfop.sh" configure "$@"
