load("@rules_cc//cc:defs.bzl", "cc_import", "cc_library")
load("@rules_python//python:defs.bzl", "py_runtime")
load("@rules_python//python:py_runtime_pair.bzl", "py_runtime_pair")
load(":config.bzl", "DEFINES", "INCLUDES", "LINKOPTS", "PYTHON", "SHEBANG")

package(default_visibility = ["//visibility:public"])

exports_files([
    "bin/python",
    "identity.json",
    "python.sh",
])

cc_library(
    name = "tf_header_lib",
    defines = DEFINES,
    includes = INCLUDES,
    textual_hdrs = glob([
        "guard/**",
        "include/**",
    ]),
)

cc_import(
    name = "framework_import",
    shared_library = "lib/libtensorflow_framework.so.2",
    visibility = ["//visibility:private"],
)

cc_library(
    name = "libtensorflow_framework",
    linkopts = LINKOPTS,
    deps = [
        ":framework_import",
        ":tf_header_lib",
    ],
)

filegroup(
    name = "runtime_libraries",
    srcs = glob(["lib/*"]),
)

py_runtime(
    name = "python_runtime",
    interpreter_path = PYTHON,
    python_version = "PY3",
    stub_shebang = SHEBANG,
)

py_runtime_pair(
    name = "python_runtimes",
    py3_runtime = ":python_runtime",
)

toolchain(
    name = "python_toolchain",
    toolchain = ":python_runtimes",
    toolchain_type = "@bazel_tools//tools/python:toolchain_type",
)
