"""Stops Bazel in a project whose SDK is a copy of another tool than the pinned one."""

def _pin_in(pyproject):
    """Finds it as tfop/project/pin.py does."""
    for line in pyproject.splitlines():
        if not line.strip().startswith("#"):
            for text in line.replace("'", '"').split('"')[1:]:
                if text.startswith("tfop") and text.removeprefix("tfop").lstrip(" ").startswith("@"):
                    return text
    return ""

def _read(repository_ctx, name):
    path = repository_ctx.workspace_root.get_child(name)
    repository_ctx.watch(path)
    return repository_ctx.read(path, watch = "no") if path.exists else None

def _pin_check_impl(repository_ctx):
    # tfop's repository is its own SDK, and another workspace may use that one.
    if _read(repository_ctx, "tf/tfop.sh") != None and _read(repository_ctx, "tool/hatch_build.py") == None:
        wanted = _pin_in(_read(repository_ctx, "pyproject.toml") or "")
        if wanted != _read(repository_ctx, ".tfop/sdk/pin"):
            fail("pyproject.toml pins %s, but .tfop/sdk is not a copy of that tool. " % wanted +
                 "Run `make setup`, then build again.")
    repository_ctx.file("BUILD", executable = False)
    repository_ctx.file("defs.bzl", "def check_pin():\n    pass\n", executable = False)

pin_check = repository_rule(
    implementation = _pin_check_impl,
    doc = """Checks the pin when a file loads `check_pin` from its defs.bzl.

It is a repository of its own, so that an edit of pyproject.toml probes TensorFlow no second time.
""",
)
