"""The three custom ops of MediaPipe's segmentation models, for each framework."""

from .python.ops._segmentation_ops_ops_functions import lite_delegate
from .python.ops.segmentation_ops_ops import conv2d_transpose_bias, max_pool_with_argmax, max_unpool

__all__ = ["conv2d_transpose_bias", "lite_delegate", "max_pool_with_argmax", "max_unpool"]
