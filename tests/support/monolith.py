"""A TensorFlow whose op symbols lie in a library of another name, with no link flags."""

import mmap

from tests.support import versions
from tests.support.commands import succeed
from tests.support.repository import environments

FRAMEWORK, MONOLITH = "libtensorflow_framework.so.2", "libeverything_in_a_lump.so.2"


def replace_in_libraries(package, old, new):
    """Copies each file first, since uv links an environment's files to its cache."""
    assert len(old) == len(new)
    for library in filter(lambda path: path.is_file(), list(package.rglob("*.so*"))):
        with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
            changed = data.find(old) >= 0 and data[:].replace(old, new)
        if changed:
            library.unlink()
            library.write_bytes(changed)


def create(folder):
    """Returns its Python and its package."""
    python = environments.create(folder, "3.10", f"tensorflow-cpu=={versions.OLDEST}.*")
    (package,) = folder.glob("lib/*/site-packages/tensorflow")
    replace_in_libraries(package, FRAMEWORK.encode(), MONOLITH.encode())
    (package / FRAMEWORK).rename(package / MONOLITH)
    sysconfig = package / "python/platform/sysconfig.py"
    text = sysconfig.read_text().replace("if not _MONOLITHIC_BUILD:", "if False:")
    sysconfig.unlink()
    sysconfig.write_text(text)
    code = "import tensorflow as tf; print('flags:', tf.sysconfig.get_link_flags())"
    assert "flags: []" in succeed(python, "-c", code)
    return python, package
