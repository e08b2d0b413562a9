"""Rules that run a script in the Python that has Triton."""

_PYTHON = Label("@local_config_triton//:python.sh")
_COMMON = {
    "imports": attr.label_list(allow_files = [".py"]),
    "src": attr.label(allow_single_file = [".py"], mandatory = True),
    "_modules": attr.label(default = ":modules"),
    "python": attr.label(allow_single_file = True, default = _PYTHON),
}

def python_if(setting):
    """Gives a rule's `python`, which is a mere placeholder unless the setting holds.

    Bazel would install Triton for any target that names it, even one that it skips.
    """
    return select({setting: _PYTHON, "//conditions:default": Label(":compile.py")})

def describe_kernel(name, kernel, signature, constants, options = {}):
    """Checks a macro's arguments, and writes them as the JSON that kernel.py reads.

    Args:
      name: The name of the target, and of what is generated in C++.
      kernel: As for triton_kernel.
      signature: As for triton_kernel.
      constants: As for triton_kernel.
      options: As for triton_kernel.

    Returns:
      A string.
    """
    if not name.replace("_", "a").isalnum() or name[0].isdigit():
        fail("The kernel's target is %r, but it names a C++ function. " % name +
             "Use letters, digits and underscores, as in \"add_fp32\".")
    description = dict(signature = signature, constants = constants, options = options)
    for argument, value in description.items():
        if type(value) != "dict":
            fail("The %s of %s must be a dict whose keys are names. See docs/how-to/triton.md." % (argument, name))
    return json.encode(dict(description, name = name, kernel = str(kernel)))

def _compile_kernel_impl(ctx):
    ctx.actions.run(
        executable = ctx.file.python,
        arguments = [ctx.file.script.path, ctx.file.src.path, ctx.attr.description] +
                    ["--out=" + out.path for out in ctx.outputs.outs] +
                    [ctx.expand_make_variables("arguments", word, {}) for word in ctx.attr.arguments],
        inputs = [ctx.file.script, ctx.file.src] + ctx.files.imports + ctx.files._modules,
        outputs = ctx.outputs.outs,
        env = {"PYTHONPATH": ctx.attr._modules.label.workspace_root or "."},
        use_default_shell_env = True,
        mnemonic = "TritonCompile",
        progress_message = "Compiling %{label} with Triton",
    )

compile_kernel = rule(
    implementation = _compile_kernel_impl,
    attrs = _COMMON | {
        "arguments": attr.string_list(),
        "description": attr.string(mandatory = True),
        "outs": attr.output_list(mandatory = True),
        "script": attr.label(allow_single_file = True, mandatory = True),
    },
    doc = "Runs `SCRIPT SRC DESCRIPTION --out=FILE... ARGUMENTS...`.",
)

def _quoted(file):
    return "'./%s'" % file.short_path.replace("'", "'\\''")

def _interpreter_test_impl(ctx):
    script = ctx.actions.declare_file(ctx.label.name + ".sh")

    # Bazel's folders lie inside the project, whose settings and conftest.py pytest would find.
    options = "-p no:cacheprovider -c /dev/null --rootdir=. --confcutdir=."
    pytest = "%s -m pytest %s" % (_quoted(ctx.file.python), options)
    command = '#!/bin/sh\nexec %s %s "$@"\n' % (pytest, _quoted(ctx.file.src))
    ctx.actions.write(script, command, is_executable = True)
    files = [ctx.file.python, ctx.file.src] + ctx.files.imports + ctx.files._modules
    repository = ctx.attr._modules.label.workspace_name
    return [
        DefaultInfo(executable = script, runfiles = ctx.runfiles(files)),
        RunEnvironmentInfo({
            "PYTHONPATH": "../" + repository if repository else ".",
            "TRITON_INTERPRET": "1",
        }),
    ]

interpreter_test = rule(implementation = _interpreter_test_impl, attrs = _COMMON, test = True)
