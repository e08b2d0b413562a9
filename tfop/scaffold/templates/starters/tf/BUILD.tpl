load("@tensorflow_custom_ops//tf:wheel.bzl", "wheel_support")

wheel_support()
