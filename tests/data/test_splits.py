import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.errors import DataError
from benchmarks.splits import Split, class_order


@pytest.mark.parametrize(
    ("classes", "start"), [(100, [68, 56, 78, 8]), (200, [168, 136, 51, 9]), (300, [169, 221, 146, 296])]
)
def test_the_fields_class_order(classes, start):
    assert class_order(classes, 1993)[:4] == start


@pytest.mark.parametrize("text", ["B0I10", "b0i10", "B0-Inc10", "B0 Inc10", "B10I10", " base0_inc10 "])
def test_spellings(text):
    assert str(Split.parse(text)) == "B0I10"


@pytest.mark.parametrize("text", ["B0I0", "10", "B-1I-", "", "B0I1.5"])
def test_what_is_no_split(text):
    with pytest.raises(DataError, match="not a split"):
        Split.parse(text)


@given(st.integers(0, 30), st.integers(1, 30), st.integers(30, 90))
def test_tasks_cover_each_class_once(first, step, classes):
    tasks = Split(first, step).tasks(classes)
    assert [label for task in tasks for label in task] == list(range(classes))
    assert len(tasks[0]) == (first or step)
    assert all(len(task) == step for task in tasks[1:-1])
