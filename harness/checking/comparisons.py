"""What a GPU must agree with: the CPU, stock timm, an unbroken run, and steps that are not replayed."""

import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from harness.checking import baselines
from harness.checking.contract import finish, restore, save
from harness.engine.history import History
from harness.engine.learner import Learner
from harness.engine.monitor import RunMonitor
from harness.spec.devices import DTYPES
from harness.spec.settings import find_method
from harness.sweep.estimating import workloads
from harness.sweep.estimating.miniature import miniature_learner, small_settings
from methods import Backbone

# Relative. The device's crops differ from the host's by one grey level, and bf16 has 8 bits.
TOLERANCES = {
    "fp32_against_cpu": 0.02,
    "bf16_against_cpu": 0.1,
    "fp32_against_timm": 0.001,
    "bf16_against_timm": 0.02,
    "fp16_against_timm": 0.02,
    "resumed": 0.001,
    "graphs_against_eager": 0.001,
}


def compare_backbone(vit: Any, device: torch.device) -> dict[str, Any]:
    """Compare features and the up-projections' gradients, at a size where the GPU picks a real run's kernels.

    The down-projections' gradients are left out: in bf16, ReLUs near zero flip and move them by several percent.
    """
    torch.manual_seed(0)
    plain = baselines.adapted_copy(vit, device).eval()
    pixels, _ = workloads.random_batch(16, vit.patch_embed.img_size[0], device)
    direction = torch.randn(len(pixels), vit.embed_dim, device=device)
    features = plain(pixels)
    features.backward(direction)
    reference = [features.detach(), torch.stack([block.adapter[-1].weight.grad for block in plain.blocks])]

    errors = {}
    for precision, dtype in DTYPES.items():
        backbone = Backbone(vit, device, dtype)
        adapter = baselines.same_adapter(plain, backbone)
        features = backbone(pixels, adapter)
        ours = [features.detach(), *torch.autograd.grad(features, adapter.up_weight, direction)]
        errors[f"{precision}_against_timm"] = _distance(ours, reference)
    return _verdict(errors)


def compare_method(name: str, device: torch.device) -> dict[str, Any]:
    """A GPU draws other random numbers. So dropout is off and, for the comparison with the CPU, noise is drawn on the
    host and head retraining is left out; the resumed run covers it."""
    entry = find_method(name)
    fields = entry.method.Settings.__struct_fields__
    # On so few images, rounding decides between ridges that are all but tied.
    steady = {key: value for key, value in {"dropout": 0, "ridge": 100}.items() if key in fields}
    # At the usual rates this tiny model overshoots, which turns any rounding, stock timm's too, into another path.
    usual = small_settings(entry, {})
    steady |= {key: getattr(usual, key) / 10 for key in fields if key == "lr" or key.endswith("_lr")}
    settings = small_settings(entry, steady)
    no_replay = small_settings(entry, steady | {key: 0 for key in ("head_epochs",) if key in fields})
    on_device = partial(miniature_learner, entry, device=device, overlap=True)

    with _HostNoise():
        reference = _trace(miniature_learner(entry, no_replay))
        errors = {
            "fp32_against_cpu": _distance(_trace(on_device(no_replay)), reference),
            "bf16_against_cpu": _distance(_trace(on_device(no_replay, dtype=torch.bfloat16)), reference),
        }
    with tempfile.TemporaryDirectory() as folder:
        unbroken, path = on_device(settings), Path(folder, "checkpoint")
        _learn_one(unbroken, History())
        _learn_one(unbroken, History())
        save(unbroken, path)
        errors["resumed"] = _distance(finish(restore(on_device(settings), path, 2)), finish(unbroken))
    return _verdict(errors)


def compare_graphs(name: str, device: torch.device) -> dict[str, Any]:
    entry = find_method(name)
    given = {
        key: value
        for key, value in (("dropout", 0), ("batch_size", 4))
        if key in entry.method.Settings.__struct_fields__
    }
    eager, replayed = (
        _trace(miniature_learner(entry, small_settings(entry, given), device=device, cuda_graphs=graphs))
        for graphs in (False, True)
    )
    return _verdict({"graphs_against_eager": _distance(replayed, eager)})


class _HostNoise(TorchFunctionMode):
    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function is torch.randn_like:
            return torch.randn(args[0].shape).to(args[0])
        return function(*args, **(kwargs or {}))


def _learn_one(learner: Learner, history: History) -> None:
    learner.learn_next_task(RunMonitor(learner.backbone.device, history))


def _trace(learner: Learner) -> list[Tensor]:
    """Return the scores after each task, and each phase's loss curve."""
    history, scores = History(), []
    for _ in learner.sequence.tasks:
        _learn_one(learner, history)
        scores.append(learner.score_seen_classes().scores)
    return scores + [torch.tensor(curve.terms["total"]) for curve in history.loss_curves if curve.terms]


def _distance(ours: list[Tensor], reference: list[Tensor]) -> float:
    return max(float((a - b).norm() / b.norm()) for a, b in zip(ours, reference, strict=True))


def _verdict(errors: dict[str, float]) -> dict[str, Any]:
    return {"passed": all(error <= TOLERANCES[name] for name, error in errors.items()), "errors": errors}
