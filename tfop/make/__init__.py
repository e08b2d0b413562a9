"""The route without Bazel. It reads the BUILD files, and builds from the same probes."""
