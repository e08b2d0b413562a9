"""Describes the TensorFlow of the Python that runs this file: probe.py FOLDER [ABI [CACHE]].

Bazel and make both build from what it leaves in FOLDER:

    include/, lib/    symlinks into the TensorFlow package
    guard/            headers that refuse incompatible flags and sources, and mend TensorFlow's
    tensorflow.json   flags and paths
    identity.json     what a native op depends on, with no path in it
    portable.json     what a portable op depends on

It runs in the user's environment, so it needs only the standard library and TensorFlow.
"""

from __future__ import annotations

import gc
import hashlib
import importlib.metadata
import importlib.util
import json
import os
import platform
import re
import runpy
import site
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

HERE = Path(__file__).resolve().parent
VERSIONS_HEADER = HERE.parents[1] / "portable/tf/versions.h"
MINORS = {k: int(v) for k, v in re.findall(r"TFOP_(\w+) (\d+)", VERSIONS_HEADER.read_text())}
OLDEST_TENSORFLOW = (2, MINORS["OLDEST_NATIVE"])
OLDEST_FOR_PORTABLE_OPS = (2, MINORS["OLDEST_PORTABLE"])
OLDEST_PYTHON = (3, 10)
FRAMEWORK_LIBRARY = "libtensorflow_framework.so.2"
RUNTIME_LIBRARY = "libtensorflow_cc.so.2"
OP_KERNEL_TYPEINFO = "_ZTIN10tensorflow8OpKernelE"
BUILT_FOR_SYMBOL = "tfop_built_for_tensorflow_"
# Folders of include/external. Their prefixes differ by version, and some versions need none.
BUNDLED = ("*protobuf*/third_party/utf8_range", "*ml_dtypes_py")
BUNDLED_FOR_XLA = ("*highwayhash", "*farmhash_archive/src")


class Answers(NamedTuple):
    """What TensorFlow says of itself."""

    version: str
    compiler: str
    package_dir: str
    flags: list[str]


class Flags(NamedTuple):
    """TensorFlow's compile flags, sorted by what each says."""

    standard: int
    cxx_library: str
    defines: list[str]
    unknown: list[str]


def import_tensorflow() -> Any:
    if platform.system() != "Linux":
        sys.exit(
            f"Ops build on Linux only, and this is {platform.system()}. Use a container or WSL."
        )
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(
            f"{sys.executable} is Python {platform.python_version()}, but 3.10 or later is "
            "needed. Set PYTHON_BIN_PATH to a newer Python and run ./configure.sh."
        )
    os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")  # Its notice would precede an error.
    gc.disable()  # The collector takes a fifth of the import's time.
    try:
        diagnosis = HERE.parent / "runtime/_runtime/for_tensorflow/diagnosis.py"
        return runpy.run_path(str(diagnosis))["import_tensorflow"]()
    except ModuleNotFoundError as error:
        sys.exit(
            f"{error}\nOr run ./configure.sh with PYTHON_BIN_PATH set to a Python that has it. "
            "With PYTHON_BIN_PATH unset, ./configure.sh can set up .venv."
        )
    except ImportError as error:
        sys.exit(str(error))


def ask_tensorflow() -> Answers:
    tf = import_tensorflow()
    return Answers(
        version=tf.__version__,
        compiler=tf.__compiler_version__,
        package_dir=tf.sysconfig.get_lib(),
        flags=tf.sysconfig.get_compile_flags(),
    )


def ask_once(cache: Path) -> Answers:
    """Keeps the answers until a package beside TensorFlow is installed, changed or removed."""
    spec = importlib.util.find_spec("tensorflow")
    if not (spec and spec.origin):
        return ask_tensorflow()
    init = Path(spec.origin)
    files = [init, *sorted(init.parents[1].glob("*.dist-info/RECORD"))]
    state = [sys.executable, *((str(path), path.stat().st_mtime_ns) for path in files)]
    key = hashlib.sha256(repr(state).encode() + Path(__file__).read_bytes()).hexdigest()
    saved = cache / f"{key}.json"
    try:
        return Answers(*json.loads(saved.read_text()))
    except (OSError, ValueError):
        answers = ask_tensorflow()
    cache.mkdir(parents=True, exist_ok=True)
    saved.write_text(json.dumps(answers))
    return answers


