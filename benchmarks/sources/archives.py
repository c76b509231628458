"""Zip and tar files. They are never unpacked."""

import io
import posixpath
import tarfile
import zipfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import IO

from benchmarks.errors import READ_ERRORS, DataError
from benchmarks.files import stamp_of
from benchmarks.limits import MAX_ARCHIVE_BYTES, MAX_IMAGE_BYTES
from benchmarks.sources.base import OTHER_FORMATS, Opener, Source

_UTF8_FLAG = 0x800
_Members = Iterator[tuple[str, int, Opener | None]]
"""The name, size and opener of each member. A folder has no opener."""


def is_web_page(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(512).lstrip().lower().startswith((b"<!doctype html", b"<html"))


def add_archive(source: Source, path: Path) -> None:
    if is_web_page(path):
        raise DataError(f"{path} is a web page, not an archive: the download was refused. Get it again in a browser")
    if path.suffix.lower() in (".txt", ".csv", ".tsv", ".json", ".jsonl"):
        raise DataError(f"{path} is not an archive. For a list of images, give the folder that holds it and the images")
    stamp, unpacked = stamp_of(path), 0
    source.share_one_stream()
    try:
        # An uncompressed tar whose last member is a zip also looks like a zip, so tar is tried first.
        for raw_name, size, opener in _tar_members(path, source) if tarfile.is_tarfile(path) else _zip_members(path):
            name, unpacked = raw_name.replace("\\", "/"), unpacked + size
            if PureWindowsPath(name).anchor or ".." in name.split("/"):
                raise DataError(f"{name} in {path} would land outside the archive's folder, so it is refused")
            if unpacked > MAX_ARCHIVE_BYTES:
                raise DataError(f"{path} unpacks to more than the limit of {MAX_ARCHIVE_BYTES / 1e9:g} GB")
            source.add(name, stamp, None if name.endswith("/") else opener)
    except (*READ_ERRORS, UnicodeDecodeError) as error:
        raise DataError(
            f"{path} is not a whole zip or tar archive ({error}). Get it again, or unpack it and give the folder. "
            + OTHER_FORMATS
        ) from error


def _zip_members(path: Path) -> _Members:
    archive = zipfile.ZipFile(path)
    for member in archive.infolist():
        name = member.orig_filename
        # Many packers write UTF-8 without saying so. Other bytes are kept, as in the name of a file on disk.
        if not member.flag_bits & _UTF8_FLAG:
            name = name.encode("cp437").decode(errors="surrogateescape")
        yield name, member.file_size, partial(archive.open, member)


def _tar_members(path: Path, source: Source) -> _Members:
    archive = tarfile.open(path, encoding="utf-8")  # noqa: SIM115  (open for as long as the data is used)
    source.is_sequential |= not isinstance(archive.fileobj, io.BufferedReader)
    for member in archive:
        if not (member.issym() or member.islnk()):
            yield member.name, member.size, None if member.isdir() else partial(_open_in_tar, archive, member)
    # tarfile takes a cut between two members for the end.
    assert archive.fileobj is not None
    archive.fileobj.seek(archive.offset)
    if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
        raise EOFError("it ends early")
    yield from _tar_links(archive, path)


def _tar_links(archive: tarfile.TarFile, path: Path) -> _Members:
    files = {posixpath.normpath(member.name): member for member in archive if member.isfile()}
    for link in (member for member in archive if member.issym() or member.islnk()):
        folder = posixpath.dirname(link.name) if link.issym() else ""
        if not (target := files.get(posixpath.normpath(posixpath.join(folder, link.linkname)))):
            raise DataError(
                f"{link.name} in {path} links to {link.linkname}, which is not a file in the archive; "
                "pack it again with `tar --dereference`"
            )
        yield link.name, 0, partial(_open_in_tar, archive, target)


def _open_in_tar(archive: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes]:
    """Open a member. A small one is copied, since a seek backwards would unpack a compressed tar again."""
    stream = archive.extractfile(member) or io.BytesIO()
    return stream if member.size > MAX_IMAGE_BYTES else io.BytesIO(stream.read())
