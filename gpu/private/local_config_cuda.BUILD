load("@rules_cc//cc:defs.bzl", "cc_library")

package(default_visibility = ["//visibility:public"])

# TensorFlow's headers include CUDA's by this path. Bazel searches a repository's root before
# TensorFlow's include folder, whose copy may belong to another CUDA version.
cc_library(
    name = "headers_as_tensorflow_names_them",
    textual_hdrs = glob(
        ["third_party/**"],
        allow_empty = True,
    ),
)

filegroup(
    name = "python",
    srcs = glob(
        ["bin/*"],
        allow_empty = True,
    ),
)
