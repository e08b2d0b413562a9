"""The Python targets of custom_op."""

load("@rules_python//python:defs.bzl", "py_library", "py_test")
load(":copy_file.bzl", "copy_file")

LOADER = "python/ops/_op_loader.py"
_LOADER_PARTS = {"jax": ["library", "jax", "jax_mesh", "jax_order"], "lite": ["library", "lite"]}
_OTHER_LOADERS = {part: "python/ops/_%s_loader.py" % part for parts in _LOADER_PARTS.values() for part in parts}
_TESTING = Label("//tfop:testing")
_COUNTING_SCRIPT = Label("//tfop:testing/run_test_file.py")
_COPYING_SCRIPT = Label(":run_in_copy.py")
_SNAPSHOT_SCRIPT = Label("//tfop:testing/snapshot.py")
_TENSORFLOW_LOADER = "python/ops/_tensorflow_loader.py"

def _python_folder(library):
    """The first package on the way to the library, as a prefix, or None."""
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

    # The folder that holds the top-level package, however deep that lies.
    import_root = prefix + ".." if prefix else "/".join([".." for _ in package.split(".")])
    py_library(
        name = name,
        srcs = native.glob(
            patterns[:1],
            # make builds in place, and leaves copies of the loaders among the sources.
            exclude = ["python/ops/*_ops_test.py", "**/*.so.py", LOADER, _TENSORFLOW_LOADER] + _OTHER_LOADERS.values(),
            allow_empty = True,
        ),
        data = depset(native.glob(patterns[1:], allow_empty = True) + data).to_list(),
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
        srcs = [_COPYING_SCRIPT, _COUNTING_SCRIPT] + native.glob(loose, exclude = ["**/*.so.py"]),
        main = _COPYING_SCRIPT,
        args = ["."] + ["$(rootpath %s)" % file for file in [library, _COUNTING_SCRIPT, test]],
        data = [library],
        legacy_create_init = False,
        deps = [name + "_py", _TESTING],
    )

def op_python_targets(name, library, record, loader, others, package, data, deps, visibility):
    """Defines NAME_ops_py, NAME_py and the tests.

    Args:
      name: The name of the custom_op.
      library: The op library.
      record: Its build record.
      loader: Where its loader goes.
      others: The libraries for other frameworks, by the kind of their loader.
      package: As for custom_op.
      data: Other files to ship.
      deps: Other Python libraries.
      visibility: The visibility of the libraries.
    """
    stem = library[:library.rfind("/") + 1] + name + "_ops"
    test, snapshot = stem + "_test.py", stem + ".pbtxt"

    # In a layout of the author's own, their code has imported TensorFlow before the loader runs.
    loaders = [LOADER, _TENSORFLOW_LOADER] if loader == LOADER else [loader]
    if loader == LOADER and not native.existing_rule("tensorflow_loader"):
        copy_file(name = "tensorflow_loader", src = Label(":tensorflow_loader.py"), out = _TENSORFLOW_LOADER)
    if loader != LOADER:
        copy_file(name = name + "_loader", src = Label(":op_loader.py"), out = loader)
    elif not native.existing_rule("op_loader"):
        copy_file(name = "op_loader", src = Label(":op_loader.py"), out = LOADER)
    kinds = depset([part for kind in others for part in _LOADER_PARTS[kind]]).to_list()
    for kind in kinds:
        if not native.existing_rule(kind + "_loader"):
            copy_file(name = kind + "_loader", src = Label(":%s_loader.py" % kind), out = _OTHER_LOADERS[kind])

    py_library(
        name = name + "_ops_py",
        srcs = native.glob([stem + ".py"], allow_empty = True) + loaders + [_OTHER_LOADERS[kind] for kind in kinds],
        data = [library, record] + others.values() + data,
        visibility = visibility,
    )

    package_library(name + "_py", package, [], [name + "_ops_py"] + deps, visibility, _python_folder(library))

    if native.glob([test], allow_empty = True) and loader != LOADER:
        _own_layout_test(name, library, test)
    elif native.glob([test], allow_empty = True):
        main = stem + "_test_main.py"
        copy_file(name = name + "_ops_py_test_main", src = _COUNTING_SCRIPT, out = main)
        py_test(
            name = name + "_ops_py_test",
            srcs = [main, test],
            main = main,
            legacy_create_init = False,
            deps = [name + "_py", _TESTING],
        )

    if native.glob([snapshot], allow_empty = True):
        # It imports the package, to see the gradients.
        scripts, args = [_SNAPSHOT_SCRIPT], ["$(rootpath %s)" % file for file in [library, snapshot]]
        if loader != LOADER:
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
