"""Makes @local_config_protoc: the protoc whose C++ suits the configured TensorFlow."""

load(":run_probe.bzl", "run_tool")

def _protoc_configure_impl(repository_ctx):
    repository_ctx.report_progress("Installing protoc")
    tensorflow = repository_ctx.path(Label("@local_config_tf//:identity.json"))
    repository_ctx.watch(tensorflow)
    header = tensorflow.dirname.get_child("include/google/protobuf/stubs/common.h")
    run_tool(repository_ctx, ["protoc", header], "protoc.json")
    repository_ctx.file("BUILD", 'exports_files(["protoc"])\n', executable = False)

protoc_configure = repository_rule(implementation = _protoc_configure_impl)
