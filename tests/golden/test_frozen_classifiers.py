"""FeCAM, TEEN and LoRanPAC against their authors' code, and what those numbers cannot show."""

import pytest
import torch
from domain_task import DomainTask, held_out
from golden_support import StoredTask, assert_close, backbone, golden, stored
from msgspec.structs import replace
from torch.nn import functional as F

from methods import Settings, covariance, loranpac
from methods.fecam import FeCAM, FeCAMSettings, correlation, shrink
from methods.loranpac import LoRanPAC, LoRanPACSettings, rank_to_keep
from methods.ranpac import RanPAC, RanPACSettings
from methods.simplecil import SimpleCIL
from methods.teen import TEEN, TEENSettings

AUTHORS, PILOT = FeCAMSettings(), FeCAMSettings(classifier="pilot")
MAIN = LoRanPACSettings(projection_dim=400, max_rank=90)


def learn(method, index, shots=12):
    """Teach the method one task, of which a later one keeps the first `shots` images of each class."""
    task = StoredTask(index)
    task.domain = ""
    if index > 0:
        rows = [(task.images.labels == label).nonzero()[:shots, 0] for label in task.classes]
        task.images = task.images.subset(torch.cat(rows))
    method.begin_task(task.classes)
    method.learn(task)
    return task


def scores_after(method, index):
    return method.score(stored("test", 0, 24 * (index + 1)))


@pytest.mark.parametrize(
    ("case", "settings", "shots"),
    [
        ("cifar", AUTHORS, 12),
        ("imagenet_r", FeCAMSettings(diagonal_shrinkage=10, off_diagonal_shrinkage=10), 12),
        ("cifar_5shot", AUTHORS, 5),
        ("cifar_2shot", AUTHORS, 2),
        ("pilot", PILOT, 12),
        ("pilot_5shot", PILOT, 5),
    ],
)
def test_fecam(case, settings, shots):
    numbers, method, ours = golden("fecam"), FeCAM(settings, backbone(), 12), {}
    for t in range(3):
        images = learn(method, t, shots).images
        scores = scores_after(method, t)
        ours |= {f"task{t}.test.distances": -scores, f"task{t}.test.predictions": scores.argmax(1)}
        if t == 1:
            rows = images.features()[images.labels == 5].double()
            ours["class5.covariance"] = covariance(rows if settings == PILOT else F.normalize(rows))
            ours["class5.shrunk"] = shrink(ours["class5.covariance"], settings)
            ours["class5.correlation"] = correlation(ours["class5.shrunk"], settings)
    ours["means"] = method.means
    theirs = {key.removeprefix(f"{case}."): value for key, value in numbers.items() if key.startswith(f"{case}.")}
    assert len(theirs) >= 7
    for key, value in theirs.items():
        assert_close(ours[key], value, 1e-4 if value.is_floating_point() else 0)


def test_fecam_over_domains():
    numbers, method = golden("fecam"), FeCAM(AUTHORS, backbone(), 4)
    for t in range(3):
        task = DomainTask(method, t, shared=True)
        method.begin_task(task.classes)
        method.learn(task)
        scores = method.score(held_out(3))
        assert_close(-scores, numbers[f"core50.task{t}.test.distances"], 1e-4)
        assert torch.equal(scores.argmax(1), numbers[f"core50.task{t}.test.predictions"])
    assert_close(method.means, numbers["core50.means"], 1e-4)
    assert_close(method.covariances[1], numbers["core50.class1.shrunk"], 1e-4)
    assert_close(correlation(method.covariances[1], AUTHORS), numbers["core50.class1.correlation"], 1e-4)


@pytest.mark.parametrize("settings", [AUTHORS, PILOT], ids=["authors", "pilot"])
def test_fecam_gives_a_class_of_one_image_the_euclidean_distance(settings):
    method = FeCAM(settings, backbone(), 8)
    learn(method, 0)
    images = learn(method, 1, shots=1).images
    differences = F.normalize(stored("test", 0, 48).features())[:, None] - F.normalize(images.features())
    if settings == PILOT:
        # Its matrix centres the difference, and has the eigenvalue 48 / 47 otherwise.
        differences = (differences - differences.mean(2, keepdim=True)) * (47 / 48) ** 0.5
    assert_close(-scores_after(method, 1)[:, 4:], differences.square().sum(2), 1e-5)


def test_a_domain_with_one_image_of_a_class_moves_its_mean_and_keeps_its_covariance():
    method = FeCAM(AUTHORS, backbone(), 4)
    first, second = (DomainTask(method, t, shared=True) for t in range(2))
    second.images = second.images.subset((second.images.labels == 1).nonzero()[:1, 0])
    method.begin_task(first.classes)
    method.learn(first)
    before = method.covariances.clone()
    method.begin_task(second.classes)
    method.learn(second)
    rows = torch.cat([first.images.features()[first.images.labels == 1], second.images.features()])
    assert_close(method.means[1], F.normalize(rows).mean(0), 1e-6)
    assert torch.equal(method.covariances, before)


