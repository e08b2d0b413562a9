"""The record that the loader checks before it opens a library."""

def _build_record_impl(ctx):
    library = ctx.attr.library[DefaultInfo]
    needs = ctx.file._identity if ctx.attr.abi == "native" else ctx.file._portable
    ctx.actions.run(
        executable = ctx.file._python,
        arguments = [
            "-I",
            ctx.file._script.path,
            ctx.file.library.path,
            needs.path,
            ctx.file._runtime.path,
            ctx.outputs.out.path,
            ctx.attr.abi,
            ctx.attr.package,
        ],
        inputs = depset(
            [ctx.file._script, ctx.file.library, needs] + ctx.files._libraries,
            # The library's own shared dependencies.
            transitive = [library.default_runfiles.files],
        ),
        outputs = [ctx.outputs.out],
        use_default_shell_env = True,
        mnemonic = "OpBuildRecord",
        progress_message = "Listing the ops of " + ctx.file.library.short_path,
    )

build_record = rule(
    implementation = _build_record_impl,
    attrs = {
        "abi": attr.string(default = "native"),
        "library": attr.label(allow_single_file = True, mandatory = True),
        "out": attr.output(mandatory = True),
        "package": attr.string(),
        "_portable": attr.label(allow_single_file = True, default = "@local_config_tf//:portable.json"),
        "_identity": attr.label(allow_single_file = True, default = "@local_config_tf//:identity.json"),
        "_python": attr.label(allow_single_file = True, default = "@local_config_tf//:bin/python"),
        "_libraries": attr.label(default = "@local_config_tf//:runtime_libraries"),
        "_runtime": attr.label(allow_single_file = True, default = "@local_config_tf//:runtime"),
        "_script": attr.label(allow_single_file = True, default = ":record.py"),
    },
)
