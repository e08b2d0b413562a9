"""Wheels for Windows, and the tool itself, in the real TensorFlow under wine."""

import re
import shutil

import pytest

from tests.support import wheels
from tests.support.checkout import DATA, Folder, bazel_checkout
from tests.support.commands import succeed
from tests.support.docs import blocks
from tests.support.other_process import assert_tests_pass
from tests.support.portable_ops import FEATURES, LIBRARY
from tests.support.releases import emulated_versions, release_for
from tests.support.repository import DOWNLOADS, PROJECT, ROOT
from tests.support.versions import NEWEST
from tfop.environments import emulators, zig_cross

pytestmark = pytest.mark.long("windows")

PAGE = "docs/tutorial/starting.md"


@pytest.fixture(scope="module")
def wine():
    emulator = emulators.wine(PROJECT)
    assert emulator, "These tests need wine. On Debian, run `apt-get install wine wine64`."
    return emulator


@pytest.fixture(scope="module")
def windows_site(wine, tmp_path_factory):
    site = tmp_path_factory.mktemp("windows") / "site"
    wine.install(PROJECT, site, f"tensorflow=={NEWEST}.*", "hypothesis", "pefile", "pytest")
    yield site
    shutil.rmtree(site)


def test_one_wheel_passes_on_three_versions(wine, segmentation, tmp_path):
    versions = ["2.12", "2.19", "2.22"]
    summary = release_for(segmentation, "windows-x86_64", " ".join(versions))
    assert emulated_versions(summary["windows-x86_64"], "wine") == versions

    (wheel,) = (segmentation / "artifacts").glob("*win_amd64.whl")
    (tmp_path / "ops.dll").write_bytes(wheels.contents(wheel)[LIBRARY])
    headers = succeed("objdump", "--private-headers", tmp_path / "ops.dll")
    needed = re.findall(r"DLL Name: (\S+)", headers)
    assert needed and all(re.match("(?i)api-ms-win-|kernel32", name) for name in needed)
    exported = re.findall(r"(?m)^\t\[ *\d+\] (\w+)$", headers)
    assert exported and all(name.startswith("portable_") for name in exported)


@pytest.fixture(scope="module")
def features(site, tmp_path_factory):
    """The packages of the portable ops' tests, with libraries for Windows."""
    folder = tmp_path_factory.mktemp("features")
    crossed = shutil.copytree(site, folder / "mes opérations")
    with bazel_checkout(folder / "checkout") as checkout:
        wheels.add_portable_packages(checkout)
        for name in ("declared", "effects", "features", "lists", "scale"):
            path = f"python/ops/_{name}_ops"
            checkout.succeed(
                "bazel", "build", "--config=windows_x86_64", f"//{name}:{path}_unchecked.so"
            )
            shutil.copyfile(
                checkout / f"bazel-bin/{name}/{path}_unchecked.so", crossed / f"{name}/{path}.so"
            )
    return crossed


def test_features(wine, windows_site, features):
    variables = wine.seeing(features, windows_site, ROOT)
    output = assert_tests_pass(*FEATURES, python=wine.python, TF_NUM_INTRAOP_THREADS=3, **variables)
    assert re.search(r"\d\d+ passed", output)


def test_strings_come_from_the_heap_that_tensorflow_frees_them_to(wine, windows_site, features):
    library = features / "features/python/ops/_features_ops.so"
    command = (
        *wine.python,
        ROOT / "tests/ops/cases/windows_heap.py",
        "Z:" + str(library).replace("/", "\\"),
    )
    output = succeed(*command, **wine.seeing(windows_site))
    allocates, frees = re.findall(r"(?m)^(?:allocates|frees): (.*)", output)
    assert allocates == frees and allocates.lower().endswith("ucrtbase.dll")


def test_op_says_that_xla_needs_linux(wine, windows_site, features):
    code = "import tensorflow as tf, features\n"
    code += (
        "tf.function(features.ops.test_backwards, jit_compile=True).get_concrete_function([1.0])"
    )
    output = succeed(*wine.python, "-c", code, **wine.seeing(features, windows_site))
    assert "cannot run under XLA, because that needs Linux" in output


def make_fit_for_zig(wine, home, windows):
    home.succeed(wine, "winecfg", "-v", "win10")
    library = windows / "drive_c/windows/system32/version.dll"
    library.unlink()
    compiler = zig_cross.toolchain(PROJECT, "windows_x86_64")["gcc"]
    home.succeed(compiler, "-shared", "-xc", DATA / "wine_for_zig.c", "-lntdll", "-o", library)
    for key, choice in [("", "builtin"), ("AppDefaults\\zig.exe\\", "native")]:
        overrides = f"HKCU\\Software\\Wine\\{key}DllOverrides"
        home.succeed(wine, "reg", "add", overrides, "/v", "version", "/d", choice, "/f")


@pytest.fixture(scope="module")
def new_user(wine, windows_site, tool, tmp_path_factory):
    """A folder whose commands run in an environment that has the tool."""
    home = Folder(tmp_path_factory.mktemp("user") / "Zoé's files")
    home.path.mkdir()
    cache = DOWNLOADS / "wine/Zoé's cache"  # It lasts, as zig's first build takes 15 minutes here.
    shutil.rmtree(cache / "builds", ignore_errors=True)
    caches = {"TFOP_CACHE": f"Z:{cache}", "ZIG_GLOBAL_CACHE_DIR": f"Z:{cache / 'built'}"}
    home.variables = wine.variables | caches
    home.variables["WINEPREFIX"] = windows = tmp_path_factory.mktemp("prefix")
    make_fit_for_zig(wine.python[0], home, windows)
    home.succeed(*wine.python, "-m", "venv", "env")
    home.write("env/Lib/site-packages/tensorflow.pth", f"Z:{windows_site}\n")
    home.variables["WINEPATH"] = f"{home / 'env/Scripts'};{wine.variables['WINEPATH']}"
    home.succeed(wine.python[0], "pip", "install", f"Z:{tool.wheel}")
    yield home
    shutil.rmtree(windows)
    home.remove()


def test_new_user_installs_an_op_and_calls_it(wine, new_user):
    (block,) = blocks(PAGE, "bat")
    new_user.write("manual.bat", block["text"].replace("\n", "\r\nif errorlevel 1 exit 1\r\n"))
    output = new_user.succeed(wine.python[0], "cmd", "/c", "manual.bat")
    assert "[9.]" in output
    assert re.search(r"passed +threads", output) and "\nOK" in output
    assert "needs Linux" in new_user.fail(wine.python[0], "tfop", "release")


def test_new_user_loads_a_source_and_edits_it(wine, new_user):
    source = blocks("README.md", "python")[0]["text"]
    new_user.write("essai.py", source + source.replace("x[i] + 1", "x[i] + 2"))
    output = new_user.succeed(wine.python[0], "python", "essai.py")
    assert "[2. 3.]" in output and "[3. 4.]" in output
