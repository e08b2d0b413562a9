"""The repositories that custom_op needs, for a MODULE.bazel file."""

load(":workspace.bzl", "local_repositories")

def _local_config_impl(module_ctx):
    local_repositories()
    return module_ctx.extension_metadata(reproducible = True)

local_config = module_extension(implementation = _local_config_impl)
