"""Runs a probe script or the tool from a repository rule."""

def _configured_python(repository_ctx):
    python = repository_ctx.getenv("PYTHON_BIN_PATH")
    if not python:
        fail("This workspace is not configured. Run ./configure.sh, then build again. In a " +
             "workspace without that script, pass --repo_env=PYTHON_BIN_PATH=ENVIRONMENT/bin/python.")
    found = repository_ctx.path(python) if "/" in python else repository_ctx.which(python)
    if not found or not found.exists:
        fail("The configured Python, %s, does not exist. Run ./configure.sh again." % python)
    return found

def _answer(repository_ctx, command, result, environment = {}):
    done = repository_ctx.execute(command, timeout = 3600, environment = environment)
    if done.return_code != 0:
        fail("\n" + done.stderr)
    answer = json.decode(repository_ctx.read(result, watch = "no"))
    for path in answer["watch"]:
        repository_ctx.watch(path)
    return answer

def run_probe(repository_ctx, script, result, more = []):
    """Runs `script` with the configured Python, which lays out this repository.

    Args:
      repository_ctx: The context of the repository rule.
      script: The label of a script that takes the folder to fill.
      result: The name of the JSON file that the script writes there. It must hold paths
        as they are, since Starlark reads an escape such as \\u00e9 as one byte.
      more: What the script takes after the folder.

    Returns:
      That file's content. The files under its key "watch" are watched, so that a change to
      the installation runs the probe again.
    """
    python = _configured_python(repository_ctx)
    repository_ctx.watch(script)
    answer = _answer(repository_ctx, [python, script, repository_ctx.path(".")] + more, result)

    # As a symlink, the interpreter enters an action by its content and not by its path.
    repository_ctx.symlink(python.realpath, "bin/python")
    return answer

def run_tool(repository_ctx, arguments, result):
    """Has a command of the project's tool lay out this repository.

    Args:
      repository_ctx: The context of the repository rule.
      arguments: The command, and what it takes before the folder to fill.
      result: As for run_probe.

    Returns:
      As for run_probe.
    """
    command = ["sh", Label("//tf:tfop.sh")] + arguments + [repository_ctx.path(".")]
    return _answer(repository_ctx, command, result, {"PYTHON": str(_configured_python(repository_ctx))})

def write_constants(repository_ctx, path, **constants):
    """Writes a .bzl file of constants, in which any text stays a string literal.

    Args:
      repository_ctx: The context of the repository rule.
      path: The file to write.
      **constants: The names and values.
    """
    lines = ["%s = %r\n" % pair for pair in constants.items()]
    repository_ctx.file(path, "".join(lines), executable = False, legacy_utf8 = False)
