load("@rules_cc//cc:defs.bzl", "cc_library")
load(":config.bzl", "HAS_NVCC", "INCLUDES", "IS_CONFIGURED", "SIMULATED_HEADERS")

package(default_visibility = ["//visibility:public"])

config_setting(
    name = "using_cuda",
    define_values = {"using_cuda": "true"},
)

config_setting(
    name = "simulated",
    define_values = {
        "simulated_gpu": "true",
        "using_cuda": "true",
    },
)

[
    alias(
        name = name,
        actual = select({
            ":simulated": SIMULATED_HEADERS,
            "//conditions:default": "real_" + name,
        }),
    )
    for name in ("cuda_headers", "cudart")
]

# The next names are for BUILD files that were written for tensorflow/custom-op and addons.
alias(
    name = "using_nvcc",
    actual = ":using_cuda",
)

config_setting(
    name = "using_clang",
    define_values = {"using_cuda_clang": "true"},
)

config_setting(
    name = "darwin",
    constraint_values = ["@platforms//os:macos"],
)

config_setting(
    name = "freebsd",
    constraint_values = ["@platforms//os:freebsd"],
)

[
    cc_library(
        name = name,
        deps = [dep],
    )
    for name, dep in {
        "cub": ":cuda_headers",
        "cuda": ":cudart",
        "cudart_static": ":cudart",
    }.items()
]

filegroup(
    name = "nvcc",
    srcs = ["bin/nvcc"] if HAS_NVCC else [],
)

cc_library(
    name = "real_cuda_headers",
    features = ["system_include_paths"],
    includes = INCLUDES,
    textual_hdrs = glob(
        ["include/**"],
        allow_empty = True,
    ),
    deps = ["//:headers_as_tensorflow_names_them"],
)

# The runtime is static, so that a library loads on a machine with no CUDA. It is linked whole, so
# that calls never bind to the CUDA stubs that TensorFlow exports, whatever the order of deps.
cc_library(
    name = "real_cudart",
    srcs = ["lib/libcudart_static.a"] if IS_CONFIGURED else [],
    linkopts = [
        "-ldl",
        "-lpthread",
        "-lrt",
    ] if IS_CONFIGURED else [],
    linkstatic = True,
    deps = [":real_cuda_headers"],
    alwayslink = True,
)
