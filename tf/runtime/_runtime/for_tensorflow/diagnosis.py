"""Imports TensorFlow, or names the package at fault and the command that mends it.

The probe and the tool also run this file by its path, so it imports no other file of the runtime.
The environment is broken when it runs, so it needs only the standard library.
"""

from __future__ import annotations

import importlib
import importlib.util
import os
import re
import shlex
import subprocess
import sys
import traceback
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from types import FrameType, ModuleType
from typing import Any, NamedTuple

_DISTRIBUTIONS = ("tensorflow", "tensorflow-cpu", "tensorflow-intel", "tf-nightly")
# TensorFlow is known to work with these versions and earlier ones. `make known-good` writes them.
KNOWN_GOOD = {
    "absl-py": "2.5.1",
    "astunparse": "1.6.3",
    "certifi": "2026.10.19.post1",
    "charset-normalizer": "3.5.3",
    "flatbuffers": "26.12.11",
    "gast": "0.7.0",
    "google-pasta": "0.2.0",
    "grpcio": "1.86.1",
    "h5py": "3.15.1",
    "idna": "3.22",
    "keras": "3.16.0",
    "libclang": "18.1.1",
    "markdown-it-py": "4.4.0",
    "mdurl": "0.1.2",
    "ml-dtypes": "0.7.0",
    "namex": "0.1.0",
    "numpy": "2.5.5",
    "opt-einsum": "3.4.0",
    "optree": "0.20.0",
    "packaging": "26.4",
    "protobuf": "7.37.1",
    "pygments": "2.21.1",
    "requests": "2.34.2",
    "rich": "15.0.0",
    "six": "1.17.0",
    "termcolor": "3.4.0",
    "typing-extensions": "4.16.0",
    "urllib3": "2.8.1",
    "wheel": "0.48.0",
    "wrapt": "2.5.2",
}


class _Fault(NamedTuple):
    package: str
    finding: str
    requirement: str


def _name(text: str) -> str:
    return re.sub(r"[-_.]+", "-", text).lower()


def _installed() -> dict[str, metadata.Distribution]:
    """Where two have one name, Python imports the first."""
    found = [(each.metadata["Name"], each) for each in metadata.distributions() if each.metadata]
    return {_name(name): each for name, each in reversed(found) if name}


def _command(*arguments: str) -> str:
    words = [sys.executable, "-m", "pip", "install"]
    if not importlib.util.find_spec("pip"):  # An environment that uv made has no pip.
        words = ["uv", "pip", "install", "--python", sys.executable]
    if os.name != "nt":
        return shlex.join([*words, *arguments])
    quoted = (word if word.startswith("-") else f'"{word}"' for word in arguments)
    return " ".join([subprocess.list2cmdline(words), *quoted])


def _owner(file: str, installed: dict[str, metadata.Distribution]) -> str | None:
    for name, each in installed.items():
        with suppress(ValueError):
            path = Path(file).absolute().relative_to(Path(str(each.locate_file(""))).absolute())
            if f"\n{path.as_posix()}," in f"\n{each.read_text('RECORD')}":
                return name
    return None


def _needs(tensorflow: str, installed: dict[str, metadata.Distribution]) -> dict[str, Any]:
    """Returns the versions that TensorFlow, and what it requires, admit of each package."""
    from packaging.requirements import InvalidRequirement, Requirement

    needs: dict[str, Any] = {}
    waiting = [tensorflow]
    while waiting:
        for text in installed[waiting.pop()].requires or []:
            with suppress(InvalidRequirement):
                wanted = Requirement(text)
                name = _name(wanted.name)
                if not wanted.marker or wanted.marker.evaluate({"extra": ""}):
                    if name in installed and name not in needs:
                        waiting.append(name)
                    needs[name] = wanted.specifier & needs.get(name, "")
    return needs


def _in_short(bounds: Iterable[Any]) -> str:
    """Leaves out the lower bounds that another one implies."""
    lower = [each for each in bounds if each.operator == ">="]
    highest = [each for each in lower if all(other.contains(each.version, True) for other in lower)]
    return ",".join(map(str, [*highest[:1], *sorted(set(bounds) - set(lower), key=str)]))


def _requirement(name: str, needs: dict[str, Any]) -> str:
    """A later TensorFlow may need more than the version that is known to work."""
    if name in needs and name in KNOWN_GOOD and KNOWN_GOOD[name] in needs[name]:
        return name + _in_short(needs[name] & f"<={KNOWN_GOOD[name]}")
    return name + _in_short(needs.get(name, ()))


def _faults(needs: dict[str, Any], installed: dict[str, metadata.Distribution]) -> list[_Fault]:
    from packaging.requirements import Requirement

    faults = []
    for name in sorted(needs):
        requirement = _requirement(name, needs)
        version = installed[name].version if name in installed else None
        if version is None:
            finding = f"{name} is missing"
        elif not needs[name].contains(version, prereleases=True):
            finding = f"{name} is {version}, but must be {_in_short(needs[name])}"
        elif not Requirement(requirement).specifier.contains(version, prereleases=True):
            finding = f"{name} is {version}, and the newest known to work is {KNOWN_GOOD[name]}"
        else:
            continue
        faults.append(_Fault(name, finding, requirement))
    return faults