def find_distribution(package_dir: Path) -> tuple[Path, importlib.metadata.Distribution] | None:
    """Finds the newest installed of the distributions that provide the package.

    tensorflow and tensorflow-cpu overwrite each other's files, so the last one is the real one.
    """
    records = [
        record
        for record in package_dir.parent.glob("*.dist-info/RECORD")
        if re.search(r"(?m)^tensorflow/__init__\.py,", record.read_text(errors="replace"))
    ]
    if not records:
        return None
    record = max(records, key=lambda path: path.stat().st_mtime_ns)
    return record, importlib.metadata.Distribution.at(record.parent)


def library_defining(symbol: str, package_dir: Path) -> Path:
    libraries = [path for path in package_dir.rglob("*.so*") if path.is_file()]
    for library in sorted(libraries, key=lambda path: -path.stat().st_size):
        try:
            listing = subprocess.run(["nm", "-D", "--defined-only", library], capture_output=True)
        except OSError:
            sys.exit("This TensorFlow is monolithic, and reading it needs nm. Install binutils.")
        if re.search(rb" %b(@|\n)" % symbol.encode(), listing.stdout):
            return library
    sys.exit(
        f"The TensorFlow in {package_dir} is monolithic: it has no {FRAMEWORK_LIBRARY}, and none "
        f"of its libraries exports {symbol}, so it cannot load an op. Install pip's TensorFlow, "
        "or build yours without --config=monolithic."
    )


def find_libraries(package_dir: Path) -> tuple[Path, Path]:
    """Returns the library that ops link, and the one that has the C API. They may be the same."""
    framework, runtime = package_dir / FRAMEWORK_LIBRARY, package_dir / RUNTIME_LIBRARY
    return (
        framework if framework.exists() else library_defining(OP_KERNEL_TYPEINFO, package_dir),
        runtime if runtime.exists() else library_defining("TF_LoadLibrary", package_dir),
    )


def read_flags(flags: list[str], include: Path) -> Flags:
    standard, cxx_library, defines, unknown = 17, "libstdc++", [], []
    for flag in flags:
        if match := re.fullmatch(r"--?std=c\+\+(\d\d)", flag):
            standard = int(match[1])
        elif match := re.fullmatch(r"--?stdlib=(libc\+\+|libstdc\+\+)", flag):
            cxx_library = match[1]
        elif re.match(r"-D\w", flag):
            defines.append(flag)
        elif not (flag.startswith("-I") and Path(flag[2:]).resolve() == include.resolve()):
            unknown.append(flag)
    return Flags(standard, cxx_library, sorted(defines), unknown)


def refusal_of(unknown_flags: list[str], version: str) -> str:
    """Why no native op can be built, if so. A portable op needs none of the flags."""
    if not unknown_flags:
        return ""
    return (
        f"TensorFlow {version} asks for {' '.join(unknown_flags)}, which this tfop does not know, "
        "so it builds only portable ops. For a native op, upgrade tfop, or use TensorFlow "
        f"2.{MINORS['NEWEST']}."
    )


def bundled(package_dir: Path, patterns: tuple[str, ...]) -> list[str]:
    found = (sorted(package_dir.glob(f"include/external/{pattern}")) for pattern in patterns)
    return [str(paths[0].relative_to(package_dir)) for paths in found if paths]


