"""Each hook against the same change made to timm's own model, on both kinds of pass."""

import copy

import pytest
import torch
from torch import nn
from torch.nn import functional as F

from harness.sweep.estimating.miniature import tiny_vit
from methods import Adapter, Attachment, Backbone, Hooks, QueriedAttachment, SetupError
from methods.vit import linear
from methods.vit.blocks import FrozenBlock
from methods.vit.lean_block import LeanBlock
from methods.vit.timm_path import TimmPath

PIXELS = torch.rand(3, 3, 32, 32, generator=torch.Generator().manual_seed(0))


class Given(Attachment):
    def __init__(self, **hooks_by_block):
        super().__init__()
        self.given = {int(name[1:]): hooks for name, hooks in hooks_by_block.items()}

    def hooks(self):
        return [self.given.get(block, Hooks()) for block in range(12)]


def noise(*shape):
    return 0.2 * torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape)))


def trained_adapter(backbone, dropout=0.0):
    adapter = Adapter(backbone, 8, dropout)
    for parameter in adapter.parameters():
        parameter.data = noise(*parameter.shape)
    return adapter


def assert_same(ours, theirs):
    torch.testing.assert_close(ours, theirs, atol=2e-5, rtol=1e-4)


def test_a_prefix_is_more_keys_and_values():
    keys, values, vit = noise(3, 2, 48), 3 * noise(1, 2, 48), tiny_vit()

    def attention(tokens, layer, **ignored):
        query, key, value = layer.qkv(tokens).chunk(3, -1)
        parts = query, torch.cat([keys, key], 1), torch.cat([values.expand(3, -1, -1), value], 1)
        mixed = F.scaled_dot_product_attention(*(part.unflatten(-1, (4, 12)).transpose(1, 2) for part in parts))
        return layer.proj(mixed.transpose(1, 2).flatten(2))

    for block in (0, 11):
        layer = vit.blocks[block].attn
        layer.forward = lambda tokens, layer=layer, **ignored: attention(tokens, layer)
    backbone, hooks = Backbone(tiny_vit()), Hooks(prefix=(keys, values))
    for images in (PIXELS, backbone.stem(PIXELS)):
        assert_same(backbone(images, Given(b0=hooks, b11=hooks)), vit(PIXELS))


def test_a_changed_weight_own_norms_and_a_hook_after_the_block():
    change, vit, norms = noise(144, 48), tiny_vit(), [nn.LayerNorm(48, eps=0.1) for _ in range(3)]
    for norm in norms:
        norm.weight.data, norm.bias.data = 1 + noise(48), noise(48)
    vit.blocks[0].attn.qkv.weight.data += change
    vit.blocks[5].norm1, vit.blocks[5].norm2, vit.norm = norms
    vit.blocks[11].register_forward_hook(lambda block, inputs, tokens: tokens + noise(48))
    last = Hooks(after=lambda tokens: tokens + noise(48), final_norm=norms[2])
    attachment = Given(b0=Hooks(qkv_change=change), b5=Hooks(norms=norms[:2]), b11=last)
    backbone = Backbone(tiny_vit())
    for images in (PIXELS, backbone.stem(PIXELS)):
        assert_same(backbone(images, attachment), vit(PIXELS))


def test_read_outs_patch_tokens_and_layer_inputs():
    vit, backbone, inputs = tiny_vit(), Backbone(tiny_vit()), []
    for block in vit.blocks:
        block.norm1.register_forward_hook(lambda norm, tokens, normed: inputs.append(normed))
    tokens = vit.forward_features(PIXELS)
    assert_same(backbone(PIXELS, Given(b11=Hooks(read_out=lambda all_tokens: all_tokens[:, 2]))), tokens[:, 2])
    assert_same(backbone.class_and_patch_tokens(PIXELS), (tokens[:, 0], tokens[:, 1:]))
    assert_same(backbone.layer_inputs(PIXELS), inputs)
    with pytest.raises(ValueError, match="last block"):
        backbone(PIXELS, Given(b3=Hooks(read_out=torch.mean)))


def test_a_queried_attachment_gets_each_images_plain_feature():
    class Echo(QueriedAttachment):
        def hooks_for(self, query):
            return [Hooks()] * 11 + [Hooks(read_out=lambda tokens: query)]

    backbone = Backbone(tiny_vit())
    assert torch.equal(backbone(PIXELS, Echo()), backbone(PIXELS))


@pytest.mark.parametrize("save_memory", [False, True])
def test_timms_blocks_give_the_same_features_and_gradients(save_memory):
    backbone = Backbone(tiny_vit())
    adapter, change = trained_adapter(backbone), noise(144, 48).requires_grad_()

    def hooks():
        entries = adapter.hooks()
        entries[2] = entries[2]._replace(before=lambda tokens: torch.cat([tokens, noise(3, 2, 48)], 1), after=torch.sin)
        entries[4] = entries[4]._replace(qkv_change=change, beside_qkv=lambda tokens: tokens.repeat(1, 1, 3))
        return entries

    results = []
    for path in (backbone._path, TimmPath(tiny_vit(), torch.float32, save_memory)):
        features = path.features(PIXELS, hooks())
        results.append([features, *torch.autograd.grad(features[:, 0].sum(), [change, *adapter.parameters()])])
    assert_same(*results)
    with pytest.raises(SetupError, match=r"Hooks\.prefix"):
        path.features(PIXELS, [Hooks(prefix=(change, change))] * 12)


