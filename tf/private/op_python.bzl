"""The Python targets of custom_op."""

load("@rules_python//python:defs.bzl", "py_library", "py_test")
load("//tf/runtime:files.bzl", "BESIDE_A_LIBRARY", "COPIES", "PARTS")
load(":copy_file.bzl", "copy_file")
load(":op_rules.bzl", "members_of", "other_libraries_of", "package_files_of", "paths_of")

_GLOBS_OF_COPIES = ["**/" + copy + below for copy in COPIES for below in ("", "/**")]
_TESTING = Label("//tfop:testing")
_COUNTING_SCRIPT = Label("//tfop:testing/run_test_file.py")
_COPYING_SCRIPT = Label(":run_in_copy.py")
_SNAPSHOT_SCRIPT = Label("//tfop:testing/snapshot.py")

def _copy_files_impl(ctx):
    for source, copy in zip(ctx.files.srcs, ctx.outputs.outs):
        ctx.actions.symlink(output = copy, target_file = source)

_copy_files = rule(
    implementation = _copy_files_impl,
    attrs = {"outs": attr.output_list(), "srcs": attr.label_list(allow_files = True)},
)

def _write_files_impl(ctx):
    for output, text in zip(ctx.outputs.outs, ctx.attr.texts):
        ctx.actions.write(output, text)

_write_files = rule(
    implementation = _write_files_impl,
    attrs = {"outs": attr.output_list(), "texts": attr.string_list()},
)

def _missing_package_files(name):
    """Writes what makes a package of a folder that has no __init__.py, and returns those files."""
    if native.glob(["__init__.py"], allow_empty = True):
        return []
    texts = {file: text for file, text in package_files_of(name).items() if not native.glob([file], allow_empty = True)}
    _write_files(name = name + "_package_files", outs = texts.keys(), texts = texts.values())
    return texts.keys()

def _copy_runtime(name, sources):
    """Copies files of the runtime, unless another op of the folder has, and returns the copies."""
    if not native.existing_rule(name):
        labels = [Label("//tf/runtime:" + file) for file in sources.values()]
        _copy_files(name = name, srcs = labels, outs = sources.keys())
    return sources.keys()

def _python_folder(library):
    """Returns the first package on the way to the library, as a prefix, or None."""
    parts = library.split("/")[:-1]
    prefixes = ["".join([part + "/" for part in parts[:count]]) for count in range(len(parts) + 1)]
    for prefix in prefixes:
        if (prefix or native.package_name()) and native.glob([prefix + "__init__.py"], allow_empty = True):
            return prefix
    return None

def package_library(name, package, data, deps, visibility, prefix = ""):
    """Defines a library of the Python files below a folder.

    Args:
      name: The name of the library.
      package: As for custom_op.
      data: Other files.
      deps: Other Python libraries.
      visibility: The visibility of the library.
      prefix: The folder, with a slash, if it is not the BUILD file's. None stands for no folder.
    """
    patterns = [] if prefix == None else [prefix + each for each in ("**/*.py", "py.typed", "**/*.pyi")]

    # Imports start in the folder that holds the top-level package, however deep that lies.
    import_root = prefix + ".." if prefix else "/".join([".." for _ in package.split(".")])
    py_library(
        name = name,
        srcs = native.glob(
            patterns[:1],
            exclude = ["python/ops/*_ops_test.py"] + _GLOBS_OF_COPIES,
            allow_empty = True,
        ),
        data = depset(native.glob(patterns[1:], exclude = _GLOBS_OF_COPIES, allow_empty = True) + data).to_list(),
        imports = ["." if prefix == None else import_root],
        deps = deps,
        visibility = visibility,
    )

def _own_layout_test(name, library, test):
    # Modules that are in no package are in no library either, but the test may import them.
    parts = library.split("/")[:-1]
    loose = ["/".join(parts[:count] + ["*.py"]) for count in range(len(parts) + 1)]
    py_test(
        name = name + "_ops_py_test",
        srcs = [_COPYING_SCRIPT, _COUNTING_SCRIPT] + native.glob(loose, exclude = _GLOBS_OF_COPIES),
        main = _COPYING_SCRIPT,
        args = ["."] + ["$(rootpath %s)" % file for file in [library, _COUNTING_SCRIPT, test]],
        data = [library],
        legacy_create_init = False,
        deps = [name + "_py", _TESTING],
    )

def _test(name, package):
    """Defines NAME_ops_py_test if there is such a test, unless another op of the folder has."""
    test = paths_of(name, "").test
    if native.existing_rule(name + "_ops_py_test") or not native.glob([test], allow_empty = True):
        return
    main = test.removesuffix(".py") + "_main.py"
    copy_file(name = name + "_ops_py_test_main", src = _COUNTING_SCRIPT, out = main)
    py_test(
        name = name + "_ops_py_test",
        srcs = [main, test],
        main = main,
        legacy_create_init = False,
        deps = [package, _TESTING],
    )

# buildifier: disable=unnamed-macro
def op_python_targets(op, data, deps):
    """Defines NAME_ops_py, NAME_py and the tests.

    Args:
      op: The struct that custom_op makes.
      data: Other files to ship.
      deps: Other Python libraries.
    """
    name, library, record = op.name, op.paths.library, op.paths.record
    test, snapshot = op.paths.test, op.paths.snapshot
    others = other_libraries_of(op)

    if op.own_library:
        runtime = _copy_runtime(name + "_tfop_runtime", {library + end: file for end, file in BESIDE_A_LIBRARY.items()})
    else:
        runtime = []
        for part in ["tensorflow"] + others.keys() + (["portable"] if op.abi == "portable" else []):
            runtime += _copy_runtime("tfop_runtime_for_" + part, {"python/ops/" + file: file for file in PARTS[part]})

    written = []
    if op.abi == "portable":
        written = [op.paths.functions, op.paths.functions + "i"] + _missing_package_files(name)

    built = [library, record] + others.values() + [x for x in written if not x.endswith(".py")]
    if type(data) == "list":  # A glob also finds what make has built in place.
        data = [file for file in data if file not in built + written + runtime]
    py_library(
        name = name + "_ops_py",
        srcs = native.glob([op.paths.wrapper], allow_empty = True) + runtime + [x for x in written if x.endswith(".py")],
        data = built + data,
        visibility = op.visibility,
    )

    package_library(
        name = name + "_py",
        package = op.import_name,
        data = [],
        deps = [name + "_ops_py"] + deps,
        visibility = op.visibility,
        prefix = _python_folder(library) if op.own_library else "",
    )

    if not op.own_library:
        for tested in [name] + members_of(name, op.abi, op.srcs if type(op.srcs) == "list" else []):
            _test(tested, name + "_py")
    elif native.glob([test], allow_empty = True):
        _own_layout_test(name, library, test)

    if native.glob([snapshot], allow_empty = True):
        # The test imports the package, to see the gradients.
        scripts, args = [_SNAPSHOT_SCRIPT], ["$(rootpath %s)" % file for file in [library, snapshot]]
        if op.own_library:
            scripts, args = [_COPYING_SCRIPT] + scripts, [".", args[0], "$(rootpath %s)" % _SNAPSHOT_SCRIPT] + args
        py_test(
            name = name + "_snapshot_test",
            srcs = scripts,
            main = scripts[0],
            args = args,
            data = [library, record, snapshot],
            legacy_create_init = False,
            size = "small",
            deps = [name + "_py", _TESTING],
        )
