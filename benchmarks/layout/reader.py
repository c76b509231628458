"""Reads the folders, patterns and lists that a benchmark file names."""

import csv
import glob
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import yaml
from msgspec.structs import replace

from benchmarks.decode import is_image
from benchmarks.errors import DataError, quoted
from benchmarks.layout.cells import NAMES_AN_IMAGE, read_cells
from benchmarks.layout.columns import column_choices
from benchmarks.layout.images import is_picture
from benchmarks.layout.lists import NO_COLUMN, ImageList
from benchmarks.layout.paths import ImagePaths, compiled, normal
from benchmarks.layout.table import Row, Senseless, Table, checked, named, relabelled
from benchmarks.layout.words import folder_role, role_of, split_named, subject_of
from benchmarks.limits import MAX_IMAGE_BYTES
from benchmarks.sources.archives import READ_ERRORS
from benchmarks.sources.base import Source
from benchmarks.spec import ClassDepth, Spec


class Part(NamedTuple):
    """A folder, a pattern of images or a list, and what holds for all its images."""

    place: str | ImageList
    split: str
    domain: str


class Reader:
    def __init__(self, source: Source, untrained_ok: bool) -> None:
        self.source, self.untrained_ok = source, untrained_ok
        self.images = ImagePaths([name for name, opener in source.openers.items() if is_picture(name, opener)])
        self.open_list = cache(self._open_list)
        self.filled = {name.rpartition("/")[0] for name in self.images.names}
        self.children: dict[str, set[str]] = defaultdict(set)
        """The folders in each folder that lead to images."""
        for folder in self.filled:
            while folder:
                self.children[posixpath.dirname(folder)].add(folder)
                folder = posixpath.dirname(folder)

    def text(self, name: str) -> str:
        """Of a file in the data, or of one outside it by its absolute path."""
        if name not in self.source.files and Path(name).stat().st_size > MAX_IMAGE_BYTES:
            raise DataError(f"{name} is larger than the limit of {MAX_IMAGE_BYTES:,} bytes")
        content = self.source.read(name) if name in self.source.files else Path(name).read_bytes()
        return content.decode("utf-8-sig", errors="backslashreplace")

    def _open_list(self, name: str) -> ImageList | None:
        """None if the file names no image."""
        folder, file = posixpath.split(name)
        try:
            text = self.text(name)
            if file == "train_test_split.txt" and (paths := posixpath.join(folder, "images.txt")) in self.source.files:
                text = _joined_cub(self.text(paths), text)
            found = ImageList(name, *read_cells(name, text, self.images, folder), self.images)
        except DataError:
            raise
        except (*READ_ERRORS, ValueError, msgspec.DecodeError, csv.Error, yaml.YAMLError) as error:
            raise DataError(f"cannot read the list {name}: {' '.join(str(error).split())}") from error
        if not found.paths and (not text.strip() or re.search(NAMES_AN_IMAGE, text, re.IGNORECASE)):
            raise DataError(f"{name} lists no images in a form that is read; make it a CSV file of path,label,split")
        return found if found.paths else None

    def located(self, place: str, home: Path) -> str:
        """What a benchmark file in `home` names: a name in the data, or else an absolute path."""
        local, name = (home / Path(place).expanduser()).resolve(), normal(place)
        is_inside = local.is_relative_to(self.source.location)
        found = normal(str(local.relative_to(self.source.location))) if is_inside else str(local)
        if not (found and local.is_file()):
            return name if "{class" in name or self._meant(name) else found
        if name in self.source.files and self.text(name) != self.text(found):
            raise DataError(f"{place} could be {local} or {self.source.describe(name)}; move the benchmark file away")
        return found

    def _meant(self, place: str) -> dict[str, str]:
        """The folders of images, or else the other files, that it names. Each has its domain."""
        if not place or place in self.source.folders or place in self.source.files:
            return {place: ""}
        pattern, found = compiled(place), dict[str, str]()
        outside = glob.glob(re.sub(r"\{domain[^}]*\}", "*", place), recursive=True) if place[0] == "/" else []  # noqa: PTH207
        others = (name for name in self.source.files if not is_image(name))
        for names in (outside, {folder for inside in self.children.values() for folder in inside}, others):
            matches = filter(None, map(pattern.fullmatch, sorted(names)))
            found = found or {match[0]: match.groupdict().get("domain", "") for match in matches}
        return found or ({place: ""} if place[0] == "/" and Path(place).is_file() else {})

    def parts(self, spec: Spec) -> Iterator[Part]:
        for split, places in (("train", spec.train), ("test", spec.test)):
            for place in places:
                if not (meant := {place: ""} if "{class" in place else self._meant(place)):
                    advice = "; a pattern of images needs {class}" * ("*" in place)
                    raise DataError(f"{place} is neither a list nor a folder of {self.source.location}{advice}")
                for name, domain in meant.items():
                    if name not in self.source.files and not name.startswith("/"):
                        yield Part(name, split, domain)
                    elif found := self.open_list(name):
                        yield Part(found, split, domain)
                    else:
                        raise DataError(f"{name} does not list images; expected lines of a path and a label")

    def root(self, folder: str, is_split: bool) -> str:
        """Past lone folders that only wrap the classes. In a split, as in train/images/, one could also be a class."""
        while len(self.children[folder]) == 1:
            name = posixpath.basename(only := min(self.children[folder]))
            is_a_wrapper = not subject_of(name) or name == posixpath.basename(folder)
            if not (is_a_wrapper if is_split else self.children[only]):
                break
            folder = only
        return folder

    def readings(self, spec: Spec) -> Iterator[tuple[Spec, Table | DataError]]:
        """One for each way to choose the columns and the class folders, where `spec` leaves them open."""
        parts = list(self.parts(spec))
        lists = [part.place for part in parts if isinstance(part.place, ImageList)]
        is_confirmed = False
        for choice in column_choices(spec, lists) if lists else [spec]:
            # Once a column has said which folders are the classes, the others are no reading.
            if is_confirmed and choice.label_column == NO_COLUMN:
                continue
            try:
                table = self._read(choice, parts)
                is_confirmed |= table.follows_folders and choice.label_column != NO_COLUMN
                yield choice, table
            except _Nested as nested:
                for deeper in self._depths(choice, nested.names, by_folders=not lists):
                    yield from self.readings(deeper)
            except DataError as error:
                yield choice, error

    def _depths(self, spec: Spec, inner: list[str], by_folders: bool) -> Iterator[Spec]:
        """`inner` are the names of the folders on the second level."""

        def under(folders: tuple[str, ...], pattern: str) -> tuple[str, ...]:
            return tuple(posixpath.join(glob.escape(self.root(name, bool(spec.test))), pattern) for name in folders)

        splits = {split_named(name): name for name in inner}
        if by_folders and not spec.test and splits.keys() >= {"train", "test"}:
            train, test = (under(spec.train, f"{{class}}/{splits[split]}") for split in ("train", "test"))
            yield replace(spec, train=train, test=test)
        if by_folders and (spec.domains or len(set(inner)) < len(inner)):
            yield replace(spec, train=under(spec.train, "{domain}/{class}"), test=under(spec.test, "{domain}/{class}"))
        if not (by_folders and spec.domains):
            yield from (replace(spec, class_depth=depth) for depth in (1, "last"))

    def _read(self, spec: Spec, parts: list[Part]) -> Table:
        labelled, foldered, lists = list[Row](), list[Row](), list[str]()
        for place, split, domain in parts:
            if isinstance(place, ImageList):
                rows = _with_split(place.rows(spec, split, domain), spec)
                if spec.domains and not (domain or spec.domain_column):
                    rows = [row._replace(domain="".join(row.image.split("/")[-3:-2])) for row in rows]
                if spec.label_column == NO_COLUMN:
                    foldered += _by_folders(rows)
                else:
                    labelled += rows
                lists.append(place.name)
            elif "{class" in place:
                foldered += self._pattern(place, split)
            else:
                foldered += self._folder(self.root(place, bool(spec.test)), split, domain)
        rows = _classes(foldered, spec.class_depth)
        table = named([row for row in labelled + rows if row.image]) if labelled else Table(rows, [], True)
        if lists:
            what = "split is that" if table.counts.test else "labels are those"
            table.notes.insert(0, f"the {what} of {' and '.join(lists) if len(lists) < 3 else quoted(lists, 2)}")
        elif spec.test and role_of(posixpath.basename(spec.test[0])) == "val":
            table.notes.append(f"the test images are those in {spec.test[0]}/")
        return checked(table, self.source.location, self.untrained_ok)

    def _pattern(self, pattern: str, split: str) -> list[Row]:
        """A pattern that ends with a folder takes all the images inside."""
        regex = compiled(pattern, "/.*" if re.search(r"(^|/)\{[^/]*\}$", pattern) else "(?:/.*)?")
        matches = filter(None, map(regex.fullmatch, self.images.names))
        if rows := [Row(match[0], match["class"], split, match.groupdict().get("domain", "")) for match in matches]:
            return rows
        raise DataError(f"{pattern!r} fits no image in {self.source.location}, such as {self.images.names[0]}")

    def _folder(self, root: str, split: str, domain: str) -> list[Row]:
        """Each image is labelled with its folder's path from `root`. An empty folder has a row with no image."""
        if not self.children[root]:
            raise DataError(f"{self.source.describe(root)} has no class folders with images")
        empty = self.source.folders - set(map(posixpath.dirname, self.source.folders)) - self.filled
        places = [(name, name.rpartition("/")[0]) for name in self.images.names] + [("", name) for name in empty]
        start = posixpath.join(root, "")
        inside = ((image, place) for image, place in places if place and place.startswith(start))
        return [Row(image, place.removeprefix(start), split, domain) for image, place in inside]


