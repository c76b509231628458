"""Class orders from files, uneven tasks, shots and long tails."""

import shutil
import unicodedata
from collections import Counter
from pathlib import Path

import pytest
import torch
from support import flags, result_of, saved_tensors, write_images, write_method

import harness
from harness.spec.class_order import read_class_order
from harness.spec.folders import Runs
from harness.spec.job import make_job
from harness.spec.options import Options
from harness.spec.plan import Planner
from harness.spec.resources import Resources

pytestmark = pytest.mark.slow

NAMES = ["Red apple", "café", "hen's egg", "tench, Tinca (fish)"]
LINES = "café\ntench, Tinca (fish)\nRed apple\nhen's egg\n"


def order_of(text, names=NAMES):
    Path("order.txt").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_class_order(Path("order.txt"), names)


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\ufeff# Ours\r\n" + LINES.replace("\n", " \r\n\r\n"),
        LINES.encode("utf-16"),
        LINES.upper().replace("RED APPLE", "red_apple"),
        unicodedata.normalize("NFD", LINES),
        "".join(f'"{line}",\n' for line in LINES.splitlines()),
        repr(LINES.splitlines()),
        "order = [\n" + "".join(f"    {line!r},  # a class\n" for line in LINES.splitlines()) + "]\n",
        "1\n3\n0\n2",
        "1, 3, 0, 2\n",
        "1 3 0 2",
        "[1, 3, 0, 2]",
        "(1, 3, 0, 2)",
        "[1 3\n 0 2]",
        "[[1, 3], [0, 2]]",
        "array([1, 3, 0, 2], dtype=int32)",
        "[np.int64(1), np.int64(3), np.int64(0), np.int64(2)]",
        "class_order:\n  - 1\n  - 3\n  - 0\n  - 2\n",
    ],
)
def test_order_files_as_people_write_them(text):
    assert order_of(text) == [1, 3, 0, 2]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("1\n3\n0", "missing: hen's egg (rank 2)"),
        ("1\n3\n0\n2\n1", "repeated: café (rank 1)"),
        (LINES.replace("café", "tea"), "unknown: tea; missing: café"),
        ("[1, 2, 3, 4]", "unknown: 4 (ranks run from 0 to 3)"),
        ("[1, 3, 0, -2]", "unknown: -2"),
        ("", "missing: Red apple"),
        (LINES.encode("latin-1"), "not UTF-8"),
    ],
)
def test_a_faulty_order_names_the_class(text, expected):
    with pytest.raises(harness.UsageError, match=r"order\.txt") as caught:
        order_of(text)
    assert expected in str(caught.value)


def test_numbers_that_could_be_names_or_ranks_are_never_guessed():
    names, numbers = sorted(map(str, range(11))), list(range(11))
    with pytest.raises(harness.UsageError, match="`names:` or `ranks:`"):
        order_of(str(numbers), names)
    assert order_of(f"ranks: {numbers}", names) == numbers
    by_name = [0, 1, 3, 4, 5, 6, 7, 8, 9, 10, 2]
    assert order_of("Names:\n" + "\n".join(map(str, numbers)), names) == by_name
    assert order_of(str([str(number) for number in numbers]), names) == by_name


def test_an_order_file_equals_the_seed_that_draws_it(small):
    seeded = harness.run("simplecil", **small, order_seed=3)
    Path("order.txt").write_text("\n".join(seeded["class_names"]))
    listed = harness.run("simplecil", **small, class_order="order.txt", out="again")
    assert result_of(listed) == result_of(seeded)
    assert listed["scenario"]["order_file"] == "order.txt"


def job_of(small, method="simplecil", **changes):
    options = {**small, "bench": str(small["bench"]), "backbone": str(small["backbone"])} | changes
    plan = Planner(torch.device("cpu")).plan(Options(method=str(method), **options))
    return make_job(plan, Resources(None, print), Runs("runs"))


def training_counts(job):
    return list(Counter(sample.label for sample in job.sequence.train).values())


def names_of(samples):
    return {sample.name for sample in samples}


def test_shots_thin_the_later_tasks_and_leave_the_test_set(small):
    whole, two, three = (job_of(small, split="3,2,1", shots=shots) for shots in (None, 2, 3))
    assert training_counts(two) == [5, 5, 5, 2, 2, 2]
    assert two.sequence.test == whole.sequence.test
    assert set(two.sequence.train) < set(three.sequence.train)
    assert len({whole.hash, two.hash, three.hash}) == 3
    assert "fewer training images than the 9 shots: 4" in job_of(small, shots=9).data_findings()[0].text