def describe(tf: Answers, abi: str) -> dict[str, Any]:
    """Returns the content of tensorflow.json, which tfop/project/toolkits.py describes."""
    package_dir = Path(tf.package_dir)
    version = re.match(r"(\d+)\.(\d+)\.(\d+)(.*)", tf.version)
    oldest = OLDEST_TENSORFLOW if abi == "native" else OLDEST_FOR_PORTABLE_OPS
    if not version or (int(version[1]), int(version[2])) < oldest:
        sys.exit(
            f"{sys.executable} has TensorFlow {tf.version}, but 2.{oldest[1]} or later is "
            "needed. Upgrade it, or run ./configure.sh with PYTHON_BIN_PATH set to another Python."
        )
    for needed in ("include/tensorflow", "include/absl") if abi == "native" else ():
        if not (package_dir / needed).exists():
            sys.exit(
                f"The TensorFlow in {package_dir} has no {needed}. Ops build against pip's "
                "package, and conda's differs. Run `make setup`, then "
                "`PYTHON_BIN_PATH=.venv/bin/python ./configure.sh`."
            )

    framework, runtime = find_libraries(package_dir)
    flags = read_flags(tf.flags, package_dir / "include")
    nightly = "".join(f"_{stamp}" for stamp in re.findall(r"dev\d+", version[4]))
    record, distribution = find_distribution(package_dir) or (None, None)
    in_user_site = package_dir.parent == Path(site.getusersitepackages())
    # `doctor` reads this, as a library may travel without its build record.
    version_mark = f"-Wl,--defsym={BUILT_FOR_SYMBOL}{version[1]}_{version[2]}{nightly}=1"
    return {
        "identity": {
            "version": tf.version,
            "distribution": distribution.name.replace("_", "-") if distribution else "tensorflow",
            "builder": "pip",
            "compiler": tf.compiler,
            "abi_flags": flags.defines,
            "cxx_library": flags.cxx_library,
            "library": framework.name,
        },
        "runtime": runtime.name,
        "libraries": sorted({str(framework), str(runtime)}),
        "python": sys.executable,
        "python_version": platform.python_version(),
        "user_base": site.getuserbase() if in_user_site else None,
        "package_dir": str(package_dir),
        "std_flag": f"-std=c++{flags.standard}",
        "refusal": refusal_of(flags.unknown, tf.version),
        "defines": [
            *(flag.removeprefix("-D") for flag in flags.defines),
            # TensorFlow is built with NDEBUG, and its inline code must agree with the op's.
            "NDEBUG",
            # The headers stopped defining these in 2.20.
            f"TF_MAJOR_VERSION={version[1]}",
            f"TF_MINOR_VERSION={version[2]}",
            f"TF_PATCH_VERSION={version[3]}",
            f'TF_VERSION_SUFFIX="{version[4]}"',
        ],
        "includes": ["guard", "include", *bundled(package_dir, BUNDLED)],
        "xla_includes": [
            *bundled(package_dir, BUNDLED_FOR_XLA),
            *(["guard/llvm_stand_ins"] if version.group(1, 2) == ("2", "19") else []),
        ],
        # This honours `#pragma omp simd`, with no OpenMP runtime.
        "op_copts": ["-fopenmp-simd"],
        # A function that TensorFlow does not export then fails the link, and not the import.
        "linkopts": ["-Wl,-z,defs", version_mark],
        "version_linkopts": [version_mark],
        # A native op may link the stub and have its symbols checked afterwards. With libc++,
        # though, the linker must see which parts of that library TensorFlow exports.
        "stub_serves": framework.name == FRAMEWORK_LIBRARY and flags.cxx_library == "libstdc++",
        "watch": [str(record or framework), str(package_dir / "__init__.py"), str(VERSIONS_HEADER)],
    }


def lay_out(facts: dict[str, Any], folder: Path) -> None:
    package_dir = Path(facts["package_dir"])
    (folder / "lib").mkdir(parents=True)
    (folder / "include").symlink_to(package_dir / "include")
    for library in map(Path, facts["libraries"]):
        (folder / "lib" / library.name).symlink_to(library)
    for name, text in runpy.run_path(str(HERE / "guard_headers.py"))["all_headers"](facts).items():
        (folder / "guard" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "guard" / name).write_text(text, encoding="utf-8")
    (folder / "identity.json").write_text(json.dumps(facts["identity"], indent=2))
    oldest = ".".join(map(str, OLDEST_FOR_PORTABLE_OPS))
    (folder / "portable.json").write_text(json.dumps({"oldest": oldest}))
    # Bazel takes a path as bytes, whatever the locale.
    answer = json.dumps(facts, indent=2, ensure_ascii=False)
    (folder / "tensorflow.json").write_bytes(os.fsencode(answer))


def main(folder: str, abi: str = "native", cache: str = "") -> None:
    lay_out(describe(ask_once(Path(cache)) if cache else ask_tensorflow(), abi), Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
