"""The one wheel builder, for Bazel and make alike. It packs files that are already built."""
