# This is a package of its own, so that the wheel leaves out the files that import Triton.

load("@tensorflow_custom_ops//gpu:triton.bzl", "triton_kernel", "triton_test")

package(default_visibility = ["//examples/triton_add:__subpackages__"])

exports_files(["add.py"])

[
    triton_kernel(
        name = "add_" + dtype,
        src = "add.py",
        constants = {"BLOCK": block},
        kernel = "add",
        signature = {
            "x": "*k%s:16" % dtype,
            "y": "*k%s:16" % dtype,
            "z": "*%s:16" % dtype,
            "size": "i64",
        },
    )
    # Each of a program's 128 threads takes 32 bytes of each tensor.
    for dtype, block in [
        ("fp16", 2048),
        ("fp32", 1024),
        ("fp64", 512),
    ]
]

triton_test(
    name = "add_test",
    size = "small",
    src = "add_test.py",
    imports = ["add.py"],
    # Without this tag, `bazel test //...` would install Triton.
    tags = ["manual"],
)
