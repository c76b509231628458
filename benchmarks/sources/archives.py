"""Zip and tar files. They are never unpacked."""

import io
import lzma
import posixpath
import tarfile
import threading
import zipfile
import zlib
from pathlib import Path, PureWindowsPath
from typing import IO

from benchmarks.errors import DataError
from benchmarks.files import stamp_of
from benchmarks.limits import MAX_ARCHIVE_BYTES
from benchmarks.sources.base import OTHER_FORMATS, Source

# RuntimeError is what zipfile raises for an encrypted member or an unknown compression.
READ_ERRORS = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError)
_UTF8_FLAG = 0x800
_HEAD_BYTES = 32 * 10**6


def is_web_page(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html"))


def open_archive(path: Path) -> Source:
    if is_web_page(path):
        raise DataError(f"{path} is a web page, not an archive: the download was refused. Get it again in a browser")
    if path.suffix.lower() in (".txt", ".csv", ".tsv", ".json", ".jsonl"):
        raise DataError(f"{path} is not an archive. For a list of images, give the folder that holds it and the images")
    try:
        # An uncompressed tar whose last member is a zip also looks like a zip, so tar is tried first.
        return TarSource(path) if tarfile.is_tarfile(path) else ZipSource(path)
    except (*READ_ERRORS, UnicodeDecodeError) as error:
        raise DataError(
            f"{path} is not a whole zip or tar archive ({error}). Get it again, or unpack it and give the folder. "
            + OTHER_FORMATS
        ) from error


class _Archive(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(str(path))
        self._stamp = stamp_of(path)
        self._unpacked_bytes = 0

    def _add_member(self, raw_name: str, size: int, is_folder: bool) -> str | None:
        raw_name = raw_name.replace("\\", "/")
        if PureWindowsPath(raw_name).anchor or ".." in raw_name.split("/"):
            raise DataError(f"{self.describe(raw_name)} would land outside the archive's folder, so it is refused")
        self._unpacked_bytes += size
        if self._unpacked_bytes > MAX_ARCHIVE_BYTES:
            raise DataError(f"{self.location} unpacks to more than the limit of {MAX_ARCHIVE_BYTES / 1e9:g} GB")
        return self._add(raw_name, None if is_folder or raw_name.endswith("/") else self._stamp)


def _name_of(member: zipfile.ZipInfo) -> str:
    """Many packers write UTF-8 without saying so. Other bytes are kept, as in the name of a file on disk."""
    name = member.orig_filename
    return name if member.flag_bits & _UTF8_FLAG else name.encode("cp437").decode(errors="surrogateescape")


class ZipSource(_Archive):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._zip = zipfile.ZipFile(path)
        self._members = {
            name: member
            for member in self._zip.infolist()
            if (name := self._add_member(_name_of(member), member.file_size, member.is_dir()))
        }

    def open(self, name: str) -> IO[bytes]:
        return self._zip.open(self._members[name])

    def _size(self, name: str) -> int:
        return self._members[name].file_size

    def _read(self, name: str) -> bytes:
        return self._zip.read(self._members[name])


class TarSource(_Archive):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._tar = tarfile.open(path, encoding="utf-8")  # noqa: SIM115  (open for as long as the data is used)
        self.is_sequential = not isinstance(self._tar.fileobj, io.BufferedReader)
        self._lock = threading.Lock()
        self._members: dict[str, tarfile.TarInfo] = {}
        for member in self._tar:
            if name := self._add_member(member.name, member.size, member.isdir()):
                self._members[name] = member
        self._require_end_marker()
        self._follow_links()

    def _require_end_marker(self) -> None:
        """tarfile takes a cut between two members for the end."""
        stream = self._tar.fileobj
        assert stream is not None
        stream.seek(self._tar.offset)
        if stream.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise EOFError("it ends early")

    def _follow_links(self) -> None:
        files = {posixpath.normpath(member.name): member for member in self._tar if member.isfile()}
        for name, member in self._members.items():
            if member.issym() or member.islnk():
                folder = posixpath.dirname(member.name) if member.issym() else ""
                target = files.get(posixpath.normpath(posixpath.join(folder, member.linkname)))
                if target is None:
                    raise DataError(
                        f"{self.describe(name)} links to {member.linkname}, which is not a file in the archive; "
                        "pack it again with `tar --dereference`"
                    )
                self._members[name] = target

    def open(self, name: str) -> IO[bytes]:
        """A copy of its start, since a seek backwards would unpack a compressed tar again."""
        return io.BytesIO(self._read(name, _HEAD_BYTES))

    def _size(self, name: str) -> int:
        return self._members[name].size

    def _read(self, name: str, most: int = -1) -> bytes:
        with self._lock:
            stream = self._tar.extractfile(self._members[name])
            return stream.read(most) if stream else b""
