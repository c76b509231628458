"""The shared LoRA attachment."""

import copy

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from harness.sweep.estimating.miniature import tiny_vit
from methods import Backbone, LoRA

PIXELS = torch.rand(3, 3, 32, 32, generator=torch.Generator().manual_seed(0))


@pytest.fixture(scope="module")
def frozen():
    return Backbone(tiny_vit())


def trained(lora):
    torch.nn.init.normal_(lora.up, std=0.1, generator=torch.Generator().manual_seed(0))
    return lora


def test_it_starts_as_a_no_op_with_uniform_rows(frozen):
    torch.manual_seed(0)
    lora = LoRA(frozen)
    torch.testing.assert_close(frozen(PIXELS, lora), frozen(PIXELS))
    assert lora.down.abs().max() <= 48**-0.5
    assert lora.down.std().item() == pytest.approx((3 * 48) ** -0.5, rel=0.03)


@pytest.mark.parametrize(("projections", "shared"), [(("value", "query"), False), (("key", "value"), True)])
def test_it_equals_timm_with_changed_weights(frozen, projections, shared):
    lora, vit = trained(LoRA(frozen, 4, projections, shared)), copy.deepcopy(frozen.vit)
    for index, block in enumerate(vit.blocks):
        weights = dict(zip(("query", "key", "value"), block.attn.qkv.weight.chunk(3), strict=True))
        for place, name in enumerate(projections):
            weights[name] += (lora.up[index, place] @ lora.down[index, 0 if shared else place]).detach()
    torch.testing.assert_close(frozen(PIXELS, lora), vit(PIXELS), atol=1e-4, rtol=1e-4)


def test_merging_keeps_the_output_and_starts_a_new_pair(frozen):
    lora = LoRA(frozen)
    for _ in range(2):
        before, down = frozen(PIXELS, trained(lora)), lora.down.clone()
        lora.merge()
        assert torch.equal(frozen(PIXELS, lora), before)
        assert not lora.up.any()
        assert not torch.equal(lora.down, down)


class Operations(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, arguments=(), options=None):
        self.calls.append((function, [a.shape for a in arguments if isinstance(a, torch.Tensor)]))
        return function(*arguments, **options or {})


def test_merged_pairs_do_not_make_a_step_dearer(frozen):
    def step_after(merges):
        lora = LoRA(frozen)
        for _ in range(merges):
            trained(lora).merge()
        with Operations() as operations:
            frozen(PIXELS, lora).sum().backward()
        return operations.calls

    step_after(1)
    assert step_after(49) == step_after(1) != []


@pytest.mark.parametrize("projections", [(), ("q", "v"), "query", ("key", "key")])
def test_wrong_projections_are_refused(frozen, projections):
    with pytest.raises(ValueError, match="projections must be some of"):
        LoRA(frozen, 4, projections)
