"""The Python targets of custom_op."""

load("@rules_python//python:defs.bzl", "py_library", "py_test")
load(":copy_file.bzl", "copy_file")

_LOADER = "python/ops/_op_loader.py"
_LITE_LOADER = "python/ops/_lite_loader.py"
_TESTING = Label("//tfop:testing")
_SNAPSHOT_SCRIPT = Label("//tfop:testing/snapshot.py")

def package_library(name, package, data, deps, visibility):
    py_library(
        name = name,
        srcs = native.glob(
            ["**/*.py"],
            # make builds in place, and leaves copies of the loaders among the sources.
            exclude = ["python/ops/*_ops_test.py", _LOADER, _LITE_LOADER],
            allow_empty = True,
        ),
        data = depset(native.glob(["py.typed", "**/*.pyi"], allow_empty = True) + data).to_list(),
        # The folder that holds the top-level package, however deep that lies.
        imports = ["/".join([".." for _ in package.split(".")])],
        deps = deps,
        visibility = visibility,
    )

def op_python_targets(name, library, record, lite, package, data, deps, visibility):
    """Defines NAME_ops_py, NAME_py and the tests.

    Args:
      name: The name of the custom_op.
      library: The op library.
      record: Its build record.
      lite: Whether the package has a TFLite delegate.
      package: As for custom_op.
      data: Other files to ship.
      deps: Other Python libraries.
      visibility: The visibility of the libraries.
    """
    wrapper = "python/ops/%s_ops.py" % name
    test = "python/ops/%s_ops_test.py" % name
    for needed in ["__init__.py", wrapper]:
        if not native.glob([needed], allow_empty = True):
            fail("custom_op %r needs %s/%s. " % (name, native.package_name(), needed) +
                 "Create it, as the tutorials show.")

    if not native.existing_rule("op_loader"):
        copy_file(name = "op_loader", src = Label(":op_loader.py"), out = _LOADER)
    if lite and not native.existing_rule("lite_loader"):
        copy_file(name = "lite_loader", src = Label(":lite_loader.py"), out = _LITE_LOADER)

    py_library(
        name = name + "_ops_py",
        srcs = [wrapper, _LOADER] + ([_LITE_LOADER] if lite else []),
        data = [library, record] + ([name + "_lite.so"] if lite else []) + data,
        visibility = visibility,
    )

    package_library(name + "_py", package, data = [], deps = [name + "_ops_py"] + deps, visibility = visibility)

    if native.glob([test], allow_empty = True):
        py_test(
            name = name + "_ops_py_test",
            srcs = [test],
            main = test,
            legacy_create_init = False,
            deps = [name + "_py", _TESTING],
        )

    snapshot = "python/ops/%s_ops.pbtxt" % name
    if native.glob([snapshot], allow_empty = True):
        py_test(
            name = name + "_snapshot_test",
            srcs = [_SNAPSHOT_SCRIPT],
            main = _SNAPSHOT_SCRIPT,
            args = ["$(rootpath %s)" % file for file in [library, snapshot]],
            data = [library, record, snapshot],
            legacy_create_init = False,
            size = "small",
            deps = [_TESTING],
        )