@pytest.mark.parametrize(
    ("case", "shots", "shift", "scale"),
    [("half", 5, 0.5, 16), ("tenth", 5, 0.1, 16), ("one_shot", 1, 0.5, 16), ("vit_teen", 5, 0.1, 1)],
)
def test_teen(case, shots, shift, scale):
    numbers, method = golden("teen"), TEEN(TEENSettings(shift=shift), backbone(), 12)
    for t in range(3):
        learn(method, t, shots)
        scores = scores_after(method, t)
        assert_close(scale * scores, numbers[f"{case}.task{t}.test.scores"], 1e-4)
        assert torch.equal(scores.argmax(1), numbers[f"{case}.task{t}.test.predictions"])
    # The base classes' rows are far longer, and would hide an error in the others.
    for rows in (slice(4), slice(4, 12)):
        assert_close(method.prototypes[rows], numbers[f"{case}.prototypes"][rows], 1e-4)


def test_teen_without_a_shift_is_simplecil():
    methods = TEEN(TEENSettings(shift=0), backbone(), 8), SimpleCIL(Settings(), backbone(), 8)
    for method in methods:
        for t in range(2):
            learn(method, t, shots=5)
    assert_close(*(scores_after(method, 1) for method in methods), 1e-6)


@pytest.mark.parametrize(
    ("case", "settings", "chunk_ends"),
    [
        ("main", MAIN, [48, 96, 144]),
        ("narrow", LoRanPACSettings(projection_dim=100), [48, 96, 144]),
        ("ridge_cosine", replace(MAIN, ridge=1000, scoring="cosine"), [48, 96, 144]),
        ("chunked", LoRanPACSettings(projection_dim=400, chunk_size=30), [30, 48, 78, 96, 126, 144]),
    ],
)
def test_loranpac(case, settings, chunk_ends, monkeypatch):
    monkeypatch.setattr(loranpac, "COLUMNS_AT_ONCE", 64)
    monkeypatch.setattr(loranpac, "IMAGES_AT_ONCE", 20)
    numbers, method = golden("loranpac"), LoRanPAC(settings, backbone(), 12)
    method.projection.copy_(numbers["init.projection"][:, : settings.projection_dim])
    ours = {"ranks": [rank_to_keep(images, settings) for images in chunk_ends]}
    for t in range(3):
        task = StoredTask(t)
        images = task.images.subset(numbers[f"init.task{t}.order"])
        method.begin_task(task.classes)
        method.accumulate(images.features(), images.labels)
        method.solve()
        scores = scores_after(method, t)
        ours |= {
            f"task{t}.singular_values": method.singular_values,
            f"task{t}.projector_diagonal": method.basis.square().sum(0),
            f"task{t}.class_sums": method.class_sums.T,
            f"task{t}.output.weight": method.output_weight,
            f"task{t}.test.scores": scores,
            f"task{t}.test.predictions": scores.argmax(1),
        }
    theirs = {key.removeprefix(f"{case}."): value for key, value in numbers.items() if key.startswith(f"{case}.")}
    assert len(theirs) >= 8
    for key, value in theirs.items():
        assert_close(ours[key], value, 1e-3 if value.is_floating_point() else 0)


def test_loranpac_drops_the_directions_that_duplicate_images_leave_empty():
    images, methods = stored("train", 0, 48), []
    for copies in (1, 3):
        torch.manual_seed(0)
        method = LoRanPAC(LoRanPACSettings(projection_dim=400, truncation=0, chunk_size=48), backbone(), 4)
        method.begin_task(range(4))
        method.accumulate(images.features().repeat(copies, 1), images.labels.repeat(copies))
        method.solve()
        methods.append(method)
    assert [len(method.basis) for method in methods] == [48, 48]
    assert_close(methods[1].output_weight, methods[0].output_weight, 1e-4)


def test_loranpac_states_the_size_of_its_basis():
    method = LoRanPAC(MAIN, backbone(), 12)
    for t in range(3):
        learn(method, t)
        assert method.bytes_for_images([48] * (t + 1))[0] == method.basis.nbytes
    with torch.device("meta"):
        kept, working = LoRanPAC(LoRanPACSettings(), backbone(), 100).bytes_for_images([2500] * 20)
    assert (kept, working) == (4e9, 9e9)


def test_ranpac_without_its_projection_is_ridge_regression_on_the_features():
    method = RanPAC(RanPACSettings(epochs=0, projection_dim=0, ridge=10), backbone(), 12)
    for t in range(3):
        learn(method, t)
    train = stored("train", 0, 144)
    inputs, targets = train.features().double(), F.one_hot(train.labels).double()
    weights = torch.linalg.solve(inputs.T @ inputs + 10 * torch.eye(48), inputs.T @ targets)
    assert_close(scores_after(method, 2), stored("test", 0, 72).features().double() @ weights, 1e-5)
