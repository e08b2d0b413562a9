workspace(name = "tensorflow_custom_ops")

load("//tf:workspace.bzl", "custom_op_workspace")

custom_op_workspace()
