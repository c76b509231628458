import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.errors import DataError
from benchmarks.splits import Split, class_order, long_tail, parse_split


@pytest.mark.parametrize(
    ("classes", "start"), [(100, [68, 56, 78, 8]), (200, [168, 136, 51, 9]), (300, [169, 221, 146, 296])]
)
def test_the_fields_class_order(classes, start):
    assert class_order(classes, 1993)[:4] == start


@pytest.mark.parametrize("text", ["B0I10", "b0i10", "B0-Inc10", "B0 Inc10", "B10I10", " base0_inc10 "])
def test_spellings(text):
    assert str(Split.parse(text)) == "B0I10"


@pytest.mark.parametrize("text", ["B0I0", "10", "B-1I-", "", "B0I1.5", "3,-1", "2.5,2.5"])
def test_what_is_no_split(text):
    with pytest.raises(DataError, match="not a split"):
        parse_split(text)


@given(st.integers(0, 30), st.integers(1, 30), st.integers(30, 90))
def test_tasks_cover_each_class_once(first, step, classes):
    tasks = Split(first, step).tasks(classes)
    assert [label for task in tasks for label in task] == list(range(classes))
    assert len(tasks[0]) == (first or step)
    assert all(len(task) == step for task in tasks[1:-1])


@pytest.mark.parametrize("typed", ["102,67,31", "102, 67, 31,", "[102, 67, 31]", "102 67 31", [102, 67, 31]])
def test_uneven_tasks(typed):
    split = parse_split(typed)
    assert (str(split), split.tasks(200)) == ("102,67,31", [range(102), range(102, 169), range(169, 200)])


def test_a_step_of_0_is_one_task():
    assert parse_split("B200I0").tasks(200) == [range(200)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [("3,4", "adds up to 7"), ("3,2", "adds up to 5"), ("6,0", "no class"), ("B4I0", "one task of 4")],
)
def test_a_split_never_leaves_classes_out(text, expected):
    with pytest.raises(DataError, match=expected):
        parse_split(text).tasks(6)


def test_the_long_tail_of_cifar_100():
    counts = long_tail([500] * 100, 0.01)
    assert (counts[0], counts[33], counts[66], counts[-1]) == (500, 108, 23, 5)


@given(st.lists(st.integers(1, 3000), min_size=2, max_size=40), st.floats(0.001, 1))
def test_a_long_tail_has_its_ratio_whatever_the_counts(counts, ratio):
    kept = long_tail(counts, ratio)
    assert all(1 <= some <= every for some, every in zip(kept, counts, strict=True))
    assert min(kept) == pytest.approx(ratio * max(kept), abs=1)
