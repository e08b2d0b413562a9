load("@local_config_pin//:defs.bzl", "check_pin")
load("@rules_cc//cc:defs.bzl", "cc_import", "cc_library")
load("@rules_python//python:defs.bzl", "py_runtime")
load("@rules_python//python:py_runtime_pair.bzl", "py_runtime_pair")
load(":config.bzl", "DEFINES", "FRAMEWORK", "INCLUDES", "LINKOPTS", "PYTHON", "RUNTIME", "SHEBANG", "USES_LIBCXX", "XLA_INCLUDES")

package(default_visibility = ["//visibility:public"])

# Every build reads this file, for its toolchains.
check_pin()

exports_files([
    "bin/python",
    "identity.json",
    "portable.json",
    "python.sh",
])

# Over half of TensorFlow's headers belong to libraries that no include path leads to. Bazel
# would look at each of those files in every build, and link it into every sandbox.
UNREACHABLE = "boringssl cuda_* cudnn_* envoy_api grpc icu jpegxl llvm-project onednn* python_3* raft triton XNNPACK"

# buildifier: disable=external-path
HEADER_FOLDERS = glob(
    [
        "include/*",
        "include/external/*",
    ],
    allow_empty = True,
    exclude = ["include/external"] + ["include/external/*" + name for name in UNREACHABLE.split(" ")],
    exclude_directories = 0,
)

cc_library(
    name = "tf_header_lib",
    defines = DEFINES,
    # Bazel 9 would pass -I, and show TensorFlow's own warnings.
    features = ["system_include_paths"],
    includes = INCLUDES,
    textual_hdrs = glob(
        ["guard/**"] + [folder + "/**" for folder in HEADER_FOLDERS],
        allow_empty = True,
        exclude = ["include/third_party/gpus/cuda/%s/**" % name for name in ("cub", "libcudacxx", "thrust")],
    ),
    deps = ["@tensorflow_custom_ops//gpu:stream"],
)

cc_import(
    name = "framework_import",
    shared_library = FRAMEWORK,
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

cc_import(
    name = "runtime_import",
    shared_library = RUNTIME,
    visibility = ["//visibility:private"],
)

cc_library(
    name = "libtensorflow_cc",
    # One library may be both.
    deps = ([":runtime_import"] if RUNTIME != FRAMEWORK else []) + [":libtensorflow_framework"],
)

config_setting(
    name = "cross_build",
    define_values = {"cross_build": "true"},
)

cc_library(
    name = "xla",
    features = ["system_include_paths"],
    includes = XLA_INCLUDES,
    deps = select({
        ":cross_build": [":tf_header_lib"],
        "//conditions:default": [":libtensorflow_cc"],
    }),
)

filegroup(
    name = "runtime",
    srcs = [RUNTIME],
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

# Bazel installs this compiler only when it chooses it.
[
    toolchain(
        name = "libcxx_toolchain",
        toolchain = compiler,
        toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
    )
    for compiler in (["@local_config_libcxx//:gcc"] if USES_LIBCXX else [])
]
