"""What custom_op accepts, and where it puts an op's files.

Bazel loads this file, and tfop/project/op_rules.py runs it as Python. So it loads nothing, and
keeps to what the two languages read alike: `%r`, for one, gives other quotes in each.
"""

ABIS = ("native", "portable")

# Each key is an argument of custom_op, which builds a portable op for that framework too.
OTHER_FRAMEWORKS = {"jax": "JAX", "lite": "TFLite", "torch": "PyTorch"}
_NAME_CHARACTERS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_"

def paths_of(name, own_library):
    """Names an op's files.

    Args:
      name: The name of the custom_op.
      own_library: Its argument `library`.

    Returns:
      A struct of paths, relative to the BUILD file.
    """
    library = own_library or "python/ops/_%s_ops.so" % name
    stem = library[:library.rfind("/") + 1] + name + "_ops"
    return struct(
        library = library,
        # In the author's own layout, NAME.json may be the author's file.
        record = (own_library or library.removesuffix(".so")) + ".json",
        others = {
            "lite": name + "_lite.so",
            "jax": "python/ops/_%s_jax.so" % name,
            "torch": "python/ops/_%s_torch.so" % name,
        },
        functions = "python/ops/_%s_ops_functions.py" % name,
        wrapper = stem + ".py",
        test = stem + "_test.py",
        snapshot = stem + ".pbtxt",
    )

def other_libraries_of(op):
    """Maps each framework besides TensorFlow that the op asks for to its library."""
    paths = paths_of(op.name, op.own_library).others
    return {framework: paths[framework] for framework in paths if getattr(op, framework)}

def package_files_of(name):
    """Returns the texts that make a package of a portable op's folder that has no __init__.py."""
    return {
        "__init__.py": (
            "\"\"\"The ops of %s. The build writes this file if it is missing, so you may edit it.\"\"\"\n\n" % name +
            "from .python.ops._%s_ops_functions import *  # noqa: F403\n" % name
        ),
        "py.typed": "",
    }

def members_of(name, abi, srcs):
    """Names the other ops that may share a portable library: cc/b.cc may have the test of an op b."""
    stems = [source.rpartition("/")[2].partition(".")[0] for source in srcs]
    return [stem for stem in stems if stem != name and abi == "portable"]

def _is_library_below(path):
    return path.endswith(".so") and all([part not in ("", ".", "..") for part in path.split("/")])

def mistake_in_names(op, folder):
    """Checks the arguments that say where an op lies.

    Args:
      op: The struct that custom_op makes, or the tool's Op.
      folder: The Bazel package.

    Returns:
      An error message, or None.
    """
    if not op.name or op.name.strip(_NAME_CHARACTERS) or op.name[0].isdigit():
        return ("custom_op's name is \"%s\", but it names a Python module. " % op.name +
                "Use letters, digits and underscores, as in \"my_op\".")
    if op.import_name and not ("/" + folder).endswith("/" + op.import_name.replace(".", "/")):
        return ("custom_op's package is \"%s\", but its folder is %s. " % (op.import_name, folder or "the root") +
                "Name the last folders of that path, as in \"acme.ops\" for src/acme/ops.")
    if op.own_library and not _is_library_below(op.own_library):
        return ("custom_op's library is \"%s\". " % op.own_library +
                "Give a path below the BUILD file that ends in .so, as in \"acme/_ops.so\".")
    return None

def mistake_in_contents(op, folder, has_init, is_first):
    """Checks the other arguments.

    Args:
      op: The struct that custom_op makes, or the tool's Op.
      folder: The Bazel package.
      has_init: Whether that folder has an __init__.py.
      is_first: Whether no custom_op comes before it in its BUILD file.

    Returns:
      An error message, or None.
    """
    this = "custom_op \"%s\" " % op.name
    if op.abi not in ABIS:
        return "custom_op's abi is \"%s\". Use \"native\" or \"portable\"." % op.abi
    if op.abi == "portable" and op.own_library:
        return this + "has a `library`, but a portable op needs tfop's own layout. Remove that argument."
    if op.abi == "portable" and op.xla_srcs:
        return (this + "has xla_srcs, but a portable op runs under XLA as it is. " +
                "Remove them or, for XLA's own instructions, set abi = \"native\".")
    if op.abi == "portable" and ".proto\"" in repr(op.srcs).replace("'", "\""):
        return (this + "has a .proto file, but only a native op gets protobuf from TensorFlow. " +
                "Set abi = \"native\", or take libprotobuf from cc-packages.")
    for argument, framework in OTHER_FRAMEWORKS.items():
        is_asked = getattr(op, argument)
        if is_asked not in (True, False, 1, 0, None):
            return "custom_op's %s must be True or False, with no quotes." % argument
        if is_asked and op.abi != "portable":
            return (this + "has %s = True, but only a portable op runs in %s. " % (argument, framework) +
                    "Write it with portable/op.h, and set abi = \"portable\".")
    if not op.srcs and not (op.own_library and op.cuda_srcs):
        return this + "has no srcs. List the files that register the op and its kernels."
    if not op.own_library and not folder:
        return (this + "is in the root BUILD file, but its folder becomes its Python package. " +
                "Move it into a folder, or give it a `library`.")
    if not op.own_library and not has_init and (op.abi != "portable" or not is_first):
        return (this + "needs %s/__init__.py. Create it, as the tutorials show. " % folder +
                "The build writes one only for a folder with a single custom_op, which is portable.")
    return None
