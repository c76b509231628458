"""Reading and expanding grid files."""

from pathlib import Path

import pytest
import torch

from harness import UsageError
from harness.spec.plan import Planner
from harness.sweep.definition import load_grid
from harness.sweep.file import Overrides, overrides_from, shipped_grids
from harness.sweep.survey import plan_cell

CLEAN = (
    "benches: [cub]\nseeds: [1, 2]\ncommon: {method: ssiat, validation: 0.001}\nrows:\n  no: {}\n  007: {epochs: 3}\n"
)


def load(text, **overrides):
    Path("grid.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_grid("grid.yaml", overrides_from(overrides))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.encode("utf-16"),
        CLEAN.replace("0.001", "1e-3"),
        CLEAN.replace("seeds: [1, 2]", "Seeds: 1, 2").replace("[cub]", "CUB").replace("no: {}", "no:"),
    ],
)
def test_files_as_people_save_them(text):
    cells = load(text).cells
    assert cells == load(CLEAN).cells
    assert [cell.row for cell in cells] == ["no", "no", "007", "007"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (CLEAN.replace("seeds", "seedz"), "'seedz'. Did you mean 'seeds'"),
        (CLEAN.replace("epochs", "epocs"), "'epocs'. Did you mean 'epochs'"),
        (CLEAN.replace("epochs", "lr"), "under `set`"),
        (CLEAN + "seeds: [3]\n", "'seeds' is repeated on line 7"),
        (CLEAN + "  no: {epochs: 1}\n", "'no' is repeated"),
        (CLEAN + "Seeds: [3]\n", "twice"),
        (CLEAN + "against: yes\n", "'yes'. Known: no, 007"),
        (CLEAN + "  wide: {set: {" + ", ".join(f"k{n}: [1, 2, 3]" for n in range(30)) + "}}\n", "limit is 10,000"),
        (CLEAN.replace("[1, 2]", f"{[*range(10_000)]}\norder_seeds: {[*range(10_000)]}"), "200,000,000 cells"),
        (CLEAN + "  none: {set: {lr: []}}\n", "no values"),
        (CLEAN + "notes: " + "[" * 5000 + "]" * 5000, "nested deeper"),
        (CLEAN + "notes: &a [*a]\n", "aliases expand"),
        (CLEAN + f"title: &a {'x' * 500_000}\nnotes: [{'*a,' * 20_000}]\n", "10,000,000 characters"),
        (CLEAN + "  odd: {split: 102,67,31}\n", "square brackets"),
        (CLEAN + "recipe_folder: absent\n", "no recipe file"),
        (CLEAN + "title: !!python/object/apply:os.getcwd []\n", "constructor"),
        (CLEAN.replace("[cub]", "[cub, CUB]"), "two benches"),
        ("- just\n- a list\n", "key: value"),
        ("", "needs `rows`"),
        (CLEAN.encode() + b"title: \xe9t\xe9\n", "not UTF-8"),
    ],
    ids=lambda value: str(value)[-20:],
)
def test_mistakes_name_the_file_and_the_cause(text, expected):
    with pytest.raises(UsageError) as caught:
        load(text)
    assert "grid.yaml" in str(caught.value)
    assert expected in str(caught.value)


def test_a_row_states_its_difference_and_a_list_sweeps():
    grid = load(
        "benches: [cub]\ncommon: {method: ssiat, set: {lr: 1, margin: 2}}\n"
        "rows: {A: {epochs: [1, 2], set: {LR: [0.1, 0.2]}}, B: {}}",
        profile="cpu",
    )
    assert grid.cells[1].row == "A (epochs=1, LR=0.2)"
    assert grid.cells[1].options.set == {"margin": "2", "LR": "0.2"}
    assert {cell.options.profile for cell in grid.cells} == {"cpu"}
    assert [len(grid.select(rows)) for rows in ([], ["a"], ["B"], ["A (epochs=1, LR=0.2)"])] == [5, 4, 1, 1]


@pytest.mark.parametrize(
    ("bench", "row", "flags"),
    [
        ("cub", "set: {lr: [1, 2]}", {"set": {"LR": 3}}),
        ("{bench: cub, split: B0I2}", "split: [B0I3, B0I6]", {}),
        ("{bench: cub, split: B0I2}", "epochs: 1", {"split": "B0I3"}),
    ],
)
def test_a_title_never_names_a_value_that_is_not_run(bench, row, flags):
    with pytest.raises(UsageError, match="cannot set it too"):
        load(f"benches: [{bench}]\nrows: {{A: {{method: ssiat, {row}}}}}", **flags)


def planned(text, **flags):
    return [plan_cell(Planner(torch.device("cpu")), cell) for cell in load(text, **flags).cells]


@pytest.mark.parametrize(
    ("common", "row", "flags"),
    [
        ("set: {epochs: 2}", "epochs: [1, 5]", {}),
        ("set: {first_epochs: 2}", "epochs: 5", {}),
        ("", "set: {epochs: 2}", {"epochs": 1}),
        ("set: {orth_absolute: no}", "set: {preset: paper}", {}),
    ],
)
def test_a_value_never_loses_to_a_more_general_part_of_the_grid(common, row, flags):
    with pytest.raises(UsageError, match=r"cannot set it too|keep one"):
        planned(f"benches: [cub]\ncommon: {{method: rsiat, {common}}}\nrows: {{A: {{{row}}}}}", **flags)


def test_a_row_that_a_bench_overrules_says_what_ran():
    grid = load(
        "benches: [{bench: cub, set: {LR: 0.5}}]\ncommon: {method: ssiat}\n"
        "rows: {lr 0.1: {set: {lr: 0.1}}, lr 0.5: {set: {lr: 5e-1}}, usual: {}}"
    )
    assert [cell.overruled for cell in grid.cells] == [{"lr": "0.5"}, {}, {}]


def test_a_row_called_none_can_be_against():
    assert load(CLEAN + "  None: {}\nagainst: None").file.against == "None"


def test_a_list_of_numbers_is_one_split():
    grid = load("benches: [cub]\ncommon: {method: ssiat}\nrows: {A: {split: [9, 1]}, B: {split: [[9, 1], B0I5]}}")
    assert {cell.row: cell.options.split for cell in grid.cells} == {
        "A": "9,1",
        "B (split=9,1)": "9,1",
        "B (split=B0I5)": "B0I5",
    }


def test_options_without_effect_leave_a_grid_what_it_is():
    plain, tracked = load(CLEAN), load(CLEAN, track="tensorboard", save_memory=True)
    assert [cell.request for cell in tracked.cells] == [cell.request for cell in plain.cells]
    assert (tracked.overrides, tracked.cells[0].options.track) == (Overrides(), "tensorboard")


def test_paths_start_at_the_grid_file():
    Path("sub/images").mkdir(parents=True)
    Path("sub/grid.yaml").write_text("benches: [images]\nrows: {A: {method: mine.py, backbone: ./weights}}")
    options = load_grid("sub/grid.yaml", Overrides()).cells[0].options
    assert [Path(p).parent for p in (options.bench, options.method, options.backbone)] == [Path("sub").absolute()] * 3


def test_the_shipped_grids():
    sizes = {name: len(load_grid(name, Overrides()).cells) for name in shipped_grids()}
    assert sizes.items() >= {"table1": 36, "table2": 6, "ablation": 14, "fidelity": 8, "long": 30}.items()
    assert {cell.row for cell in load_grid("ablation", Overrides()).select(["+ IRS", "irs, no skip"])} == {
        "+ IRS",
        "+ IRS, no skip",
    }
