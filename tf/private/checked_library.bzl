"""The last step of an op's build, which checks the library and writes its build record."""

STUB = Label("//portable:stub/libtensorflow_framework.so.2")
TSAN_EDGES = Label(":tsan_edges")

def stub_linkopt(stub):
    """A stub is linked by its path, and no op refers to it by name."""
    return "-Wl,--push-state,--no-as-needed,$(location %s),--pop-state" % stub

_SCRIPT_ATTRS = {
    "_python": attr.label(allow_single_file = True, default = "@local_config_tf//:bin/python"),
    "_scripts": attr.label(default = ":check_scripts"),
    "_libraries": attr.label(default = "@local_config_tf//:runtime_libraries"),
}

def _run_script(ctx, arguments, inputs = [], **more):
    ctx.actions.run(
        executable = ctx.file._python,
        arguments = ["-ISB", ctx.file._script.path] + arguments,
        inputs = depset(ctx.files._scripts + ctx.files._libraries + inputs),
        use_default_shell_env = True,
        **more
    )

def _built_in_ops_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name + ".txt")
    _run_script(
        ctx,
        arguments = [ctx.file._runtime.path, output.path],
        outputs = [output],
        mnemonic = "OpListBuiltIn",
        progress_message = "Listing TensorFlow's own ops, once",
    )
    return [DefaultInfo(files = depset([output]))]

built_in_ops = rule(
    implementation = _built_in_ops_impl,
    attrs = _SCRIPT_ATTRS | {
        "_runtime": attr.label(allow_single_file = True, default = "@local_config_tf//:runtime"),
        "_script": attr.label(allow_single_file = True, default = ":record.py"),
    },
)

def _checked_library_impl(ctx):
    output = ctx.actions.declare_file(ctx.label.name)
    inputs = [ctx.file.linked, ctx.file._stub, ctx.file.tensorflow, ctx.file.needs]
    outputs = [output, ctx.outputs.record] + ctx.outputs.functions

    # The check loads the library, and so the shared libraries that it links.
    runfiles = ctx.attr.linked[DefaultInfo].default_runfiles.files.to_list()
    dependencies = [file for file in runfiles if file != ctx.file.linked]
    _run_script(
        ctx,
        arguments = [ctx.attr.abi] + [file.path for file in inputs + outputs] + [ctx.attr.package],
        inputs = inputs + dependencies,
        outputs = outputs,
        mnemonic = "OpBuildRecord",
        progress_message = "Listing the ops of " + output.short_path,
    )
    return [DefaultInfo(files = depset([output]), runfiles = ctx.runfiles([output] + dependencies))]

_checked_library = rule(
    implementation = _checked_library_impl,
    attrs = _SCRIPT_ATTRS | {
        "abi": attr.string(),
        "functions": attr.output_list(),
        "linked": attr.label(allow_single_file = True, mandatory = True),
        "needs": attr.label(allow_single_file = True, mandatory = True),
        "package": attr.string(),
        "record": attr.output(mandatory = True),
        "tensorflow": attr.label(allow_single_file = True, mandatory = True),
        "_script": attr.label(allow_single_file = True, default = ":check_library.py"),
        "_stub": attr.label(allow_single_file = True, default = STUB),
    },
)

# buildifier: disable=unnamed-macro
def checked_library(op):
    """Defines the op's library, its record and its functions. check_library.py says what the inputs are."""
    is_native = op.abi == "native"
    _checked_library(
        name = op.paths.library,
        abi = op.abi,
        functions = [] if is_native else [op.paths.functions, op.paths.functions + "i"],
        linked = op.unchecked,
        tensorflow = Label("@local_config_tf//:runtime" if is_native else ":built_in_ops"),
        needs = Label("@local_config_tf//:identity.json" if is_native else "@local_config_tf//:portable.json"),
        package = op.import_name,
        record = op.paths.record,
        visibility = op.visibility,
    )
