"""Stands in for `python` in an old build. It runs setup.py and code that is given as text.

A package that is missing, and TensorFlow and pip in any case, answers with a harmless path.
"""

import contextlib
import importlib.machinery
import json
import os
import runpy
import sys
import types
from collections.abc import Callable, Iterator

_FOLDER = os.path.join(os.environ["HOME"], "tensorflow")
_ANSWERS = {
    "__version__": "2.15.99",
    "VERSION": "2.15.99",
    "CXX11_ABI_FLAG": 1,
    "__cxx11_abi_flag__": 1,
    "get_compile_flags": lambda: [f"-I{_FOLDER}", "-D_GLIBCXX_USE_CXX11_ABI=1"],
    "get_link_flags": lambda: [f"-L{_FOLDER}", "-l:libtensorflow_framework.so.2"],
}


class Anything(str):
    def __getattr__(self, name: str) -> object:
        if name not in _ANSWERS and name.startswith("__"):
            raise AttributeError(name)
        return _ANSWERS.get(name, self)

    def __call__(self, *arguments: object, **options: object) -> "Anything":
        return self


class StandIns:
    """It finds and loads modules, as an entry of sys.meta_path."""

    def __init__(self, *packages: str) -> None:
        self._packages = packages

    def find_spec(self, name: str, *_: object) -> importlib.machinery.ModuleSpec | None:
        if name.partition(".")[0] not in self._packages:
            return None
        return importlib.machinery.ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: object) -> None:
        return None

    def exec_module(self, module: types.ModuleType) -> None:
        vars(module)["__file__"] = os.path.join(_FOLDER, "__init__.py")
        vars(module)["__getattr__"] = Anything(_FOLDER).__getattr__


def _recording(setup: Callable[..., object]) -> Callable[..., object]:
    def record(**arguments: object) -> object:
        plain = {}
        for name, value in arguments.items():
            with contextlib.suppress(TypeError):
                plain[name] = json.loads(json.dumps(value))
        with open(os.path.join(os.environ["HOME"], "setup.json"), "w") as file:
            json.dump(plain, file)
        return setup(**arguments)

    return record


def _codes(arguments: list[str]) -> Iterator[str]:
    if "-c" in arguments[:-1]:
        yield arguments[arguments.index("-c") + 1]
    elif arguments in ([], ["-"]):
        yield sys.stdin.read()


def main(arguments: list[str]) -> None:
    sys.meta_path.insert(0, StandIns("tensorflow", "pip", "ensurepip"))
    sys.meta_path.append(StandIns("numpy", "pybind11", "six"))
    sys.executable = os.path.join(os.environ["PATH"].split(os.pathsep)[0], "python")
    sys.path.insert(0, os.getcwd())
    exists = os.path.exists
    os.path.exists = lambda path: str(path).startswith(_FOLDER) or exists(path)
    if arguments and os.path.basename(arguments[0]) == "setup.py":
        import setuptools

        vars(setuptools)["_install_setup_requires"] = lambda _: None
        vars(setuptools)["setup"] = _recording(setuptools.setup)
        sys.argv = [arguments[0], "build"]  # It may have been told to install.
        runpy.run_path(arguments[0], run_name="__main__")
        return
    for code in _codes(arguments):
        exec(code, {"__name__": "__main__"})


if __name__ == "__main__":
    main(sys.argv[1:])
