"""Runs in which each task is a domain."""

from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from support import flags, picture, result_of, saved_tensors, write_method

import harness
from benchmarks import scenarios
from benchmarks.dataset import Dataset, Sample
from harness.engine.learner import Learner

pytestmark = pytest.mark.slow

DOMAINS, CLASSES = ["clip art", "photo", "sketch"], ["ant", "bee", "cat"]
SUMS = """
domain_labels = ("shared", "pairs")

def grow(self, classes):
    self.prototypes = torch.nn.functional.pad(self.prototypes, (0, 0, 0, classes.stop - len(self.prototypes)))

def learn(self, task):
    self.prototypes.index_add_(0, task.images.labels, task.images.features())
    task.note(f"{task.domain}: {task.names} as {list(task.classes)}")
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """As DomainNet is laid out. The first domain has no training image of a bee."""
    root = tmp_path_factory.mktemp("domains") / "animals"
    for shift, domain in enumerate(DOMAINS):
        for split, numbers in (("train", range(4)), ("test", range(4, 6 + shift))):
            lines = []
            for label, name in enumerate(CLASSES):
                (root / domain / name).mkdir(parents=True, exist_ok=True)
                for number in numbers if (shift, label, split) != (0, 1, "train") else ():
                    picture(label + 3 * (shift == 2), 10 * shift + number).save(root / domain / name / f"{number}.png")
                    lines.append(f"{domain}/{name}/{number}.png {label}\n")
            (root / f"{domain}_{split}.txt").write_text("".join(lines))
    return root


@pytest.fixture
def options(backbone, data):
    return {"bench": data, "backbone": backbone, "image_size": 32, "precision": "fp32", "domains": ",".join(DOMAINS)}


def nearest_mean(model, data, pairs):
    """The accuracy on each domain after the last, worked out without the harness's tasks."""

    def read(domain, split):
        lines = [line.rsplit(" ", 1) for line in (data / f"{domain}_{split}.txt").read_text().splitlines()]
        return model.features([Image.open(data / path) for path, _ in lines]), [int(label) for _, label in lines]

    sums = {}
    for domain in DOMAINS:
        for feature, label in zip(*read(domain, "train"), strict=True):
            key = (label, domain if pairs else "")
            sums[key] = sums.get(key, 0) + feature
    means, classes = torch.nn.functional.normalize(torch.stack([*sums.values()])), np.array([c for c, _ in sums])
    tests = [read(domain, "test") for domain in DOMAINS]
    return [100 * np.mean(classes[(features @ means.T).argmax(1)] == labels) for features, labels in tests]


@pytest.mark.parametrize("form", ["shared", "pairs"])
def test_both_forms_give_the_nearest_means_figures(options, data, form):
    record = harness.run(write_method("sums.py", SUMS), **options, domain_labels=form)
    expected = nearest_mean(harness.load(record["run"]), data, form == "pairs")
    assert record["accuracy_matrix"][-1] == pytest.approx(expected)
    assert record["last_accuracy"] == pytest.approx(np.average(expected, weights=[2, 3, 4]))
    assert record["domain_mean_accuracy"][-1] == pytest.approx(np.mean(expected))
    assert (record["domains"], record["domain_labels"], record["class_names"]) == (DOMAINS, form, CLASSES)


def test_under_pairs_a_class_that_a_domain_lacks_gets_no_label(options):
    record = harness.run(write_method("sums.py", SUMS), **options, domain_labels="pairs")
    assert record["notes"][:2] == ["clip art: ['ant', 'cat'] as [0, 1]", f"photo: {CLASSES} as [2, 3, 4]"]
    assert record["top5_accuracy"][0] == pytest.approx(200 / 3)


def test_any_method_runs_under_pairs_resumes_and_predicts_classes(options, data, monkeypatch):
    given = options | {"epochs": 1, "set": {"head_epochs": 1, "head_samples": 8}}
    whole, learn = harness.run("ssiat", **given), Learner.learn_next_task
    with monkeypatch.context() as patch:
        patch.setattr(Learner, "learn_next_task", lambda self, *to: learn(self, *to) if self.tasks_done < 2 else 1 / 0)
        with pytest.raises(ZeroDivisionError):
            harness.run("ssiat", **given, out="broken")
    assert result_of(harness.run("ssiat", **given, out="broken")) == result_of(whole)

    paths = sorted(data.glob("sketch/*/[4-7].png"))
    predicted = [item["classes"][0] for item in harness.predict(whole["run"], paths)]
    right = [name == path.parent.name for name, path in zip(predicted, paths, strict=True)]
    assert 100 * np.mean(right) == pytest.approx(whole["accuracy_matrix"][-1][-1])
    assert harness.load(whole["run"]).predict([Image.open(path) for path in paths]) == predicted


