"""A project with an op for JAX gets JAX from `make setup`."""

import pytest

from tfop.base.changes import Changes
from tfop.project import Project, config
from tfop.scaffold.frameworks_for_tests import add_for_tests


@pytest.mark.parametrize(
    ("groups", "expected"),
    [
        ("", ["jax"]),
        ("[dependency-groups]\ndocs = []\n", ["jax"]),
        ('[dependency-groups]\ndev = ["jaxtyping"]\n', ["jaxtyping", "jax"]),
        ('[dependency-groups]\ndev = ["jax[cuda12]<1"]\n', ["jax[cuda12]<1"]),
    ],
)
def test_jax_joins_the_group_dev_once(tmp_path, groups, expected):
    (tmp_path / "pyproject.toml").write_text(f'[project]\nname = "acme"  # Ours.\n{groups}')
    changes = Changes(tmp_path)
    add_for_tests(Project(tmp_path), changes, "jax")
    text = changes.read("pyproject.toml").decode()
    assert config.parse(text)["dependency-groups"]["dev"] == expected and "# Ours." in text
