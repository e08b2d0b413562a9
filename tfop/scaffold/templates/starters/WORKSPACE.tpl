local_repository(
    name = "tensorflow_custom_ops",
    path = ".tfop/sdk",
)

load("@tensorflow_custom_ops//tf:workspace.bzl", "custom_op_workspace")

custom_op_workspace()
