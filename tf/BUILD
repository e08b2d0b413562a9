load("@rules_shell//shell:sh_library.bzl", "sh_library")
load("//tf/private:copy_file.bzl", "copy_file")
load("//tf/private:precompiled_header.bzl", "precompiled_header")

package(default_visibility = ["//visibility:public"])

config_setting(
    name = "precompiled_header_off",
    define_values = {"precompiled_header": "false"},
)

precompiled_header(
    name = "precompiled_op_kernel",
    header = "tensorflow/core/framework/op_kernel.h",
    # Built when an op asks for it, and not by `bazel build //...`.
    tags = ["manual"],
    deps = ["@local_config_tf//:tf_header_lib"],
)

# Copies, because a script cannot know where another repository lies in its runfiles.
copy_file(
    name = "python_copy",
    src = "@local_config_tf//:python.sh",
    out = "python",
)

copy_file(
    name = "identity_copy",
    src = "@local_config_tf//:identity.json",
    out = "identity.json",
)

sh_library(
    name = "wheel_support",
    data = [
        "identity.json",
        "python",
    ],
)
