"""A random table, written in any layout that we read, comes back the same or is refused."""

import csv
import io
import json
from collections import Counter
from functools import partial
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
import yaml
from hypothesis import assume, given, settings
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
    for split, shard in product(("train", "test"), range(2)):
        part, file = [row for row in rows if row[2] == split][shard::2], io.BytesIO()
        columns = {"image": [{"bytes": str(row[0]).encode()} for row in part], "label": [row[1] for row in part]}
        parquet.write_table(pa.table(columns | {"source": [row[4] for row in part]}), file)
        yield f"data/{split}-0000{shard}-of-00002.parquet", file.getvalue()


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
    "splits in classes": folders("{name}/{split}/{n}.png"),
}
BY_DOMAIN = {
    "domains in splits": folders("{split}/{domain}/{name}/{n}.png"),
    "splits in domains": folders("{domain}/{split}/{name}/{n}.png"),
    "lists by domain": domain_lists,
    "a column of domains": one("all.tsv", table("file class domain split", None, 1, 3, 2, delimiter="\t")),
}
OPEN = {
    "folders in classes": folders("{split}/{name}/{noise}/{n}.png"),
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


STRAYS = {
    "README.md": "Photos of 100.png and others.",
    "label_encoder.pkl": b"\x80\x04\x95\x00",
    "train_log.txt": "epoch 100 loss 0.3\nepoch 101 loss 0.2\n",
    "test_results.csv": "epoch,accuracy\n100,0.5\n101,0.7\n",
    "classes.json": '["cat", "dog"]',
    "notes/val.txt": "to do",
}


def first_class_in_capitals(rows):
    name = next((row[1] for row in rows if row[1].upper() != row[1]), None)
    assume(name)
    at = next(at for at, row in enumerate(rows) if row[1] == name and row[2] == "train")
    return [*rows[:at], (rows[at][0], name.upper(), *rows[at][2:]), *rows[at + 1 :]]


def another_column(files):
    """Each table gets a first column that could be taken for the class."""
    for name, text in files:
        if name.endswith((".csv", ".tsv")):
            mark = next(mark for mark in ";\t," if mark in text.splitlines()[0])
            header, *body = text.splitlines()
            text = "\n".join([f"sex{mark}{header}", *(f"{'fm'[at % 2]}{mark}{line}" for at, line in enumerate(body))])
        yield name, text


def another_array(files):
    file, (name, content) = io.BytesIO(), files[0]
    np.savez(file, **np.load(io.BytesIO(content)), x_holdout=np.zeros((3, 1, 3), np.uint8), y_holdout=["a", "b", "a"])
    return [(name, file.getvalue())]


def damaged(damage, write, rows):
    """Return the files of a table with one damage, and words of which a refusal must have one."""
    files = list(write(rows))
    match damage:
        case "a missing shard":
            return files[1:], ["shard"]
        case "a further folder":
            return [*files, *((f"holdout/{row[1]}/9{row[0]}.png", f"9{row[0]}") for row in rows[:5])], ["holdout"]
        case "a further column":
            return list(another_column(files)), ["sex"]
        case "a further array":
            return another_array(files), ["holdout"]
        case "a blank label":
            at = next(at for at, row in enumerate(rows) if row[2] == "train")
            return list(write([*rows[:at], (rows[at][0], "", *rows[at][2:]), *rows[at + 1 :]])), ["no label"]
    return list(write(first_class_in_capitals(rows))), ["only in case"]


LISTED = ["lines", "two tables", "one table", "json lines", "yaml", "parquet", "npz", "a column of domains"]
DAMAGES = {
    "a missing shard": ["parquet"],
    "a further folder": [*PLAIN, *BY_DOMAIN],
    "a further column": ["two tables", "one table", "a column of domains"],
    "a further array": ["npz"],
    "a blank label": LISTED,
    "a letter's case": [*LISTED, "folders", "splits in classes", "domains in splits", "splits in domains"],
}


@pytest.mark.parametrize(("damage", "layout"), [(damage, layout) for damage in DAMAGES for layout in DAMAGES[damage]])
@settings(max_examples=10)
@given(rows=tables())
def test_a_damaged_table_is_the_same_or_the_refusal_names_the_damage(damage, layout, rows):
    files, words = damaged(damage, partial((PLAIN | BY_DOMAIN)[layout], place=placed("images/{n}.png")), rows)
    try:
        found = read_back(files, domains=("photo",) * (layout in BY_DOMAIN))
    except DataError as refusal:
        assert any(word in str(refusal) for word in words), str(refusal)
    else:
        assert damage == "a further column", "all else leaves something over"
        assert_same(found, rows, layout in BY_DOMAIN)


@pytest.mark.parametrize("layout", [*PLAIN, *BY_DOMAIN])
@settings(max_examples=10)
@given(rows=tables(), strays=st.sets(st.sampled_from(sorted(STRAYS)), min_size=1))
def test_a_stray_file_never_causes_a_refusal(layout, rows, strays):
    files = [*(PLAIN | BY_DOMAIN)[layout](rows, placed("images/{n}.png")), *((name, STRAYS[name]) for name in strays)]
    assert_same(read_back(files, domains=("photo",) * (layout in BY_DOMAIN)), rows, layout in BY_DOMAIN)