def test_the_order_seed_keeps_looks_up_or_shuffles_the_domains(options, data):
    orders = "[[sketch, photo, clip art]]"
    Path("animals.yaml").write_text(f"{{name: animals, path: {data}, domains: {DOMAINS}, domain_orders: {orders}}}")
    given = options | {"bench": "animals.yaml", "domains": None}
    usual, published, drawn = (harness.run("simplecil", **given, order_seed=seed) for seed in (1993, 1, 3))
    assert (usual["domains"], published["domains"]) == (DOMAINS, DOMAINS[::-1])
    assert drawn["domains"] == [DOMAINS[place] for place in np.random.RandomState(3).permutation(3)]
    assert usual["hash"] == harness.run("simplecil", **options)["hash"]


def test_a_bound_gets_all_domains_as_one_task(options):
    record = harness.run(write_method("bound.py", "all_at_once = True"), **options)
    assert (record["task_sizes"], record["train_images"], record["test_images"]) == ([3], 32, 27)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"domains": "photo,scetch"}, "Did you mean 'sketch'"),
        ({"domains": "photo,sketch,Photo"}, "photo is given twice"),
        ({"split": "B0I2"}, "--split applies where tasks bring new classes"),
        ({"shots": 1}, "--shots applies where tasks bring new classes"),
        ({"method": "ssiat", "domain_labels": "shared"}, "cannot learn a class again"),
        ({"method": "mine.py", "domain_labels": "shared"}, "cannot learn a class again"),
    ],
)
def test_mistakes_get_one_message_before_training(cli, options, changes, message):
    write_method("mine.py", "def learn(self, task): ...")
    status, _, err = cli("run", *flags({"method": "simplecil"} | options | changes))
    assert (status, message in err, "problems" in err, Path("runs").exists()) == (2, True, False, False)


def test_data_with_no_domains_is_refused(cli, options, images):
    status, _, err = cli("run", "--method", "simplecil", *flags(options | {"bench": images}))
    assert (status, "domain" in err, Path("runs").exists()) == (2, True, False)


def frames(domain, count=10):
    return sorted(
        Sample(c, f"{n * 7 % 10}{domain}", 1, 1, f"{c}/{n + 5}.png", domain) for c in (0, 1) for n in range(count)
    )


def test_a_domain_with_only_test_images_is_scored_after_every_task():
    sequence = scenarios.by_domain(Dataset(None, ["a", "b"], frames("x") + frames("y"), frames("z")), "yx", "shared")
    assert ([task.domain for task in sequence.tasks], set(sequence.task_of_test)) == (["y", "x"], {-1})


def test_validation_holds_out_the_end_of_each_recording():
    held = scenarios.for_validation(Dataset(None, ["a", "b"], frames("x") + frames("y"), []), 0.2, frames=True).test
    assert sorted((s.domain, s.name) for s in held) == [
        (d, f"{c}/{n}.png") for d in "xy" for c in (0, 1) for n in (13, 14)
    ]


@pytest.mark.parametrize(
    ("method", "form", "given"),
    [
        ("duct", "pairs", {}),
        ("S-iPrompts", "pairs", {}),
        ("ranpac", "shared", {"projection_dim": 64}),
        ("simplecil", "shared", {}),
    ],
)
def test_each_published_form_is_the_default_and_resumes_exactly(options, method, form, given, monkeypatch):
    options = options | {"set": given, "epochs": 1}
    unbroken, learn = harness.run(method, **options, out="unbroken"), Learner.learn_next_task

    def learn_and_stop(learner, *arguments):
        reported = learn(learner, *arguments)
        if learner.tasks_done == 2:
            raise KeyboardInterrupt
        return reported

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Learner, "learn_next_task", learn_and_stop)
        harness.run(method, **options)
    resumed = harness.run(method, **options)
    assert (resumed["domain_labels"], result_of(resumed)) == (form, result_of(unbroken))
    assert saved_tensors(f"runs/{resumed['run']}") == saved_tensors(f"unbroken/{resumed['run']}")
