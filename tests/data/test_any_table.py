"""A random table, written in any layout that we read, comes back the same or is refused."""

import csv
import io
import json
from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa
import pytest
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st
from pyarrow import parquet

from benchmarks.errors import DataError
from benchmarks.layout import read_table
from benchmarks.sources import unpacked
from benchmarks.sources.base import Source
from benchmarks.spec import Spec

# Names that could pass for a split, a number, a comment, a header, a path or two cells.
NAMES = [
    "cat",
    "big cat",
    "Cessna 172",
    "Cessna 208",
    "train",
    "test tube",
    "7",
    "12",
    "#1",
    "a,b",
    "label",
    "é",
    "x.png",
]
DOMAINS = ["photo", "art_painting", "Real World"]


@st.composite
def tables(draw):
    """Rows of (number, class, split, domain, a value of no meaning)."""
    names = draw(st.lists(st.sampled_from(NAMES), min_size=2, max_size=4, unique=True))
    domains = draw(st.lists(st.sampled_from(DOMAINS), min_size=2, unique=True))
    cells = [(name, split, domain) for name in names for split in ("train", "test") for domain in domains]
    cells += draw(st.lists(st.sampled_from(cells), max_size=12))
    noise = st.sampled_from(draw(st.sampled_from([["web", "phone"], ["0", "1", "2"], ["224"]])))
    return [(n + 100, *cell, draw(noise)) for n, cell in enumerate(draw(st.permutations(cells)))]


def as_csv(rows, delimiter=","):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def placed(pattern):
    def place(row):
        return pattern.format(n=row[0], name=row[1], split=row[2], domain=row[3], noise=row[4])

    return place


def images(rows, place):
    """An image holds its row's number."""
    return [(place(row), str(row[0])) for row in rows]


def folders(pattern):
    return lambda rows, place: images(rows, placed(pattern))


def pair(name, text_of):
    def write(rows, place):
        parts = {split: [row for row in rows if row[2] == split] for split in ("train", "test")}
        return images(rows, place) + [(name.format(split), text_of(part, place)) for split, part in parts.items()]

    return write


def one(name, text_of):
    return lambda rows, place: [*images(rows, place), (name, text_of(rows, place))]


def lines(rows, place):
    return "".join(f"{place(row)} {row[1]}\n" for row in rows)


def domain_lists(rows, place):
    groups = {(split, domain): [row for row in rows if row[2:4] == (split, domain)] for _, _, split, domain, _ in rows}
    return images(rows, place) + [(f"{d}_{split}.txt", lines(part, place)) for (split, d), part in groups.items()]


def hub(rows, place):
    for split in ("train", "test"):
        part, file = [row for row in rows if row[2] == split], io.BytesIO()
        columns = {"image": [{"bytes": str(row[0]).encode()} for row in part], "label": [row[1] for row in part]}
        parquet.write_table(pa.table(columns | {"source": [row[4] for row in part]}), file)
        yield f"data/{split}-00000-of-00001.parquet", file.getvalue()


def arrays(rows, place):
    file, parts = io.BytesIO(), {split: [row for row in rows if row[2] == split] for split in ("train", "test")}
    pixels = {f"x_{s}": np.array([[list(str(row[0]).encode())] for row in part], np.uint8) for s, part in parts.items()}
    np.savez(file, **pixels, **{f"y_{split}": [row[1] for row in part] for split, part in parts.items()})
    return [("all.npz", file.getvalue())]


def records(rows, place):
    return "\n".join(json.dumps({"file_name": place(row), "label": row[1], "source": row[4]}) for row in rows)


def coop(rows, place):
    ranks = sorted({row[1] for row in rows})
    assume(not "".join(ranks).isdigit())  # or else either column could name the classes
    return json.dumps({s: [[place(r), ranks.index(r[1]), r[1]] for r in rows if r[2] == s] for s in ("train", "test")})


def table(header, *columns, delimiter=","):
    def text_of(rows, place):
        cells = [[place(row) if index is None else row[index] for index in columns] for row in rows]
        return as_csv([header.split()] * bool(header) + cells, delimiter)

    return text_of


def flagged(rows, place):
    return as_csv([["path", "label", "fold"], *([place(row), row[1], int(row[2] == "test")] for row in rows)])


def coda(rows, place):
    return yaml.safe_dump({"data": [*map(place, rows)], "targets": [row[1] for row in rows]})


def stray(rows, place):
    place = placed("{split}/{name}/{n}.png")
    return one("meta.csv", table("path split source", None, 2, 4))(rows, place)


PLAIN = {
    "folders": folders("{split}/{name}/{n}.png"),
    "lines": pair("{}.txt", lines),
    "two tables": pair("lists/{}.csv", table("id label source file", 0, 1, 4, None, delimiter=";")),
    "one table": one("labels.csv", table("path split label source", None, 2, 1, 4)),
    "json lines": pair("{}.jsonl", records),
    "coop": one("split_zhou_Mine.json", coop),
    "yaml": pair("mine_{}.yaml", coda),
    "parquet": hub,
    "npz": arrays,
}
BY_DOMAIN = {
    "domains in splits": folders("{split}/{domain}/{name}/{n}.png"),
    "splits in domains": folders("{domain}/{split}/{name}/{n}.png"),
    "lists by domain": domain_lists,
    "a column of domains": one("all.tsv", table("file class domain split", None, 1, 3, 2, delimiter="\t")),
}
OPEN = {
    "folders in classes": folders("{split}/{name}/{noise}/{n}.png"),
    "splits in classes": folders("{name}/{split}/{n}.png"),
    "no header": one("labels.csv", table("", 4, None, 1, 2)),
    "no titles": pair("{}.csv", table("image y animal", None, 4, 1)),
    "flags": one("labels.csv", flagged),
    "a stray table": stray,
}
PLACES = ["{n}.png", "my images/{n}.png", "#{n}.png", "{name}/{n}.png", "{domain}/{name}/{n}.png", "{noise}/{n}.png"]


def read_back(files, **choices):
    source = Source("memory")
    for name, text in files:
        source.add(name, "stamp", partial(io.BytesIO, text if isinstance(text, bytes) else text.encode()))
    unpacked(source)

    def number(name):
        content = source.read(name)
        return int(content[-9::3] if name.endswith(".ppm") else content)

    return [(number(row.image), *row[1:]) for row in read_table(source, Spec("mine", **choices)).rows]


def assert_same(found, rows, by_domain):
    """A class may take the name of its folder, and a number may gain zeros."""
    assert Counter((n, split, by_domain * domain) for n, _, split, domain in found) == Counter(
        (n, split, by_domain * domain) for n, _, split, domain, _ in rows
    )
    name_of = {row[0]: row[1] for row in rows}
    assert all(label.lstrip("0") == name_of[number] for number, label, *_ in found)


@pytest.mark.parametrize("layout", [*PLAIN, *BY_DOMAIN, *OPEN])
@given(rows=tables(), place=st.sampled_from(PLACES), with_domains=st.booleans())
def test_a_table_is_never_read_differently(layout, rows, place, with_domains):
    by_domain = with_domains and layout in BY_DOMAIN
    files = list((PLAIN | BY_DOMAIN | OPEN)[layout](rows, placed(place)))
    try:
        found = read_back(files, domains=("photo",) * by_domain)
    except DataError:
        # Refusing everything must not pass.
        assert layout in OPEN or by_domain != (layout in BY_DOMAIN) or "noise" in place, "it has one reading"
    else:
        assert_same(found, rows, by_domain)
