load("//tf:defs.bzl", "custom_op")

custom_op(
    name = "segmentation_ops",
    srcs = [
        "cc/conv2d_transpose_bias.cc",
        "cc/max_pool_with_argmax.cc",
        "cc/max_unpool.cc",
    ],
    hdrs = [
        "cc/pooling.h",
        "cc/tile.h",
        "cc/window.h",
    ],
    abi = "portable",
    cuda_srcs = ["cc/pooling.cu.cc"],
    jax = True,
    lite = True,
    torch = True,
)
