"""The Python targets of custom_op."""

load("@rules_python//python:defs.bzl", "py_library", "py_test")
load(":copy_file.bzl", "copy_file")

_LOADER = "python/ops/_op_loader.py"

def op_python_targets(name, data, deps, visibility):
    """Defines NAME_ops_py, NAME_py and NAME_ops_py_test.

    Args:
      name: The name of the custom_op.
      data: The op library, its build record and any other files to ship.
      deps: Other Python libraries.
      visibility: The visibility of the libraries.
    """
    wrapper = "python/ops/%s_ops.py" % name
    test = "python/ops/%s_ops_test.py" % name
    for needed in ["__init__.py", wrapper]:
        if not native.glob([needed], allow_empty = True):
            fail("custom_op %r needs %s/%s. " % (name, native.package_name(), needed) +
                 "Create it, as the tutorials in docs/ show.")

    if not native.existing_rule("op_loader"):
        copy_file(name = "op_loader", src = Label(":op_loader.py"), out = _LOADER)

    py_library(
        name = name + "_ops_py",
        srcs = [wrapper, _LOADER],
        data = data,
        visibility = visibility,
    )

    py_library(
        name = name + "_py",
        # make builds in place, and leaves a copy of the loader among the sources.
        srcs = native.glob(["**/*.py"], exclude = ["**/*_test.py", _LOADER]),
        data = native.glob(["py.typed", "**/*.pyi"], allow_empty = True),
        # The folder is the top-level package, however deep it lies.
        imports = [".."],
        deps = [name + "_ops_py"] + deps,
        visibility = visibility,
    )

    if native.glob([test], allow_empty = True):
        py_test(
            name = name + "_ops_py_test",
            srcs = [test],
            main = test,
            legacy_create_init = False,
            deps = [name + "_py"],
        )
