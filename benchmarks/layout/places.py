"""Finds the folders and lists that `train` and `test` name in a benchmark file."""

import glob
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from benchmarks.errors import DataError
from benchmarks.layout.contents import Contents
from benchmarks.layout.paths import compiled, normal
from benchmarks.layout.shards import require_all_shards
from benchmarks.spec import Spec


class Place(NamedTuple):
    """A folder, a list or a pattern of images, with the split and the domain of all its images."""

    name: str
    split: str
    domain: str


def files_on_disk(pattern: str) -> list[str]:
    """Return the files that an absolute path or pattern names."""
    if Path(pattern).is_file():
        return [pattern]
    names = glob.glob(re.sub(r"\{domain[^}]*\}", "*", pattern), recursive=True)  # noqa: PTH207
    return sorted(name for name in names if Path(name).is_file())


def located(place: str, home: Path, contents: Contents) -> str:
    """Return what a benchmark file in the folder `home` names: a name in the data, or else an absolute path."""
    source = contents.source
    name = normal(place)
    local = (home / Path(place).expanduser()).resolve()
    is_inside = local.is_relative_to(source.location)
    from_home = normal(str(local.relative_to(source.location))) if is_inside else str(local)
    if from_home and local.is_file():
        if name in source.files and source.read(name) != local.read_bytes():
            raise DataError(f"{place} could be {local} or {source.describe(name)}; move the benchmark file away")
        return name if name in source.sheets else from_home
    if "{class" in name and not (is_inside and _fits_no_image(name, contents)):
        return name
    return name if "{class" not in name and _meant(name, contents) else from_home


def _fits_no_image(pattern: str, contents: Contents) -> bool:
    return not any(map(image_pattern(pattern).fullmatch, contents.images.names))


def image_pattern(pattern: str) -> re.Pattern[str]:
    """Compile a pattern with {class}. If it ends with a folder, it takes all the images inside."""
    ends_with_field = re.search(r"(^|/)\{[^/]*\}$", pattern)
    return compiled(pattern, "/.*" if ends_with_field else "(?:/.*)?")


def places_of(spec: Spec, contents: Contents) -> list[Place]:
    places = []
    for split, given in (("train", spec.train), ("test", spec.test)):
        for place in given:
            meant = {place: ""} if "{class" in place else _meant(place, contents)
            if not meant:
                advice = "; a pattern of images needs {class}" if "*" in place else ""
                raise DataError(f"{place} is neither a list nor a folder of {contents.source.location}{advice}")
            if place not in meant:
                require_all_shards(meant)
            places += [Place(name, split, domain) for name, domain in meant.items()]
    return places


def _meant(place: str, contents: Contents) -> dict[str, str]:
    """Return the folders of images that a name or pattern means, or else the lists. Each comes with its domain."""
    source = contents.source
    if arrays := [name for name in source.sheets if name.startswith(f"{place}/") and place in source.files]:
        return dict.fromkeys(arrays, "")
    if not place or place in source.folders or place in source.files or place in source.sheets:
        return {place: ""}
    if place.startswith("/"):
        return {place: ""} if Path(place).is_file() else _fitting(place, files_on_disk(place))
    return (
        _fitting(place, contents.tree.totals)
        or _fitting(place, {*contents.other_files} - {name.rpartition("/")[0] for name in source.sheets})
        or _fitting(place, source.sheets)
    )


def _fitting(pattern: str, names: Iterable[str]) -> dict[str, str]:
    matches = map(compiled(pattern).fullmatch, sorted(names))
    return {match[0]: match.groupdict().get("domain", "") for match in matches if match}
