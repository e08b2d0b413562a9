"""Rules that build a Graph Engine op from a Triton kernel."""

load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@tensorflow_custom_ops//gpu/triton:actions.bzl", "compile_kernel", "describe_kernel", "python_if")

NEEDS_ASCEND = select({
    Label(":using_ascend"): [],
    "//conditions:default": [Label(":needs_config_ascend")],
})
ASCEND_PYTHON = python_if(Label(":using_ascend"))

def ascend_kernel(name, src, kernel, signature, constants = {}):
    """Compiles a kernel for the chip in `--define=ascend_soc`.

    `NAME_lowered` needs no CANN. It gives `NAME.mlir`, the compiler's last form of the kernel,
    and `NAME.h`, which packs the arguments that it shows. `NAME` gives `NAME.npubin`, and
    `NAME.cc`, which embeds that.

    Args:
      name: The name of the target, and of a C++ struct.
      src: As for triton_kernel.
      kernel: As for triton_kernel.
      signature: As for triton_kernel, but `:16` has no effect.
      constants: As for triton_kernel.
    """
    common = dict(
        src = src,
        description = describe_kernel(name = name, kernel = kernel, signature = signature, constants = constants),
        python = ASCEND_PYTHON,
        script = Label(":compile.py"),
        target_compatible_with = NEEDS_ASCEND,
    )
    imports = [Label(":arguments.py"), Label(":cann.py")]
    compile_kernel(
        name = name + "_lowered",
        arguments = ["lower", "$(ascend_soc)"],
        imports = imports,
        outs = [name + ".h", name + ".mlir"],
        **common
    )
    compile_kernel(
        name = name,
        arguments = ["assemble", "$(ascend_soc)"],
        imports = imports + [Label(":cann_state")],
        outs = [name + ".cc", name + ".npubin"],
        **common
    )

def _cann_state_impl(ctx):
    out = ctx.actions.declare_file(ctx.label.name + ".py")
    ctx.actions.run_shell(
        command = 'sed -n "s/^STABLE_CANN/#/p" "$1" >"$2"',
        arguments = [ctx.info_file.path, out.path],
        inputs = [ctx.info_file],
        outputs = [out],
    )
    return [DefaultInfo(files = depset([out]))]

cann_state = rule(
    implementation = _cann_state_impl,
    doc = "Writes a Python comment that changes when a file of the toolkit does. See cann_state.sh.",
)

def _cann_library_impl(ctx):
    toolchain = find_cc_toolchain(ctx)
    compiler = cc_common.get_tool_for_action(
        feature_configuration = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain),
        action_name = ACTION_NAMES.cpp_compile,
    )
    flags = ["-I.", "-I" + ctx.bin_dir.path, "-o", ctx.outputs.out.path]
    sources = [file.path for file in ctx.files.srcs if file.extension == "cc"]
    ctx.actions.run(
        executable = ctx.file.python,
        arguments = ["-I", ctx.file._script.path, compiler] + flags + sources,
        inputs = depset(ctx.files.srcs + [ctx.file._script, ctx.file._state], transitive = [toolchain.all_files]),
        outputs = [ctx.outputs.out],
        use_default_shell_env = True,
        # Bazel does not see CANN's files, so it cannot tell whose result this is.
        execution_requirements = {"no-cache": "1"},
        mnemonic = "CannLink",
        progress_message = "Building %{output} against CANN",
    )

cann_library = rule(
    implementation = _cann_library_impl,
    attrs = {
        "out": attr.output(mandatory = True),
        "srcs": attr.label_list(allow_files = [".cc", ".h"]),
        "python": attr.label(allow_single_file = True, default = "@local_config_triton//:python.sh"),
        "_script": attr.label(allow_single_file = True, default = ":cann.py"),
        "_state": attr.label(allow_single_file = True, default = ":cann_state"),
    },
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(),
    doc = "Compiles and links a shared library against the toolkit in ASCEND_HOME_PATH.",
)

def _supported_ops_impl(ctx):
    ops = {op: {"isGray": False, "isHeavy": False} for op in ctx.attr.ops}
    ctx.actions.write(ctx.outputs.out, json.encode_indent(ops) + "\n")

supported_ops = rule(
    implementation = _supported_ops_impl,
    attrs = {"ops": attr.string_list(), "out": attr.output(mandatory = True)},
    doc = "Writes the list of ops that TensorFlow's adapter hands to the NPU.",
)
