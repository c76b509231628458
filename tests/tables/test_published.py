"""The published figures, the evidence, and the grid of the whole field."""

from statistics import fmean

import pytest
import torch
from support import ROOT

from benchmarks.splits import Split
from harness.reports.quoted import quoted_table
from harness.reports.style import METHOD_COLOURS
from harness.spec import published
from harness.spec.benches import shipped_specs
from harness.spec.description import Standing
from harness.spec.plan import Planner
from harness.spec.published import comparable_figure, method_files
from harness.spec.settings import find_method, recipes_of
from harness.sweep.definition import load_grid
from harness.sweep.file import Overrides
from methods.core.registry import registered_names
from results.scripts import method_index


def test_every_method_has_a_file_that_agrees_with_its_class():
    entries = {name: find_method(name) for name in registered_names()}
    stated = {name: (file.title, file.family) for name, file in method_files().items()}
    assert stated == {name: (entry.title, entry.method.family) for name, entry in entries.items()}
    assert set(entries) <= set(METHOD_COLOURS)


def test_the_table_of_methods_is_current():
    """To bring it up to date: python -m results.scripts.method_index"""
    page = method_index.PAGE.read_text("utf-8")
    assert all(f"({name}.md)" in page for name in registered_names())
    assert method_index.with_index(page) == page


def test_figures_name_real_benchmarks_and_logs_agree_with_their_own_means():
    for figure in (figure for file in method_files().values() for figure in file.figures):
        by_domain = figure.scenario.startswith("domain-incremental")
        assert by_domain == bool(shipped_specs()[figure.bench].domains)
        assert "protocol" in figure.split if by_domain else str(Split.parse(figure.split)) == figure.split
        if figure.accuracy:
            assert (fmean(figure.accuracy), figure.accuracy[-1]) == pytest.approx(
                (figure.average, figure.last), abs=0.011
            )


@pytest.mark.parametrize(
    ("change", "caveats"),
    [
        ({}, []),
        (
            {"views": "no crop", "order": "shuffled", "note": "a vote"},
            ["views: no crop", "class order: shuffled", "a vote"],
        ),
        ({"weights": "vit_base_patch16_224.augreg2_in21k_ft_in1k"}, None),
        ({"weights": "unknown"}, None),
        ({"split": "B0I20"}, None),
        ({"scenario": "shuffled domains"}, None),
        ({"kind": "ablation"}, None),
    ],
)
def test_a_figure_from_another_setup_carries_a_note_or_gets_no_gap(monkeypatch, change, caveats):
    source = {"source": "s", "weights": "vit_base_patch16_224.augreg_in21k", "views": "ours", "order": "1993"}
    figures = [{"bench": "cub", "split": "B0I10", "average": 90} | change]
    file = published.MethodFile("New", "LoRA", sources=[source | {"figures": figures}])
    monkeypatch.setattr(published, "method_files", lambda: {"new": file})
    figure = comparable_figure.__wrapped__("new", "cub", "B0I10")
    assert (figure and figure.caveats) == caveats


def test_the_published_field_gives_each_figures_source_weights_and_split(cli):
    table = quoted_table("field")
    assert all(row["source"] and row["weights"] and row["split"] for row in table.data)
    by_class = {
        f.title for f in method_files().values() if any(x.bench in ("imagenet-r", "cifar100") for x in f.figures)
    }
    assert {row["row"] for row in table.data} == by_class - {"FOSTER", "TagFex", "Zero-shot", "RAPF", "MG-CLIP"}
    out = cli("published", "field").out
    assert all(text in out for text in ("Quoted, not measured", "(B0I5)", "weights: vit_base_patch16_224.augreg2"))
    assert [row[0] for row in quoted_table("table1").rows] == list(load_grid("table1", Overrides()).rows)


@pytest.mark.parametrize("name", [name for name in published.quoted_tables() if name.startswith("domains")])
def test_a_quoted_table_over_domains_holds_one_protocol(name):
    figures = quoted_table(name).data
    assert len({figure["split"] for figure in figures}) == 1
    ranpac = [f["last_accuracy_quoted"] for f in figures if (f["row"], f["bench"]) == ("RanPAC", "domainnet")]
    assert ranpac == {"domains": [54.8], "domains-ranpac": [66.6]}.get(name, [])


def test_the_grid_of_domains_has_each_quoted_row_in_the_quoted_form():
    grid = load_grid("domains", Overrides())
    quoted = [row[0] for row in quoted_table("domains").rows]
    planner = Planner(torch.device("cpu"))
    forms = {cell.row: planner.plan(cell.options).scenario.form for cell in grid.cells}
    assert forms == dict.fromkeys(quoted, "pairs") | {"RanPAC, own form": "shared"}


def test_a_match_step_by_step_is_claimed_for_the_methods_with_golden_numbers():
    golden = {path.stem.replace("-", "_") for path in (ROOT / "tests/golden/numbers").glob("*.safetensors")}
    assert {name for name, file in method_files().items() if file.evidence.steps} == golden & set(method_files()) | {
        "zero_shot"
    }


def test_the_field_is_every_exemplar_free_method_between_the_bounds():
    field, table1 = (load_grid(name, Overrides()) for name in ("field", "table1"))
    entries = {cell.row: find_method(cell.options.method) for cell in field.cells}
    exemplar_free = {
        name for name in registered_names() if find_method(name).method.family not in ("Exemplars", "Vision-language")
    }
    assert {entry.name for entry in entries.values()} == exemplar_free - {"duct", "s_iprompts"}
    first, *between, last = entries
    assert (entries[first].name, entries[last].name) == ("finetune", "joint")
    assert [field.rows[row].group for row in between] == [entries[row].method.family for row in between]
    assert {cell.request for cell in table1.cells} < {cell.request for cell in field.cells}


def test_no_cell_of_the_field_borrows_a_recipe_without_a_mark():
    planner = Planner(torch.device("cpu"))
    for cell in load_grid("field", Overrides()).cells:
        plan = planner.plan(cell.options)
        if plan.origin.standing == Standing.PUBLISHED:
            recipes = recipes_of(plan.entry).recipes
            own = recipes.pop(cell.options.bench)
            assert not (own.nearest or own.suggested), cell.name
            assert not any(words in own.source for words in ("recipe", "none is published")), cell.name


def test_the_list_groups_methods_by_family(cli):
    words = [line.split("  ")[0] or line.split()[0] for line in cli("list").out.splitlines() if line.strip()]
    expected = ["Frozen features", "simplecil", "Prompts", "l2p", "Adapters", "rsiat", "Bounds", "joint", "Benchmarks"]
    assert sorted(expected, key=words.index) == expected


@pytest.mark.parametrize("name", ["language", "language-laion"])
def test_a_table_on_clip_has_zero_shot_and_one_set_of_weights(name):
    grid = load_grid(name, Overrides())
    (weights,) = {row["weights"] for row in quoted_table(grid.file.quoted).data}
    assert {cell.options.backbone.removeprefix("open_clip:timm/") for cell in grid.cells} == {weights}
    assert "Zero-shot" in grid.rows and "Zero-shot" in [row[0] for row in quoted_table(grid.file.quoted).rows]
