"""The message for data that no preset explains: the causes, what is there, and a benchmark file to fill in."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from msgspec.structs import replace

from benchmarks.errors import DataError, quoted
from benchmarks.layout.contents import Contents
from benchmarks.layout.folders import FolderTree
from benchmarks.layout.reader import Reader
from benchmarks.layout.table import Keys, Question
from benchmarks.spec import Counts, Spec

_MOST_OFFERED = 5
_MOST_TRIED = 12
_MOST_SHOWN = 6
_DEEPEST_SHOWN = 3


class _Offer(NamedTuple):
    keys: Keys
    counts: Counts
    outcome: str
    """What these keys give, in words."""


def refusal(
    problems: list[str], drafts: Iterable[Keys], contents: Contents, spec: Spec, untrained_ok: bool
) -> DataError:
    """Build the message. `drafts` are keys that may read the data, and only those that do are offered."""
    location = contents.source.location
    lines = [f"{location} cannot be read as it stands:"]
    lines += [f"- {problem}" for problem in list(dict.fromkeys(problems))[:_MOST_SHOWN]]
    lines += ["", "It holds:", *_folder_lines(contents.tree), *_list_lines(contents)]
    offers: list[_Offer] = []
    for keys in islice(drafts, _MOST_TRIED):
        offers += _readable(keys, contents, spec, untrained_ok)
        if len(_worth_offering(offers)) >= _MOST_OFFERED:
            break
    return DataError("\n".join([*lines, "", *_benchmark_file(_worth_offering(offers), spec, location)]))


def _worth_offering(offers: list[_Offer]) -> dict[str, Keys]:
    """Return the keys for each outcome. Beside the data's own splits, none is drawn from a mere part of it."""
    with_split = [offer for offer in offers if offer.counts.test]
    drawn = [offer for offer in offers if not offer.counts.test and offer.counts.train > offer.counts.classes]
    if with_split:
        most_images = max(offer.counts.train + offer.counts.test for offer in offers)
        drawn = [offer for offer in drawn if offer.counts.train == most_images]
    by_outcome: dict[str, Keys] = {}
    for offer in with_split + drawn:
        by_outcome.setdefault(offer.outcome, offer.keys)
    return by_outcome


def _readable(keys: Keys, contents: Contents, spec: Spec, untrained_ok: bool) -> Iterator[_Offer]:
    """Read the data with these keys, and with each answer to what they leave open. Yield those that give a table."""
    try:
        table = Reader(contents, replace(spec, **keys), untrained_ok).read()
    except Question as question:
        for answer in question.answers[:_MOST_OFFERED]:
            if not answer.items() <= keys.items():
                yield from islice(_readable(keys | answer, contents, spec, untrained_ok), _MOST_OFFERED)
    except DataError:
        return
    else:
        classes = quoted(sorted({row.label for row in table.rows}), 3)
        domains = sorted({row.domain for row in table.rows if row.split == "train"} - {""})
        if domains and not spec.domains:
            keys = keys | {"domains": tuple(domains)}
        tested = min((row.image for row in table.rows if row.split == "test"), default=None)
        trained = min((row.image for row in table.rows if row.split == "train"), default=None)
        outcome = f"{table.counts}: {classes}; trained on images such as {trained}"
        if tested:
            outcome += f", and tested on {tested}"
        yield _Offer(keys, table.counts, outcome)


def _folder_lines(tree: FolderTree) -> list[str]:
    lines = []
    if loose := tree.images_in.get(""):
        lines.append(f"  {len(loose):,} images in no folder, such as {loose[0]}")
    if tree.top:
        lines.append(f"  {tree.top}/  {tree.totals[tree.top]:,} images")
    return lines + _lines_below(tree, tree.top, 2 if tree.top else 1, _MOST_SHOWN)


def _lines_below(tree: FolderTree, folder: str, depth: int, most: int) -> list[str]:
    children = tree.children(folder)
    lines = []
    for child in children[:most]:
        lines.append(f"{'  ' * depth}{child.rpartition('/')[2]}/  {tree.totals[child]:,} images")
        if depth < _DEEPEST_SHOWN + bool(tree.top):
            lines += _lines_below(tree, child, depth + 1, 2)
    if len(children) > most:
        lines.append(f"{'  ' * depth}and {len(children) - most:,} more")
    return lines


def _list_lines(contents: Contents) -> list[str]:
    lists = contents.side_files.lists
    lines = []
    for item in lists[:_MOST_SHOWN]:
        cells = ", ".join(f"{column.key}={column.cells[0][:40]!r}" for column in item.columns[:12] if column.cells)
        lines.append(f"  {item.name}  {len(item):,} rows; the first has {cells}")
    if len(lists) > _MOST_SHOWN:
        lines.append(f"  and {len(lists) - _MOST_SHOWN:,} more lists")
    if others := [*contents.side_files.unread, *contents.side_files.unopened, *contents.side_files.strays]:
        lines.append(f"  other files: {quoted(others)}")
    return lines


def _benchmark_file(offers: dict[str, Keys], spec: Spec, location: str) -> list[str]:
    if spec.file:
        lines = [f"Mend the data, or put these keys into {spec.file}:", ""]
    else:
        name = re.sub(r"[^\w.+-]+", "-", f"my-{spec.name}")[:60]
        lines = ["Mend the data, or save this benchmark file as mine.yaml and give that as --bench:", ""]
        lines += _key_lines({"name": name, "path": location, "domains": spec.domains})
    if not offers and spec.train:
        return []
    lines.append("## Give `train`, and `test` if there is one: a folder, a list, or a pattern such as a/{class}_*.jpg")
    if offers:
        lines.append("## If a choice below is what you mean, just remove the # from its lines.")
    for outcome, keys in islice(offers.items(), _MOST_OFFERED):
        lines += [f"## This gives {outcome}", *(f"# {line}" for line in _key_lines(keys))]
    return lines


def _key_lines(keys: Keys) -> list[str]:
    lines = []
    for key, value in keys.items():
        if isinstance(value, tuple) and len(value) == 1 and key != "domains":
            value = value[0] or ("." if key == "train" else "")
        if value != ():
            lines.append(f"{key}: {json.dumps(value, ensure_ascii=False)}")
    return lines
