"""nvcc as an ordinary action, beside the usual C++ toolchain."""

load("@local_config_cuda//cuda:config.bzl", "GENCODE", "HAS_NVCC", "IS_CONFIGURED", "NVCC_FITS", "OPTIONS")
load("@rules_cc//cc:action_names.bzl", "ACTION_NAMES")
load("@rules_cc//cc:defs.bzl", "cc_library")
load("@rules_cc//cc:find_cc_toolchain.bzl", "find_cc_toolchain", "use_cc_toolchain")
load("@rules_cc//cc/common:cc_common.bzl", "cc_common")
load("@rules_cc//cc/common:cc_info.bzl", "CcInfo")

_SIMULATED = Label("@local_config_cuda//cuda:simulated")

# A target gives this as its target_compatible_with if the simulated GPU cannot run it.
NEEDS_REAL_CUDA = select({
    Label("@local_config_cuda//cuda:using_cuda"): [],
    _SIMULATED: [Label(":needs_config_cuda")],
    "//conditions:default": [Label(":needs_config_cuda")],
})

def if_cuda(if_true, if_false = []):
    """Chooses by whether this build has `--config=cuda` or `--config=simulated_gpu`.

    Args:
      if_true: The value with CUDA.
      if_false: The value without.

    Returns:
      A select() of the two.
    """
    return select({
        Label("@local_config_cuda//cuda:using_cuda"): if_true,
        "//conditions:default": if_false,
    })

def if_cuda_is_configured(if_true, if_false = []):
    """Chooses by whether @local_config_cuda holds a toolkit.

    Args:
      if_true: The value with a toolkit.
      if_false: The value without.

    Returns:
      One of the two, as a plain value.
    """
    return if_true if IS_CONFIGURED else if_false

def _expand(ctx, attribute):
    """Reads flags as cc_library reads its copts."""
    flags = [ctx.expand_make_variables(attribute, flag, {}) for flag in getattr(ctx.attr, attribute)]
    return [word for flag in flags for word in ctx.tokenize(flag)]

def _nvcc_objects_impl(ctx):
    is_simulated = ctx.attr.is_simulated
    if not IS_CONFIGURED and not is_simulated:
        fail("CUDA is not configured. Build with --config=cuda, or run TF_NEED_CUDA=1 ./configure.sh.")
    toolchain = find_cc_toolchain(ctx)
    compiler = cc_common.get_tool_for_action(
        feature_configuration = cc_common.configure_features(ctx = ctx, cc_toolchain = toolchain),
        action_name = ACTION_NAMES.cpp_compile,
    )
    headers = cc_common.merge_compilation_contexts(
        compilation_contexts = [dep[CcInfo].compilation_context for dep in ctx.attr.deps],
    )

    flags = ctx.actions.args()
    flags.add("-I")  # Python then ignores the user's variables and packages.
    if is_simulated:
        python = ctx.file._simulating_python
        tools = [ctx.file._simulating_script, ctx.file._rewriting]
        flags.add(ctx.file._simulating_script)
        message = "Compiling %s for the simulated GPU"
    else:
        python = ctx.file._python
        tools = []
        flags.add(ctx.file._script)
        flags.add_all(GENCODE, format_each = "--nvcc-flag=%s")
        message = "Compiling %s with nvcc"
    if NVCC_FITS or not is_simulated:
        tools += [ctx.file._script, ctx.file._nvcc]
        flags.add_all(["--nvcc", ctx.file._nvcc] + OPTIONS)
    flags.add_all(["--compiler", compiler])
    flags.add_all(_expand(ctx, "cuda_copts"), format_each = "--nvcc-flag=%s")
    flags.add_all(headers.quote_includes, format_each = "--flag=-I%s")
    flags.add_all(headers.includes, format_each = "--flag=-I%s")
    flags.add_all(headers.system_includes, format_each = "--flag=-isystem%s")
    flags.add_all(headers.defines, format_each = "--flag=-D%s")
    flags.add("--flag=-g" if ctx.var["COMPILATION_MODE"] == "dbg" else "--flag=-O2")
    cpp = ctx.fragments.cpp
    flags.add_all(cpp.copts + cpp.cxxopts + _expand(ctx, "copts"), format_each = "--flag=%s")

    objects = []
    for source in ctx.files.srcs:
        path = source.short_path.removeprefix("../")
        output = ctx.actions.declare_file("_objs/%s/%s.pic.o" % (ctx.label.name, path))
        ctx.actions.run(
            executable = python,
            arguments = [flags, source.path, output.path],
            inputs = depset(
                [source] + tools,
                transitive = [headers.headers, toolchain.all_files],
            ),
            outputs = [output],
            use_default_shell_env = True,
            mnemonic = "CudaCompile",
            progress_message = message % source.short_path,
        )
        objects.append(output)
    return [DefaultInfo(files = depset(objects))]

