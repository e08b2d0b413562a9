"""Makes @local_config_tf from the installed TensorFlow package."""

load("//tfop:run_probe.bzl", "run_probe", "write_constants")

def _shell_quote(text):
    return "'" + text.replace("'", "'\\''") + "'"

def _cache(repository_ctx):
    """Where ./configure.sh kept TensorFlow's answers, if it did."""
    folder = repository_ctx.workspace_root.get_child(".tfop/downloads/probes")
    return [folder] if folder.exists else []

def _tf_configure_impl(repository_ctx):
    for source in ("defined_elsewhere.h", "flag_guard.h", "guard_headers.py", "resume_unwinding.h", "version_check.h", "xla_registration.h"):
        repository_ctx.watch(Label("//tf/private:" + source))

    # `tfop test --tensorflow` sets it for a version that only portable ops support.
    abi = repository_ctx.getenv("TFOP_ABI", "native")
    tensorflow = run_probe(
        repository_ctx,
        script = Label("//tf/private:probe.py"),
        result = "tensorflow.json",
        more = [abi] + _cache(repository_ctx),
    )
    interpreter = str(repository_ctx.path("bin/python").realpath)
    write_constants(
        repository_ctx,
        "config.bzl",
        # Bazel splits each define as a shell would.
        DEFINES = [_shell_quote(define) for define in tensorflow["defines"]],
        FRAMEWORK = "lib/" + tensorflow["identity"]["library"],
        INCLUDES = tensorflow["includes"],
        LINKOPTS = tensorflow["linkopts"],
        OP_COPTS = tensorflow["op_copts"],
        PYTHON = tensorflow["python"],
        RUNTIME = "lib/" + tensorflow["runtime"],
        # A first line cannot hold a path with a space or a tab.
        SHEBANG = "#!/usr/bin/env python3" if " " in interpreter or "\t" in interpreter else "#!" + interpreter,
        STUB_SERVES = tensorflow["stub_serves"],
        USES_LIBCXX = tensorflow["identity"]["cxx_library"] == "libc++",
        VERSION_LINKOPTS = tensorflow["version_linkopts"],
        XLA_INCLUDES = tensorflow["xla_includes"],
    )

    # BUILD files that were written for tensorflow/addons load these.
    string_abi = ["-D" + define for define in tensorflow["defines"] if define.startswith("_GLIBCXX_USE_CXX11_ABI")]
    write_constants(
        repository_ctx,
        "build_defs.bzl",
        CPLUSPLUS_VERSION = tensorflow["std_flag"],
        D_GLIBCXX_USE_CXX11_ABI = (string_abi + ["-DNDEBUG"])[0],
    )
    repository_ctx.file("python.sh", '#!/bin/sh\nexec %s "$@"\n' % _shell_quote(tensorflow["python"]), legacy_utf8 = False)
    repository_ctx.symlink(Label("//tf/private:local_config_tf.BUILD"), "BUILD")

tf_configure = repository_rule(
    implementation = _tf_configure_impl,
    configure = True,
    doc = """Exposes the TensorFlow of the Python in `PYTHON_BIN_PATH`.

`:tf_header_lib` has the headers, with TensorFlow's own defines, NDEBUG and the TF_*_VERSION
macros. `:libtensorflow_framework` is the library that an op links, and `:libtensorflow_cc`
adds sessions and the rest of the C API, for a C or C++ program. `:xla` is what an XLA kernel needs.
`:all` holds the toolchains to register: its Python and, if it needs one, a C++ compiler.
""",
)
