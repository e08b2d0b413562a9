"""The files of a wheel or an sdist, with nothing that differs between two machines."""

from __future__ import annotations

import os
import stat
from dataclasses import dataclass
from pathlib import Path

from tfop.base.errors import UserError

_EARLIEST_ZIP_TIME = "315532800"


@dataclass(frozen=True)
class Member:
    content: bytes
    is_program: bool = False

    @classmethod
    def of_file(cls, path: Path) -> Member:
        return cls(path.read_bytes(), bool(path.stat().st_mode & stat.S_IXUSR))

    @property
    def mode(self) -> int:
        return 0o755 if self.is_program else 0o644

    @property
    def is_elf(self) -> bool:
        return self.content.startswith(b"\x7fELF")


Members = dict[Path, Member]


def members_in(folder: Path) -> Members:
    files = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder): Member.of_file(path) for path in files}


def name_in_archive(path: Path) -> str:
    """An archive's names are UTF-8, whatever the locale is."""
    name = os.fsencode(path.as_posix())
    try:
        return name.decode()
    except UnicodeDecodeError:
        raise UserError(f"The name {name!r} is not UTF-8, so it cannot ship. Rename it.") from None


def path_of(name: str) -> Path:
    """Undoes `name_in_archive`."""
    return Path(os.fsdecode(name.encode(errors="surrogateescape")))


def fix_timestamp() -> int:
    """Returns the time of every member. Backends and `wheel` read it from the same variable."""
    value = os.environ.get("SOURCE_DATE_EPOCH") or _EARLIEST_ZIP_TIME
    if not value.isdecimal() or int(value) >= 2**32:
        raise UserError(f"SOURCE_DATE_EPOCH is {value!r}. Set it to the seconds since 1970.")
    os.environ["SOURCE_DATE_EPOCH"] = value
    return int(value)
