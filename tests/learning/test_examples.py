"""The examples and the reference in the docs for writing a method."""

import re
from pathlib import Path

import pytest
from support import ROOT

import harness
import methods
from harness.checking.contract import finish
from harness.spec.settings import find_method, recipes_of
from harness.sweep.estimating.miniature import miniature_learner, small_settings

EXAMPLES = ROOT / "examples"
GUIDE, REFERENCE = ((ROOT / f"docs/{page}.md").read_text() for page in ("add-a-method", "method-reference"))
NAMES = ["merged_lora", "mixed_prefixes", "named_means", "rsiat_huber"]


@pytest.mark.parametrize("name", NAMES)
def test_an_example_is_short_and_the_guide_shows_or_links_it(name):
    source = (EXAMPLES / f"{name}.py").read_text()
    assert len(source.splitlines()) < 80
    assert source in GUIDE if name == "rsiat_huber" else f"(../examples/{name}.py)" in GUIDE


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_an_example_keeps_the_contract(name):
    assert not any(harness.check(EXAMPLES / f"{name}.py", quick=True).values())


@pytest.mark.parametrize(("name", "trained"), [("merged_lora", "lora.merged"), ("mixed_prefixes", "pool.prefixes")])
def test_an_example_trains_its_attachment_and_beats_chance(name, trained):
    entry = find_method(str(EXAMPLES / f"{name}.py"))
    learner = miniature_learner(entry, small_settings(entry, {}))
    initial = learner.method.state()[trained].clone()
    finish(learner)
    scores, labels, *_ = learner.score_seen_classes()
    assert (learner.method.state()[trained] != initial).any()
    assert (scores.argmax(1) == labels).float().mean() > 0.5


@pytest.mark.slow
def test_the_changed_rsiat_has_its_recipes_and_differs_in_one_loss(small):
    example, options = EXAMPLES / "rsiat_huber.py", small | {"recipe": "cub", "epochs": 2}
    theirs = harness.run("rsiat", **options, set={"head_epochs": 1})
    ours = harness.run(example, **options, set={"head_epochs": 1, "huber_delta": 0.01})
    assert ours["settings"] == theirs["settings"] | {"huber_delta": 0.01}
    assert ours["loss_curves"][0] == theirs["loss_curves"][0]
    assert ours["loss_curves"][1]["terms"]["align"][0] < theirs["loss_curves"][1]["terms"]["align"][0] / 2
    assert recipes_of(find_method(str(example))).search == recipes_of(find_method("rsiat")).search


def test_the_guides_recipe_file_works(small):
    Path("anchored.py").write_text((EXAMPLES / "anchored.py").read_text())
    Path("anchored.yaml").write_text(re.search(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)[1])
    record = harness.run("anchored.py", **small, recipe="cub", set={"preset": "strong"})
    assert (record["settings"]["lr"], record["settings"]["anchor_weight"]) == (0.03, 10)


def test_the_references_prefix_works_in_place_of_an_adapter():
    prefix = re.search(r"```python\n(class Prefix.*?)```", REFERENCE, re.DOTALL)[1]
    source = (EXAMPLES / "anchored.py").read_text().replace("Adapter(backbone)", "Prefix(backbone)")
    Path("prefixed.py").write_text(f"{source}\nfrom torch import nn\nfrom methods import Attachment, Hooks\n{prefix}")
    entry = find_method("prefixed.py")
    learner = miniature_learner(entry, small_settings(entry, {}))
    initial = learner.method.adapter.rows.detach().clone()
    finish(learner)
    assert (learner.method.adapter.rows != initial).flatten(2).any(2).all()


def test_the_reference_covers_every_public_name():
    assert [name for name in methods.__all__ if not re.search(rf"`{name}\b", REFERENCE)] == []
