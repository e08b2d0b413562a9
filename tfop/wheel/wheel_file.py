"""Reads and writes a wheel."""

from __future__ import annotations

import stat
import zipfile
from dataclasses import dataclass
from pathlib import Path

from wheel.wheelfile import WheelFile, get_zipinfo_datetime  # type: ignore[import-untyped]

from tfop.base.errors import UserError
from tfop.wheel.members import Member, Members, fix_timestamp, name_in_archive, path_of

# These describe the old content, so they do not survive a change.
_RECORDS = ("RECORD", "RECORD.jws", "RECORD.p7s")
_UNIX = 3


@dataclass
class Wheel:
    name: str  # It is the file's name up to the tag, such as acme-1.0.
    tag: str
    members: Members

    @classmethod
    def read(cls, path: Path) -> Wheel:
        members = {}
        with zipfile.ZipFile(path) as archive:
            for entry in archive.infolist():
                if not entry.is_dir():
                    is_program = bool(entry.external_attr >> 16 & stat.S_IXUSR)
                    members[path_of(entry.filename)] = Member(archive.read(entry), is_program)
        name, *tag = path.stem.rsplit("-", 3)
        return cls(name, "-".join(tag), members)

    @property
    def dist_info(self) -> Path:
        tops = (Path(path.parts[0]) for path in self.members)
        return next(top for top in tops if top.suffix == ".dist-info")

    @property
    def metadata(self) -> bytes:
        return self.members[self.dist_info / "METADATA"].content

    @metadata.setter
    def metadata(self, text: bytes) -> None:
        self.members[self.dist_info / "METADATA"] = Member(text)

    def installed_files(self) -> Members:
        """All but the metadata."""
        dist_info = self.dist_info
        return {p: member for p, member in self.members.items() if dist_info not in p.parents}

    def retag(self, tag: str) -> None:
        path = self.dist_info / "WHEEL"
        old = self.members.get(path, Member(b"Wheel-Version: 1.0\nGenerator: tfop"))
        lines = filter(None, old.content.decode().splitlines())
        kept = [line for line in lines if not line.startswith(("Tag:", "Root-Is-Purelib:"))]
        text = "\n".join([*kept, "Root-Is-Purelib: false", f"Tag: {tag}", ""])
        self.members[path], self.tag = Member(text.encode()), tag

    def write(self, folder: Path) -> Path:
        """The same members always give the same bytes."""
        folder.mkdir(parents=True, exist_ok=True)
        destination = folder / f"{self.name}-{self.tag}.whl"
        dist_info, time = self.dist_info, get_zipinfo_datetime(fix_timestamp())
        paths = self.members.keys() - {dist_info / name for name in _RECORDS}
        with WheelFile(destination, "w") as archive:
            archive.record_path = name_in_archive(dist_info / "RECORD")
            # The standard asks for the metadata at the end.
            for path in sorted(paths, key=lambda path: (dist_info in path.parents, path.parts)):
                entry = zipfile.ZipInfo(name_in_archive(path), time)
                if entry.filename.splitlines() != [entry.filename]:  # pip would misread RECORD.
                    raise UserError(f"The name {entry.filename!r} has a line break. Rename it.")
                entry.create_system = _UNIX
                entry.external_attr = (stat.S_IFREG | self.members[path].mode) << 16
                archive.writestr(entry, self.members[path].content, zipfile.ZIP_DEFLATED)
        return destination
