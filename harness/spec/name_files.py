"""Reads the files in which users give class names and templates. What cannot be placed is refused."""

import ast
import csv
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from benchmarks.layout.labels import number_in
from harness.errors import UsageError
from harness.spec.text import read_text
from harness.spec.values import convert
from harness.spec.yamlfile import SUFFIXES, read_plain

_STRUCTURED = (*SUFFIXES, ".json")
_COLUMN_MARKS = ",;\t|"
WORDNET_ID = r"n\d{8}"


def read_names(path: Path, classes: Sequence[str]) -> dict[str, str]:
    """Return the names in a mapping, in lines that start with a class, or in a plain list."""
    if path.suffix.lower() in _STRUCTURED:
        content = read_plain(path)
        if isinstance(content, list):
            return names_by_class(convert(content, list[str], str(path)), classes, str(path))
        return names_by_class(convert(content, dict[str, str], str(path)), classes, str(path))
    lines = [line.strip() for line in read_text(path).splitlines() if line.strip(f" {_COLUMN_MARKS}")]
    keyed = _keyed_lines(lines, classes, path)
    if 2 * len(keyed) > min(len(lines), len(classes)):
        return keyed
    if all(number_in(re.split(f"[{_COLUMN_MARKS}]", line)[-1]) is not None for line in lines[1:] or lines):
        raise UsageError(f"the lines of {path} end in numbers; put each class first, as in `3, golden retriever`")
    if _are_numbered(lines, r"^\d+") or _are_numbered(lines, r"[\s:=](\d+)$"):
        raise UsageError(
            f"the lines of {path} are numbered, but do not start with the data's classes, such as {classes[0]}; "
            "write each as in `3, golden retriever`"
        )
    names = [re.sub(r"""^(["'])(.*)\1$""", r"\2", line.rstrip(_COLUMN_MARKS)) for line in lines]
    return names_by_class(names, classes, str(path))


def _are_numbered(lines: list[str], pattern: str) -> bool:
    """Return whether the numbers at this place in the lines count them, from 0 or from 1 and in any order."""
    numbers = sorted(int(number) for line in lines for number in re.findall(pattern, line))
    if len({re.sub(pattern, "", line) for line in lines}) == 1:
        return False  # in names such as "Type 1" and "Type 2", only the number tells the classes apart
    return numbers in (list(range(len(lines))), list(range(1, len(lines) + 1)))


def names_by_class(given: Mapping[str, str] | Sequence[str], classes: Sequence[str], source: str) -> dict[str, str]:
    """Return given names under the data's own spelling of each class, in which 3 may be 03."""
    if isinstance(given, Mapping):
        spelt = _spellings(classes)
        return {spelt[key]: name for key, name in given.items() if key in spelt}
    if all(map(str.isdecimal, classes)):
        ordered = sorted(classes, key=int)
    elif all(re.fullmatch(WORDNET_ID, name) for name in classes):
        ordered = sorted(classes)
    else:
        raise UsageError(
            f"{source} is a plain list, and the classes are no numbers, so it is unclear which name is whose. "
            f"Start each line with its class, as in `{classes[0]}, golden retriever`"
        )
    if len(given) != len(classes):
        raise UsageError(
            f"{source} is a plain list of {len(given)} names, and there are {len(classes)} classes. "
            f"Take out any title, or start each line with its class, as in `{classes[0]}, golden retriever`"
        )
    return dict(zip(ordered, given, strict=True))


def _spellings(classes: Sequence[str]) -> dict[str, str]:
    """Return the class that each way of writing one means."""
    unpadded = {str(int(name)): name for name in classes if name.isdecimal()}
    return unpadded | {name: name for name in classes}


def _keyed_lines(lines: list[str], classes: Sequence[str], path: Path) -> dict[str, str]:
    """Return the names on the lines that start with a class. Other lines, such as a header, are passed over."""
    spelt, names = _spellings(classes), dict[str, str]()
    keys = "|".join(map(re.escape, sorted(spelt, key=len, reverse=True)))
    line_pattern = re.compile(rf'"?({keys})"?(?: *([{_COLUMN_MARKS}:=]|- )| |$)(.*)')
    for found in filter(None, map(line_pattern.fullmatch, lines)):
        key, mark, rest = found.groups("")
        cells = [rest.strip(' ",;\t')]
        if mark and mark in _COLUMN_MARKS:
            cells = next(csv.reader([rest.strip()], delimiter=mark, skipinitialspace=True), [])
        name, *further = [cell.strip() for cell in cells if cell.strip()] or ["" if mark else key]
        if further:
            raise UsageError(
                f"{path} has more than two columns, as in {found[0]!r}. Keep only the class and its name, "
                "and put a name with a comma in quotes"
            )
        if names.setdefault(spelt[key], name) != name:
            raise UsageError(f"{path} gives more than one name to {key}")
    return names


def read_templates(path: Path) -> list[str]:
    """Return the templates of a JSON, YAML or Python list, or of a text with one on each line."""
    if path.suffix.lower() in _STRUCTURED:
        content = read_plain(path)
        if isinstance(content, dict) and len(content) == 1:
            (content,) = content.values()
        return convert(content, list[str], str(path))
    text = read_text(path).strip()
    if path.suffix.lower() == ".py":
        text = re.sub(r"\A(#.*\s*)+", "", text)
    if not re.match(r"""(\w+ *= *)?\[|["']""", text):
        lines = [line.strip() for line in text.splitlines() if line.strip()]
        return [line.removeprefix("- ") for line in lines] if all(line.startswith("- ") for line in lines) else lines
    inside = re.sub(r"^(\w+ *= *)?\[|\]$", "", text)
    try:
        templates = ast.literal_eval("[" + re.sub(r"""(["']) *\r?\n""", r"\1,\n", inside) + "]")
    except (SyntaxError, ValueError, TypeError, RecursionError):
        raise UsageError(f"{path} is no list of quoted templates; write one on each line, with no quotes") from None
    return convert(templates, list[str], str(path))