_TOOL = {"allow_single_file": True} if HAS_NVCC else {}

_nvcc_objects = rule(
    implementation = _nvcc_objects_impl,
    attrs = {
        "copts": attr.string_list(),
        "cuda_copts": attr.string_list(),
        "deps": attr.label_list(providers = [CcInfo]),
        "is_simulated": attr.bool(),
        "srcs": attr.label_list(allow_files = [".cc", ".cpp", ".cu"]),
        "_nvcc": attr.label(default = "@local_config_cuda//cuda:nvcc", **_TOOL),
        "_python": attr.label(default = "@local_config_cuda//:python", **_TOOL),
        "_rewriting": attr.label(allow_single_file = True, default = "//gpu/simulated:rewriting.py"),
        "_script": attr.label(allow_single_file = True, default = ":nvcc.py"),
        "_simulating_python": attr.label(allow_single_file = True, default = "@local_config_tf//:bin/python"),
        "_simulating_script": attr.label(allow_single_file = True, default = "//gpu/simulated:compile.py"),
    },
    fragments = ["cpp"],
    toolchains = use_cc_toolchain(),
)

def cuda_library(name, srcs, hdrs = [], deps = [], copts = [], cuda_copts = [], **kwargs):
    """Compiles sources with nvcc, into a library that any C++ rule can depend on.

    Without `--config=cuda`, wildcards such as `//...` skip it and all that depends on it.

    Args:
      name: The name of the library.
      srcs: CUDA sources: .cu, .cu.cc or .cpp.
      hdrs: Headers, for the sources and for dependents.
      deps: C++ libraries. The CUDA runtime is always among them.
      copts: Flags for the C++ compiler that nvcc runs. Macros and include paths reach device
        code too.
      cuda_copts: Flags for nvcc itself.
      **kwargs: Passed to the cc_library.
    """
    needs_cuda = if_cuda([], [Label(":needs_config_cuda")])
    internal = dict(
        target_compatible_with = needs_cuda,
        testonly = kwargs.get("testonly", False),
        visibility = ["//visibility:private"],
    )
    cc_library(
        name = name + "_headers",
        textual_hdrs = hdrs,
        deps = [Label("@local_config_cuda//cuda:cudart")] + deps,
        **internal
    )
    _nvcc_objects(
        name = name + "_objects",
        srcs = srcs,
        copts = copts,
        cuda_copts = cuda_copts,
        is_simulated = select({_SIMULATED: True, "//conditions:default": False}),
        deps = [name + "_headers"],
        **internal
    )
    cc_library(
        name = name,
        srcs = [name + "_objects"],
        deps = [name + "_headers"],
        # A CUDA source may register kernels, which nothing refers to.
        alwayslink = True,
        linkstatic = True,
        **kwargs
    )

def cuda_cc_library(name, srcs = [], hdrs = [], alwayslink = True, linkstatic = True, **kwargs):
    """A cc_library whose sources go to nvcc if a toolkit is configured, as in tensorflow/custom-op.

    Args:
      name: The name of the library.
      srcs: CUDA sources, and their headers.
      hdrs: More headers.
      alwayslink: As for cc_library. With a toolkit it is always true.
      linkstatic: As for cc_library. With a toolkit it is always true.
      **kwargs: Passed on. `copts` may hold `-nvcc_options=NAME` for nvcc's `--NAME`.
    """
    listed = srcs if type(srcs) == "list" else []
    if IS_CONFIGURED:
        headers = [each for each in listed if each.endswith((".h", ".hpp", ".cuh", ".inc"))]
        sources = [each for each in listed if each not in headers] if listed else srcs
        cuda_library(name = name, srcs = sources, hdrs = hdrs + headers, **kwargs)
    else:
        sources = [each for each in listed if not each.endswith((".cu", ".cuh"))] if listed else srcs
        cc_library(name = name, srcs = sources, hdrs = hdrs, alwayslink = alwayslink, linkstatic = linkstatic, **kwargs)
