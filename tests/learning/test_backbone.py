"""Loading weights, and our forward pass against timm's and Transformers'."""

from pathlib import Path

import pytest
import timm
import torch
from safetensors.torch import save_file

from harness.checking.baselines import adapted_copy, same_adapter
from harness.sweep.estimating.miniature import tiny_vit
from methods import Adapter, Attachment, Backbone, Hooks, SetupError
from methods.weights.loading import load_vit
from methods.weights.sources import WeightsAbsent, canonical_name, locate


def error(ours, theirs):
    return ((ours - theirs).norm() / theirs.norm()).item()


def pixels(size=32, count=3):
    return torch.rand(count, 3, size, size, generator=torch.Generator().manual_seed(0))


def ours(name, size):
    return Backbone(load_vit(locate(canonical_name(str(name)), download=False), size))


def perturbed(model):
    torch.manual_seed(0)
    for parameter in model.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return model.eval()


@pytest.mark.parametrize(
    ("kind", "extra"), [("ViT", {}), ("Dinov2", {}), ("Dinov2", {"use_swiglu_ffn": True}), ("Dinov2WithRegisters", {})]
)
def test_converted_weights_match_transformers(kind, extra):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 64}
    config = getattr(transformers, f"{kind}Config")(**sizes, **extra, image_size=32, patch_size=8)
    model = perturbed(getattr(transformers, f"{kind}Model")(config))
    model.save_pretrained("saved")
    model.save_pretrained("sharded", max_shard_size="30KB")
    torch.save(model.state_dict(), "saved/in-memory.pth")
    for name in ("saved", "sharded", "saved/in-memory.pth"):
        assert error(ours(name, 32)(pixels()), model(pixels()).last_hidden_state[:, 0]) < 1e-5
    min(Path("sharded").glob("model-*")).unlink()
    with pytest.raises(SetupError, match=r"cannot read .*model-00001"):
        ours("sharded", 32)


@pytest.mark.parametrize(("name", "size"), [("facebook/dinov2-small", 518), ("google/vit-base-patch16-224-in21k", 224)])
def test_real_weights_match_transformers(name, size):
    transformers = pytest.importorskip("transformers")
    try:
        backbone = ours(name, size)
    except WeightsAbsent:
        pytest.skip(f"{name} is not in the Hugging Face cache, and the tests download nothing")
    with torch.no_grad():
        expected = transformers.AutoModel.from_pretrained(name)(pixels(size, 1)).last_hidden_state[:, 0]
    assert error(backbone(pixels(size, 1)), expected) < 1e-4


@pytest.mark.parametrize("file", ["bare.safetensors", "bare.PTH"])
def test_a_bare_timm_checkpoint(file):
    model = perturbed(timm.create_model("vit_tiny_patch16_224", img_size=32, num_classes=7))
    (save_file if file.endswith("tensors") else torch.save)(model.state_dict(), Path(file))
    Path("config.json").write_text('{"num_heads": 3}')
    assert error(ours(file, 32)(pixels()), model.forward_features(pixels())[:, 0]) < 1e-5


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.05)])
@pytest.mark.parametrize("through_stem", [False, True])
def test_the_tuned_path_equals_the_plain_one(dtype, tolerance, through_stem):
    vit = perturbed(timm.create_model("vit_tiny_patch16_224", img_size=32, depth=3, init_values=0.5, num_classes=0))
    plain, backbone = adapted_copy(vit, "cpu").eval(), Backbone(vit, dtype=dtype)
    adapter = same_adapter(plain, backbone)
    outputs = backbone(backbone.stem(pixels()) if through_stem else pixels(), adapter), plain(pixels())
    for output in outputs:
        output[:, ::2].sum().backward()
    assert outputs[0].dtype == adapter.up_weight.grad.dtype == torch.float32
    assert error(*outputs) < tolerance
    assert error(adapter.up_weight.grad, torch.stack([b.adapter[3].weight.grad for b in plain.blocks])) < tolerance
    assert error(backbone.copy()(pixels()), vit(pixels())) < tolerance


def test_bf16_does_not_round_away_an_adapters_early_updates():
    """An update that moves the features by a thousandth of bf16's step still moves them."""
    changes = []
    for dtype in (torch.float32, torch.bfloat16):
        backbone = Backbone(tiny_vit(), dtype=dtype)
        adapter = Adapter(backbone).eval()
        before = backbone(pixels(), adapter)
        adapter.up_bias.data[-1, ::2] = 1e-4
        changes.append(backbone(pixels(), adapter) - before)
    assert 0 < changes[0].abs().max() < 2**-8 / 100
    assert error(changes[1], changes[0]) < 0.2


def test_prompts_and_lora_attach_like_adapters():
    class Tuning(Attachment):
        def __init__(self):
            super().__init__()
            self.prompt, self.lora = torch.nn.Parameter(torch.randn(1, 2, 48)), torch.nn.Linear(48, 144)

        def hooks(self):
            first = Hooks(before=lambda tokens: torch.cat([tokens, self.prompt.expand(len(tokens), -1, -1)], 1))
            return [first] + [Hooks(beside_qkv=self.lora)] * 11

    backbone, tuning = Backbone(tiny_vit()), Tuning()
    features = backbone(backbone.stem(pixels()), tuning)
    features[:, 0].sum().backward()
    assert torch.equal(features, backbone(pixels(), tuning))
    assert all(parameter.grad.abs().sum() > 0 for parameter in tuning.parameters())
