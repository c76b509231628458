"""What a run counts as its costs."""

import pytest
from support import write_method

import harness

pytestmark = pytest.mark.slow

OWN_LOOP = """
def __init__(self, *arguments):
    super().__init__(*arguments)
    self.used, self.unused = torch.nn.Linear(5, 3), torch.nn.Linear(7, 7)

def learn(self, task):
    optimiser = torch.optim.SGD(self.parameters(), 0.1)
    self.used(torch.ones(5)).sum().backward()
    optimiser.step()
    super().learn(task)
"""
IN_A_LIST = """
def learn(self, task):
    super().learn(task)
    self.means = [*getattr(self, "means", []), task.images.features().mean(0)]
"""


def test_trained_parameters_are_those_that_changed(small):
    assert harness.run(write_method("mine.py", OWN_LOOP), **small)["trained_parameters"] == 18
    assert harness.run("ranpac", **small | {"epochs": 0}, set={"projection_dim": 8})["trained_parameters"] == 0


def test_features_from_disk_are_charged_at_what_they_cost(small):
    first, second = (harness.run("simplecil", **small, seed=seed) for seed in (1, 2))
    assert (first["cached_features"], second["cached_features"]) == (0, 48)
    assert 0 < sum(second["cached_seconds"].values()) < first["seconds"]
    spent = second["seconds_by_phase"]["score"]
    assert second["scoring_seconds"] == pytest.approx(spent + second["cached_seconds"]["score"], abs=1e-3)


def test_flops_count_the_passes_of_one_image(small):
    one, three = (harness.run(method, **small) for method in ("simplecil", "ease"))
    # Four patches of 768 numbers go into 32 channels, which is the least that the tiny ViT can cost.
    assert 2 * 4 * 768 * 32 < one["flops_per_test_image"] < three["flops_per_test_image"] / 2
    assert one["seconds_per_test_image"] > 0


def test_tensors_in_a_list_are_refused_after_the_first_task(small):
    with pytest.raises(harness.RunError, match=r"after task 1.*means.*buffer.*state\(\)"):
        harness.run(write_method("mine.py", IN_A_LIST), **small)


@pytest.mark.parametrize(
    ("line", "fix"),
    [
        ("task.report('gaps', [1, 2])", "one number"),
        ("task.images[0]", "cannot be indexed"),
        ("task.images.features(torch.nn.Identity())", "attachment"),
    ],
)
def test_a_mistake_in_a_method_names_its_fix(small, cli, line, fix):
    with pytest.raises((harness.UsageError, harness.RunError), match=fix):
        harness.run(write_method("mine.py", f"def learn(self, task):\n    {line}"), **small)
