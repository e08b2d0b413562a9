"""Runs a probe script from a repository rule."""

def run_probe(repository_ctx, script, result, arguments = [], more = []):
    """Runs `script` with the configured Python, which lays out this repository.

    Args:
      repository_ctx: The context of the repository rule.
      script: The label of a script that takes the folder to fill.
      result: The name of the JSON file that the script writes there. It must hold paths
        as they are, since Starlark reads an escape such as \\u00e9 as one byte.
      arguments: What the script takes before the folder.
      more: What it takes after it.

    Returns:
      That file's content. The files under its key "watch" are watched, so that a change to
      the installation runs the probe again.
    """
    python = repository_ctx.getenv("PYTHON_BIN_PATH")
    if not python:
        fail("This workspace is not configured. Run ./configure.sh, then build again. In a " +
             "workspace without that script, pass --repo_env=PYTHON_BIN_PATH=ENVIRONMENT/bin/python.")
    found = repository_ctx.path(python) if "/" in python else repository_ctx.which(python)
    if not found or not found.exists:
        fail("The configured Python, %s, does not exist. Run ./configure.sh again." % python)

    repository_ctx.watch(script)
    probe = repository_ctx.execute([found, script] + arguments + [repository_ctx.path(".")] + more, timeout = 3600)
    if probe.return_code != 0:
        fail("\n" + probe.stderr)
    facts = json.decode(repository_ctx.read(result, watch = "no"))
    for path in facts["watch"]:
        repository_ctx.watch(path)

    # As a symlink, the interpreter enters an action by its content and not by its path.
    repository_ctx.symlink(found.realpath, "bin/python")
    return facts

def write_constants(repository_ctx, path, **constants):
    """Writes a .bzl file of constants, in which any text stays a string literal.

    Args:
      repository_ctx: The context of the repository rule.
      path: The file to write.
      **constants: The names and values.
    """
    lines = ["%s = %r\n" % pair for pair in constants.items()]
    repository_ctx.file(path, "".join(lines), executable = False, legacy_utf8 = False)
