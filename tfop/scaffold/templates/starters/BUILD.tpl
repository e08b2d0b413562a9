load("@rules_shell//shell:sh_binary.bzl", "sh_binary")

sh_binary(
    name = "build_pip_pkg",
    srcs = ["build_pip_pkg.sh"],
    # The wheel ships the op packages listed here, whether Bazel or make builds it.
    data = [],
    deps = ["//tf:wheel_support"],
)