def test_the_seed_draws_the_shots_only_if_asked(small):
    fixed, drawn = (
        [names_of(job_of(small, shots=2, seed=seed, random_shots=asked).sequence.train) for seed in (1, 2, 1)]
        for asked in (False, True)
    )
    assert fixed[0] == fixed[1]
    assert drawn[0] == drawn[2] != drawn[1]
    assert training_counts(job_of(small, shots=2, random_shots=True)) == [5, 5, 2, 2, 2, 2]
    assert job_of(small, shots=2, random_shots=True).hash != job_of(small, shots=2).hash


@pytest.mark.parametrize(("typed", "reported"), [(2, 2), (3, None), (99, None)])
def test_a_run_is_called_stopped_only_if_it_stopped_early(small, typed, reported):
    assert job_of(small, first_tasks=typed).description.scenario.first_tasks == reported


def test_a_method_sees_the_names_of_seen_classes_alone(small):
    body = """
    def learn(self, task):
        super().learn(task)
        task.note(f"{task.names} of {self.class_names}")
    """
    record = harness.run(write_method("mine.py", body), **small)
    names = record["class_names"]
    assert record["notes"] == [f"{names[stop - 2 : stop]} of {names[:stop]}" for stop in (2, 4, 6)]


def test_session_lists_decide_the_tasks_and_their_images(small, images, cli):
    sessions = [[f"class{c}/{n}.png" for c in (0, 1, 4, 5) for n in range(5)], ["class3/1.png", "class3/4.png"]]
    sessions.append(["class2/0.png", "class2/3.png"])
    Path("lists").mkdir()
    for number, names in enumerate(sessions, 1):
        Path(f"lists/session_{number}.txt").write_text("".join(f"train/{name}\n" for name in names))
    Path("few.yaml").write_text(f"{{name: few, path: {images}, sessions: lists}}")
    given = {key: value for key, value in small.items() if key != "split"} | {"bench": "few.yaml"}
    job = job_of(given)
    assert [names_of(task.train) for task in job.sequence.tasks] == [{f"train/{n}" for n in s} for s in sessions]
    assert (job.description.split, job.identity.shots, job.identity.class_order) == ("B4I1", 2, [0, 1, 4, 5, 3, 2])
    drawn = job_of(given, random_shots=True)
    assert training_counts(drawn) == training_counts(job)
    assert names_of(drawn.sequence.train) != names_of(job.sequence.train)
    assert "Harmonic" in cli("run", "--method", "simplecil", *flags(given)).out
    with pytest.raises(harness.UsageError, match="fix the class order and the split, B4I1"):
        job_of(given, split="B0I2")


def test_imbalance_keeps_the_same_images_in_every_order(small):
    bench = str(write_images(Path("many"), classes=3, train=16, test=2))
    first, second = (job_of(small, bench=bench, imbalance=0.25, order_seed=seed) for seed in (1, 3))
    assert sorted(training_counts(first)) == [4, 8, 16]
    assert (names_of(first.sequence.train), len(first.sequence.test)) == (names_of(second.sequence.train), 6)


def test_a_method_that_learns_all_at_once_gets_one_task_of_the_same_images(small):
    joint = write_method("joint.py", "all_at_once = True")
    assert job_of(small, joint, split="B0I50").hash == job_of(small, joint, split="4,2").hash
    few = job_of(small, joint, shots=1)
    assert (few.identity.task_sizes, few.sequence.train) == ([6], job_of(small, shots=1).sequence.train)
    assert few.hash != job_of(small, joint, shots=1, split="4,2").hash


def test_the_first_tasks_equal_the_start_of_the_whole_run(small):
    whole, start = harness.run("ssiat", **small), harness.run("ssiat", **small, first_tasks=2)
    assert (start["accuracy"], start["train_images"], start["test_images"]) == (whole["accuracy"][:2], 20, 12)


