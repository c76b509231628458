"""CLIP and SigLIP as people have them, against Transformers."""

import json
from pathlib import Path

import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file
from tiny_clip import clip_tensors, write_clip, write_tokenizer

from methods import Backbone, LoRA, SetupError
from methods.weights.known import pixel_statistics
from methods.weights.loading import load_vit
from methods.weights.sources import WeightsAbsent, canonical_name, locate
from methods.weights.text_loading import load_text_tower

PIXELS = torch.rand(3, 3, 32, 32, generator=torch.Generator().manual_seed(0))
PROMPTS = ["a photo of a wolf.", "a black and white photo of the pickup truck."]


def towers(name):
    files = locate(canonical_name(str(name)))
    return Backbone(load_vit(files, 32), normalise=pixel_statistics(files), text=load_text_tower(files))


def outputs(backbone):
    return torch.cat([backbone.text.project(backbone(PIXELS)), backbone.text(PROMPTS)])


def error(ours, theirs):
    return ((ours - theirs).norm() / theirs.norm()).item()


def write_open_clip(folder, **changes):
    """The fixture under the names that open_clip's modules have."""
    source, tensors = clip_tensors(), {}
    for ours, theirs, depth in (("vision_model.", "visual.", 3), ("text_model.", "", 2)):
        for block in range(depth):
            old, new = f"{ours}encoder.layers.{block}.", f"{theirs}transformer.resblocks.{block}."
            layers = {"layer_norm1": "ln_1", "layer_norm2": "ln_2", "self_attn.out_proj": "attn.out_proj"}
            for part in ("weight", "bias"):
                tensors[f"{new}attn.in_proj_{part}"] = torch.cat(
                    [source[f"{old}self_attn.{x}_proj.{part}"] for x in "qkv"]
                )
                for before, after in (layers | {"mlp.fc1": "mlp.c_fc", "mlp.fc2": "mlp.c_proj"}).items():
                    tensors[f"{new}{after}.{part}"] = source[f"{old}{before}.{part}"]
        tensors[f"{theirs}positional_embedding"] = source[f"{ours}embeddings.position_embedding.weight"]
    norms = {"visual.ln_pre": "vision_model.pre_layrnorm", "visual.ln_post": "vision_model.post_layernorm"}
    for theirs, ours in (norms | {"ln_final": "text_model.final_layer_norm"}).items():
        tensors |= {f"{theirs}.{part}": source[f"{ours}.{part}"] for part in ("weight", "bias")}
    tensors |= {
        "visual.conv1.weight": source["vision_model.embeddings.patch_embedding.weight"],
        "visual.class_embedding": source["vision_model.embeddings.class_embedding"],
        "visual.proj": source["visual_projection.weight"].T.contiguous(),
        "token_embedding.weight": source["text_model.embeddings.token_embedding.weight"],
        "text_projection": source["text_projection.weight"].T.contiguous(),
        "logit_scale": source["logit_scale"],
    }
    write_tokenizer(folder)
    save_file(tensors, folder / "open_clip_model.safetensors")
    vision = {"image_size": 32, "layers": 3, "width": 48, "head_width": 16, "patch_size": 8}
    text = {"context_length": 77, "vocab_size": 567, "width": 32, "heads": 2, "layers": 2}
    model = {"embed_dim": 24, "quick_gelu": True, "vision_cfg": vision, "text_cfg": text} | changes
    (folder / "open_clip_config.json").write_text(json.dumps({"model_cfg": model}))
    return folder


def test_open_clips_layout_gives_the_same_model():
    expected, folder = outputs(towers(write_clip(Path("clip")))), write_open_clip(Path("open"))
    tensors = load_file(folder / "open_clip_model.safetensors")
    torch.save({"epoch": 32, "state_dict": {f"module.{k}": v for k, v in tensors.items()}}, folder / "epoch_32.pt")
    for name in (folder, folder / "epoch_32.pt"):
        assert error(outputs(towers(name)), expected) < 1e-6
    assert locate(str(folder.resolve())).view == "centre"


