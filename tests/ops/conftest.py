"""A module of tests here may import a package of test ops, which is then built first."""

import re
import sys

import pytest

from tests.support import built

SITES = {
    **dict.fromkeys(
        ["declared", "effects", "features", "lists", "rms_norm", "scale", "segmentation_ops"],
        built.portable_site,
    ),
    **dict.fromkeys(["faulty", "faulty_portable"], built.faulty_site),
}


class ModuleWithOps(pytest.Module):
    def collect(self):
        imported = re.findall(r"(?m)^(?:from|import) (\w+)", self.path.read_text("utf-8"))
        sites = {str(SITES[name]()) for name in imported if name in SITES}
        sys.path += sites.difference(sys.path)
        return super().collect()


def pytest_pycollect_makemodule(module_path, parent):
    return ModuleWithOps.from_parent(parent, path=module_path)