def _file_of(module: object) -> str:
    """Finds the file without importing the module, as that may be what fails."""
    if not isinstance(module, str):
        return ""
    if module in sys.modules:
        return getattr(sys.modules[module], "__file__", None) or ""
    with suppress(ImportError, ValueError):
        spec = importlib.util.find_spec(module.partition(".")[0])
        return (spec and spec.origin) or ""
    return ""


def _frames(error: BaseException) -> list[FrameType]:
    return [frame for frame, _ in traceback.walk_tb(error.__traceback__)]


def _first(error: BaseException) -> BaseException:
    """TensorFlow wraps some errors in its own. One that the caller was handling is no cause."""
    earlier = error.__cause__ or error.__context__
    if earlier and set(_frames(earlier)[:1]) & set(_frames(error)[1:]):
        return _first(earlier)
    return error


def _trail(error: BaseException) -> tuple[list[str], list[str]]:
    """Lists the files that ran, the last one first, and those of the objects in use then."""
    error = _first(error)
    frames = _frames(error)[::-1]
    ran = [frame.f_code.co_filename for frame in frames]
    if isinstance(error, SyntaxError):
        ran.insert(0, error.filename or "")
    elif isinstance(error, ImportError):
        ran.insert(0, error.path or _file_of(error.name))
    objects = [getattr(error, "obj", None)]
    if frames and frames[0].f_code.co_name != "<module>":
        objects += frames[0].f_locals.values()
    used = []
    for each in objects:
        with suppress(Exception):  # A lazy module fails anew when it is looked at.
            module = each.__name__ if isinstance(each, ModuleType) else each.__module__
            used.append(_file_of(module))
    return [file for file in ran if os.path.isfile(file)], list(filter(None, used))


def _hiding_file(files: list[str], installed: dict[str, metadata.Distribution]) -> str | None:
    """Finds a script of the user's that has the name of a module that TensorFlow imports."""
    taken = {*map(_name, sys.stdlib_module_names), *installed}
    first_on_the_path = Path(sys.path[0]).absolute()
    for file in map(Path, files):
        is_hiding = file.absolute().parent == first_on_the_path and _name(file.stem) in taken
        if is_hiding and not _owner(str(file), installed):
            return str(file)
    return None


def _mending(faults: list[_Fault]) -> str:
    findings = "; ".join(fault.finding for fault in faults)
    return f"{findings}. Run:\n    {_command(*(fault.requirement for fault in faults))}"


def _reinstalling(requirement: str) -> str:
    return f"Run:\n    {_command('--force-reinstall', '--no-deps', requirement)}"


def _advice(error: BaseException) -> str:
    installed = _installed()
    ran, used = _trail(error)
    if hiding := _hiding_file([*ran, *used], installed):
        return f"{hiding} hides the module of that name. Rename it."
    package = _file_of("tensorflow")
    named = (name for name in _DISTRIBUTIONS if name in installed)
    if not (tensorflow := _owner(package, installed) or next(named, None)):
        return f"No installer put {package} there. Move it away, or build it again."
    try:
        needs = _needs(tensorflow, installed)
    except ImportError:
        return f"The package packaging is missing or damaged. {_reinstalling('packaging')}"
    faults = _faults(needs, installed)
    owners = [_owner(file, installed) for file in dict.fromkeys(ran)]
    failing = next((name for name in owners if name), tensorflow)
    involved = {failing, *(_owner(file, installed) for file in set(used))}
    involved |= set(map(_name, re.findall(r"\w+", str(error))))
    if likely := [fault for fault in faults if fault.package in involved]:
        advice = f"The cause is that {_mending(likely)}"
    elif failing != tensorflow:
        advice = f"The error arises in {failing} {installed[failing].version}, which is damaged or "
        advice += f"does not suit the other packages. {_reinstalling(_requirement(failing, needs))}"
    elif faults:
        return f"The likely cause is that {_mending(faults)}"
    else:
        pin = f"{tensorflow}=={installed[tensorflow].version}"
        return f"Its requirements are met, so {tensorflow} may be damaged. {_reinstalling(pin)}"
    others = [fault for fault in faults if fault not in likely]
    return f"{advice}\nIf that is not enough: {_mending(others)}" if others else advice


def _explain(error: BaseException) -> ImportError:
    """Returns the error to raise in place of `error`, with which importing TensorFlow failed."""
    failure = f"{sys.executable} cannot import TensorFlow"
    if not _file_of("tensorflow"):  # An empty folder of that name has no file either.
        message = f"{failure}, as it has none. Run:\n    {_command('tensorflow')}"
        return ModuleNotFoundError(message, name="tensorflow")
    reason = "".join(traceback.format_exception_only(error)).strip()
    try:
        advice = _advice(error)
    except Exception as second:  # The environment may be broken in any way.
        advice = f"Its packages cannot be listed either ({second}). Make a new environment."
    return ImportError(f"{failure} ({reason}).\n{advice}", name="tensorflow")


def import_tensorflow() -> Any:
    try:
        tensorflow = importlib.import_module("tensorflow")
        tensorflow.sysconfig.get_lib()  # An empty folder has no such function.
    except Exception as error:
        raise _explain(error) from error
    return tensorflow