def test_a_scenario_is_the_same_from_flags_a_benchmark_file_and_a_grid(cli, small, images):
    Path("sub").mkdir()
    Path("sub/order.txt").write_text("[5, 4, 3, 2, 1, 0]")
    scenario = "split: [3, 2, 1], class_order: order.txt, shots: 2, imbalance: 0.4"
    Path("sub/bench.yaml").write_text(f"{{name: mine, path: {images}, {scenario}}}")
    Path("sub/grid.yaml").write_text(
        f"benches: [bench.yaml, {{bench: {images}, {scenario}}}]\n"
        f"rows: {{A: {{method: simplecil, backbone: {small['backbone']}, image_size: 32, precision: fp32}}}}"
    )
    typed = small | {"split": "3,2,1", "class_order": "sub/order.txt", "shots": 2, "imbalance": 0.4}
    out = cli("run", "--method", "simplecil", *flags(typed)).out
    assert "Scenario: the class order of order.txt; 2-shot after the first task; long-tailed" in out
    assert "of which 0 are to do" in cli("grid", "sub/grid.yaml", "--no-figures").err
    assert harness.load_records(grid="sub/grid.yaml")["class_order"].tolist() == [[5, 4, 3, 2, 1, 0]] * 2

    Path("sub/order.txt").write_text("\n".join(f"class{rank}" for rank in (5, 4, 3, 2, 1, 0)))
    assert "of which 0 are to do" in cli("grid", "sub/grid.yaml", "--no-figures").err
    assert len(harness.load_records(grid="sub/grid.yaml")) == 2
    Path("sub/order.txt").write_text("[4, 5, 3, 2, 1, 0]")
    with pytest.warns(UserWarning, match="stale"):
        assert harness.load_records(grid="sub/grid.yaml").empty


def test_weights_that_state_their_statistics_get_them_by_default(cli, small):
    weights = shutil.copytree(small["backbone"], Path("weights"))
    given = small | {"backbone": weights}
    assert "states no valid mean" in cli("run", "--method", "simplecil", *flags(given), "--normalize", "backbone").err
    plain = harness.run("simplecil", **given)
    (weights / "preprocessor_config.json").write_text('{"image_mean": [0.4, 0.5, 0.6], "image_std": 0.2}')
    own = harness.run("simplecil", **given)
    assert (plain["normalise"], own["normalise"]) == (None, ((0.4, 0.5, 0.6), (0.2, 0.2, 0.2)))
    assert saved_tensors(f"runs/{plain['run']}") != saved_tensors(f"runs/{own['run']}")
    assert [job_of(given, normalise=name).hash for name in ("none", "backbone")] == [plain["hash"], own["hash"]]
    assert job_of(given, normalise="imagenet").normalise == ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    (weights / "preprocessor_config.json").write_text('{"do_normalize": false}')
    assert job_of(given).hash == plain["hash"]


def test_the_papers_weights_get_raw_pixels_by_default(small, monkeypatch):
    weights = shutil.copytree(small["backbone"], Path("weights"))
    (weights / "preprocessor_config.json").write_text('{"image_mean": 0.5, "image_std": 0.5}')
    monkeypatch.setattr("harness.spec.job.published_name", lambda files: "vit_base_patch16_224.augreg_in21k")
    assert job_of(small, backbone=str(weights)).normalise is None


@pytest.mark.parametrize("method", ["tuna", "care"])
def test_class_means_keep_their_size_off_the_papers_benchmarks(method, images):
    options = (Options(method=method, bench=bench, recipe="imagenet-a") for bench in ("imagenet-a", str(images)))
    assert [Planner(torch.device("cpu")).plan(each).settings.mean_scaling for each in options] == [
        "released",
        "unscaled",
    ]


@pytest.mark.parametrize("method", ["tuna", "care"])
@pytest.mark.parametrize(
    ("bench", "split", "given", "scaling"),
    [
        ("imagenet-r", None, {}, "released"),
        ("imagenet-r", "b20 inc20", {}, "released"),
        ("imagenet-r", "B100I1", {}, "unscaled"),
        ("imagenet-r", "B0I5", {}, "unscaled"),
        ("imagenet-a", [150, 49, 1], {}, "unscaled"),
        ("cub", None, {}, "unscaled"),
        ("imagenet-r", "B100I1", {"mean_scaling": "released"}, "released"),
    ],
)
def test_class_means_are_scaled_as_released_only_on_the_published_splits(method, bench, split, given, scaling):
    plan = Planner(torch.device("cpu")).plan(Options(method=method, bench=bench, split=split, set=given))
    assert plan.settings.mean_scaling == scaling


@pytest.mark.parametrize("method", ["ssiat", "rsiat", "macil"])
def test_drift_is_paired_off_the_papers_benchmarks_whichever_recipe_is_borrowed(method, images):
    def paired(bench, **options):
        return Planner(torch.device("cpu")).plan(Options(method=method, bench=bench, **options)).settings.paired_drift

    own = str(shutil.copytree(images, Path("cub")).resolve())
    assert [paired(own), paired(own, recipe="cub"), paired("digits", recipe="cub")] == [True] * 3
    assert [paired("cub"), paired("cub", recipe="defaults"), paired(own, set={"paired_drift": False})] == [False] * 3
