load("@rules_python//python:defs.bzl", "py_binary")
load("//tf/private:precompiled_header.bzl", "precompiled_header")
load(":wheel.bzl", "wheel_support")

package(default_visibility = ["//visibility:public"])

config_setting(
    name = "precompiled_header_off",
    define_values = {"precompiled_header": "false"},
)

precompiled_header(
    name = "precompiled_op_kernel",
    header = "tensorflow/core/framework/op_kernel.h",
    # It is built when an op asks for it, and not by `bazel build //...`.
    tags = ["manual"],
    deps = ["@local_config_tf//:tf_header_lib"],
)

# --config=asan and --config=tsan start each test through this.
py_binary(
    name = "with_sanitizer",
    srcs = [
        "//tf/private:linkage.py",
        "//tf/private:sanitizers.py",
    ],
    legacy_create_init = False,
    main = "//tf/private:sanitizers.py",
)

wheel_support()
