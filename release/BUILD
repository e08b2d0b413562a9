exports_files(["manylinux.bzl"])
