"""The three custom ops of MediaPipe's segmentation models, as portable ops."""

from .python.ops.segmentation_ops_ops import conv2d_transpose_bias, max_pool_with_argmax, max_unpool

__all__ = ["conv2d_transpose_bias", "max_pool_with_argmax", "max_unpool"]