class _Nested(Exception):
    def __init__(self, names: list[str]) -> None:
        self.names = names


def _classes(rows: list[Row], depth: ClassDepth | None) -> list[Row]:
    """From folders' paths. A class has its folder's name, or its whole path where two would share a name."""
    paths = {row.label for row in rows if row.image}
    inner = {(parts[0], parts[1]) for path in paths if (parts := path.split("/"))[0] not in paths}
    if inner and not depth:
        raise _Nested([name for _, name in sorted(inner)])
    levels = None if depth == "last" else depth or 1
    cut = {path: "/".join(path.split("/")[:levels]) for path in {row.label for row in rows}}
    trained = {cut[row.label] for row in rows if row.split == "train"} or set(cut.values())
    distinct = len(set(map(posixpath.basename, trained))) == len(trained)
    return relabelled(rows, {path: posixpath.basename(name) if distinct else name for path, name in cut.items()})


def _by_folders(rows: list[Row]) -> list[Row]:
    """For the paths alone of one list. Each is labelled with its folder's path from the one that holds its group."""
    above = defaultdict(set)
    for row in rows:
        if "/" not in row.image:
            raise Senseless(f"{row.image} has no label and no class folder; set `label_column`")
        above[row.split, row.domain].add(posixpath.dirname(posixpath.dirname(row.image)))
    roots = {group: posixpath.commonpath(list(folders)) for group, folders in above.items()}
    paths = (posixpath.dirname(row.image).removeprefix(roots[row.split, row.domain]).strip("/") for row in rows)
    return [row._replace(label=path) for row, path in zip(rows, paths, strict=True)]


def _with_split(rows: list[Row], spec: Spec) -> list[Row]:
    """One list for images that lie in train/ and test/ has the split of those folders."""
    roles = [] if spec.test or spec.split_column != NO_COLUMN else [folder_role(row.image) for row in rows]
    if not {"train"} < set(roles) or "" in roles:
        return rows
    splits = {"train": "train", "test" if "test" in roles else "val": "test"}
    return [row._replace(split=splits[role]) for row, role in zip(rows, roles, strict=True) if role in splits]


def _joined_cub(paths: str, flags: str) -> str:
    """The official release of CUB has two lists that share a number for each image."""
    path_of, is_training = (
        dict(line.split(maxsplit=1) for line in text.strip().splitlines()) for text in (paths, flags)
    )
    if path_of.keys() != is_training.keys():
        raise ValueError("it does not match images.txt beside it")
    return "".join(f"{path}\t{'train' if int(is_training[number]) else 'test'}\n" for number, path in path_of.items())