@pytest.mark.parametrize("class_token_only", [False, True])
def test_the_gpus_block_gives_the_same_output_and_gradients(class_token_only):
    backbone = Backbone(tiny_vit())
    adapter, tokens, results = trained_adapter(backbone), noise(3, 5, 48).requires_grad_(), []
    for kind in (FrozenBlock, LeanBlock):
        block = kind(backbone.vit.blocks[0], torch.float32, linear.FrozenLinear)
        output = block(block(tokens, adapter.hooks()[0], False), adapter.hooks()[1], class_token_only)
        results.append([output, *torch.autograd.grad(output.square().sum(), [tokens, *adapter.parameters()])])
    assert_same(*results)


def test_saving_memory_keeps_under_a_third_and_changes_no_bit():
    results, kept = [], []
    for save_memory in (False, True):
        backbone, storages = Backbone(tiny_vit(), save_memory=save_memory), {}
        adapter = trained_adapter(backbone, dropout=0.5)

        def pack(tensor, storages=storages):
            if tensor.shape[:1] in ((3,), (15,)):
                storages[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor

        torch.manual_seed(0)
        with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
            features = backbone(PIXELS, adapter)
        results.append(torch.autograd.grad(features[:, 0].sum(), list(adapter.parameters())))
        kept.append(sum(storages.values()))
    assert all(map(torch.equal, *results))
    assert 0 < kept[1] < kept[0] / 3


def test_normalising_reaches_stems_and_copies():
    backbone, expected = Backbone(tiny_vit(), normalise=([0.5] * 3, [0.25] * 3)), tiny_vit()(4 * PIXELS - 2)
    for features in (backbone(PIXELS), backbone(backbone.stem(PIXELS)), backbone.copy()(PIXELS)):
        assert_same(features, expected)


@pytest.mark.skipif(not linear._packed_dtypes(), reason="needs oneDNN")
def test_packed_products_equal_plain_ones():
    weight, bias, inputs = torch.randn(24, 16), torch.randn(24), torch.randn(2, 5, 16, requires_grad=True)
    kinds = (linear.PackedLinear, linear.FrozenLinear)
    outputs = [kind(weight, bias, torch.float32).then_gelu(inputs) for kind in kinds]
    assert_same(*outputs)
    assert_same(*(torch.autograd.grad(output.sum(), inputs)[0] for output in outputs))


def test_plain_products_stand_in_for_missing_onednn_operators(monkeypatch):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "AVX512")
    monkeypatch.setattr(linear, "_packed_dtypes", linear._packed_dtypes.__wrapped__)
    monkeypatch.setattr(torch.ops, "mkldnn", object())
    assert_same(Backbone(tiny_vit())(PIXELS), tiny_vit()(PIXELS))


class Doubled(nn.Linear):
    def forward(self, inputs):
        return 2 * super().forward(inputs)


ALTERATIONS = {
    "a subclass": lambda vit: setattr(vit.blocks[1].attn.qkv, "__class__", Doubled),
    "a wrapper": lambda vit: setattr(vit.blocks[1], "mlp", nn.Sequential(vit.blocks[1].mlp, nn.Sigmoid())),
    "a forward hook": lambda vit: vit.blocks[1].attn.register_forward_hook(lambda layer, inputs, output: -output),
    "a pre-hook": lambda vit: vit.blocks[1].register_forward_pre_hook(lambda block, inputs: (-inputs[0],)),
    "a hook on it all": lambda vit: vit.register_forward_hook(lambda vit, inputs, output: -output),
    "its own forward": lambda vit: setattr(vit.blocks[1], "forward", lambda tokens, **ignored: tokens),
    "a parametrization": lambda vit: nn.utils.parametrize.register_parametrization(
        vit.blocks[1].attn.proj, "weight", nn.ReLU()
    ),
}


@pytest.mark.parametrize("alter", ALTERATIONS.values(), ids=ALTERATIONS)
def test_a_copy_honours_what_the_frozen_vit_refuses(alter):
    backbone, stock = Backbone(tiny_vit()), tiny_vit()
    tuned = backbone.copy()
    for vit in (tuned.vit, stock):
        alter(vit)
    assert not torch.allclose(stock(PIXELS), backbone(PIXELS), atol=1e-3)
    for model in (tuned, copy.deepcopy(tuned)):
        assert_same(model(PIXELS), stock(PIXELS))
    alter(backbone.vit)
    with pytest.raises(SetupError, match=r"backbone\.copy\(\)"):
        backbone(PIXELS)
