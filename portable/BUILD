load("@rules_cc//cc:defs.bzl", "cc_binary", "cc_library")
load(":flags.bzl", "PORTABLE_COPTS")
load(":linking.bzl", "by_system")

package(default_visibility = ["//visibility:public"])

exports_files([
    "exports.lds",
    "lite/exports.lds",
    "tf/symbols.txt",
    "tf/versions.h",
])

# An op's source depends on this, which knows no framework.
cc_library(
    name = "op",
    srcs = glob([
        "private/*.cc",
        "systems/*.cc",
    ]),
    hdrs = glob([
        "*.h",
        "private/*.h",
    ]),
    copts = PORTABLE_COPTS,
    linkopts = by_system([
        "-ldl",
        "-pthread",
    ]),
    linkstatic = True,
)

cc_library(
    name = "native_header_guard",
    includes = ["guard"],
    textual_hdrs = glob(["guard/**"]),
)

# Triton's launcher uses this too.
cc_library(
    name = "cuda_driver",
    hdrs = ["cuda/driver.h"],
    linkopts = by_system(["-ldl"]),
)

# This calls the GPU's driver, if the framework has loaded one. It needs no CUDA to build.
cc_library(
    name = "cuda",
    srcs = glob(["cuda/*.cc"]),
    copts = PORTABLE_COPTS,
    linkstatic = True,
    deps = [
        ":cuda_driver",
        ":op",
    ],
)

# This runs an op as a custom call, for the two adapters whose frameworks compile with XLA.
cc_library(
    name = "xla",
    srcs = glob(["xla/*.cc"]),
    hdrs = glob(["xla/*.h"]),
    copts = PORTABLE_COPTS,
    linkstatic = True,
    visibility = ["//portable:__subpackages__"],
    deps = [
        ":cuda",
        ":op",
    ],
)

# This describes the ops to Python, which alone refers to it.
cc_library(
    name = "python",
    srcs = glob(["python/*.cc"]),
    copts = PORTABLE_COPTS,
    linkstatic = True,
    visibility = ["//visibility:private"],
    deps = [":op"],
    alwayslink = True,
)

cc_library(
    name = "jax_adapter",
    srcs = glob(["jax/*.cc"]),
    copts = PORTABLE_COPTS,
    linkstatic = True,
    deps = [
        ":op",
        ":python",
        ":xla",
    ],
    alwayslink = True,
)

cc_library(
    name = "torch_adapter",
    srcs = glob([
        "torch/*.cc",
        "torch/*.h",
    ]),
    copts = PORTABLE_COPTS,
    linkstatic = True,
    deps = [
        ":cuda",
        ":op",
        ":python",
    ],
    alwayslink = True,
)

# This registers the ops that are linked with it. The process provides TensorFlow.
cc_library(
    name = "tensorflow_adapter",
    srcs = glob([
        "tf/*.cc",
        "tf/*.h",
    ]) + by_system(
        [],
        windows = ["tf/windows/imports.cc"],
    ),
    copts = PORTABLE_COPTS,
    linkstatic = True,
    deps = [
        ":cuda",
        ":op",
        ":python",
        ":xla",
    ],
    # Only Python refers to some of it.
    alwayslink = True,
)

# This gives TFLite the ops that are linked with it, as registrations and as an external delegate.
cc_library(
    name = "lite_adapter",
    srcs = glob(
        [
            "lite/*.cc",
            "lite/*.h",
        ],
        exclude = ["lite/kernels.h"],
    ),
    hdrs = ["lite/kernels.h"],
    copts = PORTABLE_COPTS,
    linkstatic = True,
    deps = [":op"],
    alwayslink = True,
)

# Ops link this in place of TensorFlow's own library.
cc_binary(
    name = "stub/libtensorflow_framework.so.2",
    srcs = [
        "stub/stub.cc",
        "tf/functions.h",
    ],
    linkopts = by_system(
        ["-Wl,-soname,libtensorflow_framework.so.2"],
        macos = [
            "-Wl,-install_name,@rpath/libtensorflow_framework.2.dylib",
            "-Wl,-compatibility_version,0.0.0",
        ],
    ),
    linkshared = True,
)

# A cross build of a native op with XLA kernels links this too.
cc_binary(
    name = "stub/libtensorflow_cc.so.2",
    linkopts = ["-Wl,-soname,libtensorflow_cc.so.2"],
    linkshared = True,
    tags = ["manual"],
)
