load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load("@rules_python//python:defs.bzl", "py_binary")

package(default_visibility = ["//visibility:public"])

exports_files([
    "compile.py",
    "rewriting.py",
])

# These take the place of CUDA's own.
cc_library(
    name = "headers",
    includes = ["include"],
    linkopts = ["-ldl"],
    textual_hdrs = glob(["include/**"]),
)

cc_binary(
    name = "libtfop_simulated_gpu.so",
    srcs = glob(["driver/*"]),
    copts = ["-fvisibility=hidden"],
    linkopts = [
        "-lrt",
        "-pthread",
    ],
    linkshared = True,
    deps = [":headers"],
)

# --config=simulated_gpu starts each test with this.
py_binary(
    name = "start",
    srcs = ["start.py"],
    data = [":libtfop_simulated_gpu.so"],
    legacy_create_init = False,
    tags = ["manual"],
)
