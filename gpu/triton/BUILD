load("@rules_cc//cc:defs.bzl", "cc_library")
load("//gpu/private:cuda_library.bzl", "NEEDS_REAL_CUDA")

package(default_visibility = ["//visibility:public"])

exports_files(["compile.py"])

filegroup(
    name = "modules",
    srcs = glob(["*.py"]),
)

cc_library(
    name = "launcher",
    srcs = ["launcher.cc"],
    hdrs = ["launcher.h"],
    linkopts = ["-lpthread"],
    linkstatic = True,
    target_compatible_with = NEEDS_REAL_CUDA,
    deps = [
        "//portable:cuda_driver",
        "@local_config_cuda//cuda:cuda_headers",
    ],
)
