"""Finding the toolkit, choosing architectures, and translating flags for nvcc."""

import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu.private import nvcc, probe
from tests.support.checkout import Folder
from tests.support.commands import script
from tests.support.repository import ROOT

CUDA_12 = [50, 52, 60, 61, 70, 72, 75, 80, 86, 89, 90, 100, 120]


def nvcc_in(folder, version):
    return script(folder / "bin/nvcc", f"echo 'Cuda compilation tools, release {version}, V'")


def test_search_order(tmp_path, monkeypatch):
    named, on_path, in_wheel, usual = places = [
        nvcc_in(tmp_path / folder, 12.4)
        for folder in ("named", "path", "site/nvidia/cu13", "usual")
    ]
    monkeypatch.setenv("CUDA_TOOLKIT_PATH", str(named.parents[1]))
    monkeypatch.setenv("PATH", str(on_path.parent))
    monkeypatch.setattr(sys, "path", [str(in_wheel.parents[3])])
    monkeypatch.setattr(probe, "USUAL_FOLDER", usual.parents[1])
    for expected in places:
        assert probe.find_nvcc(12) == expected
        monkeypatch.delenv("CUDA_TOOLKIT_PATH", raising=False)
        expected.unlink()
    assert probe.find_nvcc(12) is None


def test_only_a_named_toolkit_may_differ_from_tensorflows(tmp_path, monkeypatch):
    newer, fitting = nvcc_in(tmp_path / "path", 13.0), nvcc_in(tmp_path / "usual", 12.4)
    monkeypatch.delenv("CUDA_TOOLKIT_PATH", raising=False)
    monkeypatch.setenv("PATH", str(newer.parent))
    monkeypatch.setattr(sys, "path", [])
    monkeypatch.setattr(probe, "USUAL_FOLDER", fitting.parents[1])
    assert [probe.find_nvcc(major) for major in (12, 13, 14, None)] == [fitting, newer, None, newer]
    monkeypatch.setenv("CUDA_TOOLKIT_PATH", str(newer.parents[1]))
    assert probe.find_nvcc(12) == newer


@pytest.mark.parametrize(
    ("file", "text", "major"),
    [
        ("tensorflow/python/platform/build_info.py", "[('cuda_version', '11.8')]", 11),
        ("tf_nightly-2.24.dist-info/METADATA", "Requires-Dist: nvidia-cuda-runtime<14,>=13.0", 13),
        ("tensorflow-2.22.dist-info/METADATA", "Requires-Dist: nvidia-cuda-runtime-cu13<14", 13),
        ("tensorflow/other.py", "", 12),
    ],
)
def test_tensorflows_cuda_is_read_with_no_import(tmp_path, file, text, major):
    folder = Folder(tmp_path)
    folder.write("tensorflow/__init__.py", "raise SystemExit(1)")
    folder.write(file, text)
    code = "from gpu.private import probe; print(probe.tensorflows_cuda())"
    assert folder.succeed(sys.executable, "-Sc", code, PYTHONPATH=ROOT) == f"{major}\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ["sm_60", "sm_70", "sm_80", "sm_90", "sm_100", "compute_120"]),
        ("7.5, 8.0;8.0", ["compute_75", "compute_80"]),
        ("sm_80,compute_90", ["sm_80", "compute_90"]),
        ("SM_90a 8.6+PTX", ["sm_90a", "compute_86"]),
    ],
)
def test_architectures(text, expected):
    assert probe.parse_architectures(text, CUDA_12) == expected


@pytest.mark.parametrize(("text", "message"), [("ampere", "not an arch"), ("3.5", "supports 5.0")])
def test_bad_architecture_is_explained(text, message):
    with pytest.raises(SystemExit, match=message):
        probe.parse_architectures(text, CUDA_12)


@settings(derandomize=True, database=None)
@given(st.sets(st.sampled_from(CUDA_12)))
def test_defaults_include_ptx(supported):
    flags = probe.gencode_flags(probe.default_architectures([75, *supported]))
    assert any("code=compute_" in flag for flag in flags)


def test_copts_go_to_the_cpp_compiler():
    flags = ["-fPIC", "-Wl,-z,now", "-DA=1,2", "-iquote", "x", "-std=gnu++20"]
    assert list(nvcc.nvcc_flags(flags)) == [
        *("-Xcompiler", "-fPIC", "-Xcompiler", r"-Wl\,-z\,now"),
        *("-D", r"A=1\,2", "-I", "x", "-std=c++20"),
    ]
