load("@rules_shell//shell:sh_binary.bzl", "sh_binary")

sh_binary(
    name = "build_pip_pkg",
    srcs = ["build_pip_pkg.sh"],
    # The wheel ships the op packages listed here, whether Bazel or make builds it.
    data = [
        "//tensorflow_time_two:time_two_py",
        "//tensorflow_zero_out:zero_out_py",
    ],
    deps = ["//tf:wheel_support"],
)
