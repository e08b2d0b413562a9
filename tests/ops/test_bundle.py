"""tfop bundle, with the C host in the place of TensorFlow Serving."""

import shutil
import sys

import pytest

from tests.support import serving
from tests.support.commands import fail, succeed
from tests.support.repository import ROOT
from tests.support.serving import BUNDLE
from tfop.base.errors import UserError
from tfop.bundle.libraries import libraries_of
from tfop.doctor.installed import Installed

LIBRARY = "effects/python/ops/_effects_ops.so"
SAVE = """
import sys, tensorflow as tf, effects, rms_norm
model = tf.Module()
model.ledger = effects.Ledger()
model.ledger.restore([1, 2, 3], [0, 0, 0])
model.serve = tf.function(
    lambda x: model.ledger.weigh(rms_norm.rms_norm(x, x)),
    input_signature=[tf.TensorSpec([2], name="x")],
)
tf.saved_model.save(model, sys.argv[1], signatures=model.serve)
print("model:", *(f"{y:.9g}" for y in model.serve([1.5, 2]).numpy()))
"""


def test_host_that_a_shell_starts_gives_pythons_numbers(site, tmp_path):
    model, bundle = tmp_path / "my model", tmp_path / "a $bundle é"
    expected = succeed(sys.executable, "-c", SAVE, model, PYTHONPATH=site).splitlines()[-1]
    output = succeed(*BUNDLE, model, bundle, cwd=tmp_path, PYTHONPATH=f"{site}:{ROOT}")
    assert output.count("Copied") == 2 and str(site / LIBRARY) in output
    lines = serving.serve(bundle, serving.build_host(tmp_path), "1.5", "2").splitlines()
    assert lines == [expected, "pool: tensorflow; obstacles: none, none"]
    assert "is not an empty folder" in fail(*BUNDLE, model, bundle, cwd=ROOT)
    assert "lies in the model" in fail(*BUNDLE, model, model / "in", cwd=ROOT)
    assert "is no SavedModel" in fail(*BUNDLE, bundle, tmp_path / "other", cwd=ROOT)


def test_library_that_is_missing_native_or_one_of_two_is_refused(site, installed, tmp_path):
    def find(op, *roots, named=()):
        return libraries_of([op], Installed(roots), named)

    with pytest.raises(UserError, match=r"op Absent, but no library .* --library"):
        find("Absent", site)
    with pytest.raises(UserError, match="ZeroOut is a native op"):
        find("ZeroOut", installed)
    shutil.copytree(site / "effects", tmp_path / "effects")
    assert find("Agreed>Shift", site, tmp_path) == [site / LIBRARY]
    with (tmp_path / LIBRARY).open("ab") as other:
        other.write(b"\0")
    with pytest.raises(UserError, match="and they differ"):
        find("Agreed>Shift", site, tmp_path)
    assert find("Agreed>Shift", site, named=[tmp_path / LIBRARY]) == [tmp_path / LIBRARY]
    with pytest.raises(UserError, match="no library with a build record"):
        find("Agreed>Shift", site, named=[tmp_path])


def test_library_is_harmless_in_a_program_with_no_tensorflow(site, tmp_path):
    succeed("cc", "-shared", "-xc", "/dev/null", "-o", tmp_path / "libtensorflow_framework.so.2")
    variables = {"LD_LIBRARY_PATH": tmp_path, "LD_PRELOAD": site / LIBRARY}
    assert (
        succeed("sh", "-c", "grep -c _effects_ops /proc/self/maps", **variables).strip().isdigit()
    )
