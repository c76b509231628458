"""Where settings come from, and what a run says about that."""

from pathlib import Path

import pytest
import torch
from support import flags, write_method

import harness
from harness.spec.options import Options
from harness.spec.plan import Planner

MINE = "recipes: {CUB200: {settings: {lr: 0.5}}, colours: {settings: {lr: 0.25}}}"


def plan(method="rsiat", bench="cub", **options):
    return Planner(torch.device("cpu")).plan(Options(method=str(method), bench=bench, **options))


def test_a_subclass_keeps_its_parents_recipes():
    empty = plan(write_method("mine.py", base="methods.rsiat.RSIAT"))
    assert empty.settings == plan().settings
    assert (empty.origin.standing, empty.origin.base) == ("borrowed", "the cub recipe of RSIAT")
    assert plan("mine.py", set={"preset": "paper"}).settings.projector_reset
    assert plan("mine.py").layers.search == plan().layers.search

    Path("mine.yaml").write_text("recipes: {cub: {settings: {LR: 0.5}}}")
    own = plan("mine.py")
    assert (own.settings.lr, own.settings.batch_size, own.origin.standing) == (0.5, 128, "own")
    assert plan("mine.py", "vtab").settings == plan(bench="vtab").settings


def test_a_profile_is_found_in_any_case_and_a_wrong_one_is_refused():
    method = write_method("mine.py", base="methods.ssiat.SSIAT")
    Path("mine.yaml").write_text("profiles: {CPU: {source: ours, settings: {lr: 0.5}}}")
    assert plan(method, profile="cpu").settings.lr == 0.5
    Path("mine.yaml").write_text("profiles: {laptop: {source: ours}}")
    with pytest.raises(harness.UsageError, match="laptop"):
        plan(method)


def test_a_users_file_lies_over_the_recipe_and_the_profile_and_under_the_flags():
    Path("mine.yaml").write_text(MINE)
    settings = plan(recipe_file="mine.yaml").settings
    assert (settings.lr, settings.batch_size) == (0.5, 128)
    assert plan("foster", profile="cpu", recipe_file="mine.yaml").settings.lr == 0.5
    assert plan(recipe_file="mine.yaml", set={"lr": 2}).settings.lr == 2
    assert plan(recipe_file="mine.yaml").description(200, "counts").published is None
    other = plan(bench="vtab", recipe_file="mine.yaml")
    assert other.settings == plan(bench="vtab").settings
    assert "mine.yaml has no recipe for this benchmark" in other.description(50, None).origin.base


@pytest.mark.parametrize(
    ("text", "options", "standing"),
    [
        ("", {}, "published"),
        ("", {"method": "ssiat"}, "nearest"),
        ("", {"method": "foster"}, "untuned"),
        ("", {"recipe": "vtab"}, "borrowed"),
        ("", {"method": "simplecil"}, "no settings"),
        (MINE, {}, "own"),
        (MINE, {"bench": "vtab", "recipe": "colours"}, "borrowed"),
        ("recipes: {cub: {suggested: true}}", {}, "untuned"),
        ("method: RSIAT\nrecipes: {cub: {tuned: {trials: 8, validation: 0.2}}}", {}, "tuned"),
        ("method: ssiat\nrecipes: {cub: {tuned: {trials: 8, validation: 0.2}}}", {}, "borrowed"),
    ],
)
def test_the_standing_of_settings(text, options, standing):
    Path("mine.yaml").write_text(text)
    described = plan(recipe_file="mine.yaml", **options).origin
    assert (described.standing, described.untuned) == (standing, standing in ("untuned", "borrowed"))
    assert bool(described.tuning) == (standing == "tuned")


def test_an_edited_recipe_file_is_stale_until_the_grid_has_checked_it(cli, small, images):
    Path("mine.yaml").write_text(MINE)
    typed = small | {"split": "B0I6", "epochs": 0}
    assert (
        "the colours recipe in mine.yaml"
        in cli("run", "--method", "ssiat", *flags(typed), "--recipe-file", "mine.yaml").out
    )
    common = ", ".join(f"{key}: {value}" for key, value in typed.items() if key != "bench")
    Path("grid.yaml").write_text(
        f"benches: [{images}]\nrows: {{A: {{method: ssiat, recipe_file: mine.yaml, {common}}}}}"
    )
    assert len(harness.grid("grid.yaml")) == 1

    Path("mine.yaml").write_text(f"# A comment changes nothing.\n{MINE}")
    assert len(harness.load_records(grid="grid.yaml")) == 1
    Path("mine.yaml").write_text(MINE.replace("0.25", "25e-2, epochs: 7").replace("0.5", "0.6"))
    assert "of which 0 are to do" in cli("grid", "grid.yaml", "--no-figures").err
    assert len(harness.load_records(grid="grid.yaml")) == 1
    Path("mine.yaml").write_text(MINE.replace("0.25", "0.3"))
    with pytest.warns(UserWarning, match="stale"):
        assert harness.load_records(grid="grid.yaml").empty
    assert "missing" in cli("grid", "grid.yaml", "--dry-run").out
