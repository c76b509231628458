"""The dry run's disk and memory, against what runs really hold."""

import pytest
import torch
from support import flags, write_method

import harness
from harness.estimating.estimate import Estimator
from harness.inputs.options import Options
from harness.planning.plan import Planner
from methods import Adapter, Backbone
from methods.core.registry import registered_names
from methods.weights.loading import load_vit
from methods.weights.sources import locate

TASKS = [range(2), range(2, 4), range(4, 6)]


def footprint_of(method, small, tasks=TASKS, **changes):
    options = small | {name: str(small[name]) for name in ("bench", "backbone")} | changes
    return Estimator().footprint(Planner(torch.device("cpu")).plan(Options(method=str(method), **options)), tasks)


@pytest.mark.parametrize(("method", "given"), [("ssiat", {"head_epochs": 0}), ("ranpac", {"projection_dim": 64})])
def test_the_checkpoints_size_is_known_beforehand(small, method, given):
    assert footprint_of(method, small, set=given).checkpoint == harness.run(method, **small, set=given)["kept_bytes"]


@pytest.mark.slow
def test_every_method_can_be_sized(small):
    assert [
        name
        for name in registered_names()
        if not footprint_of(name, small, backbone="vit_tiny_patch16_224.augreg_in21k")
    ] == []


def test_a_method_that_needs_data_to_be_built_has_no_size(small):
    assert footprint_of(write_method("mine.py", "def grow(self, classes): torch.rand(1).item()"), small) is None


def test_one_more_image_in_the_batch_costs_about_what_autograd_keeps_of_it(small):
    backbone = Backbone(load_vit(locate(str(small["backbone"])), 224))
    adapter, kept = Adapter(backbone, 4), []

    def saved_bytes(images):
        kept.clear()
        with torch.autograd.graph.saved_tensors_hooks(
            lambda tensor: kept.append(tensor) or tensor, lambda tensor: tensor
        ):
            backbone.class_and_patch_tokens(torch.rand(images, 3, 224, 224), adapter)
        return sum({t.untyped_storage().data_ptr(): t.untyped_storage().nbytes() for t in kept}.values())

    fewer, more = (footprint_of("ssiat", small, image_size=224, set={"batch_size": n}).gpu_memory for n in (48, 49))
    # The first of these two blocks keeps almost nothing, since no adapter comes before it.
    assert (more - fewer) / backbone.depth == pytest.approx(saved_bytes(2) - saved_bytes(1), rel=0.25)


def test_the_dry_run_names_disk_memory_and_gpu_memory_with_no_data_at_hand(cli, small):
    options = {name: small[name] for name in ("backbone", "image_size", "epochs", "precision")}
    out = " ".join(cli("grid", "table1", *flags(options), "--only", "RanPAC", "--dry-run").out.split())
    # Six Gram matrices of 10,000 × 10,000 doubles, and 1,050 classes with a double and a float for each row.
    assert "4.9 GB of checkpoints" in out
    assert all(words in out for words in ("of downloads", "Memory: about", "GPU memory: about", "RanPAC on Omni"))
