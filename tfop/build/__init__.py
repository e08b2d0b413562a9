"""Builds ops without Bazel, from the BUILD files and from the same probes."""
