"""Lets `pytest` run the ops' own tests, which need their libraries built in place."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from pathlib import Path

import pytest

from tfop.base.errors import UserError
from tfop.build.building import build_in_place
from tfop.project import Project
from tfop.project.build_file import NeedsBazel
from tfop.project.folders import build_file_in
from tfop.project.ops import Workspace


def pytest_ignore_collect(collection_path: Path) -> bool | None:
    if collection_path.name.startswith("bazel-") and collection_path.is_symlink():
        return True
    # `bazel test` runs a triton_test, in a Python that has Triton and no TensorFlow.
    build_file = collection_path.match("*_test.py") and build_file_in(collection_path.parent)
    return True if build_file and b"triton_test(" in build_file.read_bytes() else None


def pytest_sessionstart(session: pytest.Session) -> None:
    """An op in a layout of its own has its tests anywhere, so it is built before all of them."""
    project = Project.around(session.config.rootpath)
    try:
        ops = Workspace(project.root).outlines() if project.exists else []
        for op in (each for each in ops if each.own_library):
            settings = project.settings(keep_saved=True, python=sys.executable)
            built = build_in_place(project.with_sdk(), op.name, settings)
            sys.path.append(str(built.import_root(project.root)))
    except NeedsBazel as error:
        print(f"warning: {error}")
    except UserError as error:
        raise pytest.UsageError(str(error)) from None


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    # tf.test.TestCase has a helper whose name makes it look like a test.
    items[:] = [i for i in items if not (i.name == "test_session" and i.getparent(OpTests))]


class OpTests(pytest.Module):
    def collect(self) -> Iterable[pytest.Item | pytest.Collector]:
        try:
            project = Project.around(self.path.parent).with_sdk()
            settings = project.settings(keep_saved=True, python=sys.executable)
            op = build_in_place(project, self.path.name.removesuffix("_ops_test.py"), settings)
        except NeedsBazel as error:
            pytest.skip(f"`bazel test` runs these. {error}", allow_module_level=True)
        except UserError as error:
            raise self.CollectError(str(error)) from None
        sys.path.append(str(op.import_root(project.root)))
        return super().collect()


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> OpTests | None:
    if module_path.match("python/ops/*_ops_test.py"):
        project = Project.around(module_path.parent)
        ops = Workspace(project.root).outlines() if project.exists else []
        folders = (project.root / op.package for op in ops if not op.own_library)
        if module_path.resolve().parents[2] in folders:
            return OpTests.from_parent(parent, path=module_path)
    return None