def test_open_clips_activation_is_never_guessed():
    quick, plain = (write_open_clip(Path(str(quick)), quick_gelu=quick) for quick in (True, False))
    assert 1e-3 < error(outputs(towers(plain)), outputs(towers(quick))) < 0.1
    (quick / "open_clip_config.json").unlink()
    with pytest.raises(SetupError, match="GELU from QuickGELU"):
        towers(quick)
    with pytest.raises(SetupError, match="only plain CLIP is supported; this one sets no_causal_mask"):
        towers(write_open_clip(Path("other"), text_cfg={"no_causal_mask": True}))


def test_siglip_equals_transformers():
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4, "intermediate_size": 70}
    text, vision = sizes | {"vocab_size": 567}, sizes | {"image_size": 32, "patch_size": 8}
    torch.manual_seed(0)
    model = transformers.SiglipModel(transformers.SiglipConfig(text_config=text, vision_config=vision)).eval()
    for parameter in model.requires_grad_(False).parameters():
        parameter += 0.1 * torch.randn_like(parameter)
    tokenizer = transformers.CLIPTokenizer.from_pretrained(write_clip(Path("clip")))
    for part in (model, tokenizer):
        part.save_pretrained("siglip")
    tokens = tokenizer(PROMPTS, padding="max_length", max_length=64, return_tensors="pt").input_ids
    expected = [model.vision_model(2 * PIXELS - 1).pooler_output, model.text_model(tokens).pooler_output]
    assert error(outputs(towers("siglip")), torch.cat(expected)) < 1e-5
    assert locate(canonical_name("siglip")).view == "squash"


def test_a_frozen_tower_computes_a_prompt_once_and_a_lora_gets_gradients():
    text, passes = towers(write_clip(Path("clip"))).text, []
    text._model.text_model.register_forward_hook(lambda *call: passes.append(len(call[-1].pooler_output)))
    frozen = text(PROMPTS)
    text(PROMPTS[:1]).zero_()
    assert torch.equal(text(PROMPTS[::-1]), frozen.flip(0))
    assert sum(passes) == 2
    lora = LoRA(text, 2, ("query", "value"))
    assert error(text(PROMPTS, lora), frozen) < 1e-6
    text(PROMPTS, lora)[:, 0].sum().backward()
    assert lora.up.grad.flatten(2).any(2).all()
    with pytest.raises(SetupError, match="the limit is 77"):
        text(["wolf " * 80])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: [(folder / name).unlink() for name in ("vocab.json", "merges.txt")], "tokenizer's files"),
        (
            lambda folder: (folder / "config.json").write_text(
                (folder / "config.json").read_text().replace('"vocab_size": 567', '"vocab_size": "many"')
            ),
            "cannot build the text tower",
        ),
        (
            lambda folder: save_file(
                {k: v for k, v in clip_tensors().items() if k != "text_projection.weight"}, folder / "model.safetensors"
            ),
            "text_projection.weight",
        ),
    ],
)
def test_an_incomplete_text_side_is_refused(damage, message):
    damage(write_clip(Path("clip")))
    with pytest.raises(SetupError, match=message):
        towers("clip")


@pytest.mark.slow
def test_real_siglip_equals_transformers():
    name = "google/siglip-base-patch16-224"
    try:
        files = locate(name, download=False)
    except WeightsAbsent:
        pytest.skip(f"{name} is not in the Hugging Face cache, and the tests download nothing")
    pixels = torch.nn.functional.interpolate(PIXELS[:1], 224)
    ours = Backbone(load_vit(files, 224), normalise=pixel_statistics(files), text=load_text_tower(files))
    model = transformers.SiglipModel.from_pretrained(name).requires_grad_(False)
    tokens = transformers.AutoTokenizer.from_pretrained(name)(PROMPTS, padding="max_length", return_tensors="pt")
    assert error(ours(pixels), model.vision_model(2 * pixels - 1).pooler_output) < 1e-5
    assert error(ours.text(PROMPTS), model.text_model(tokens.input_ids).pooler_output) < 1e-5
