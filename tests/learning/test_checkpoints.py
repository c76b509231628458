"""Weights as they are published and as labs save them, against the stock timm model that they came from."""

import json
from argparse import Namespace
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
from safetensors.torch import load_file, save_file

import harness
from methods import Backbone
from methods.core.errors import SetupError
from methods.weights import known
from methods.weights.checkpoints import read_vit
from methods.weights.loading import empty_vit, load_vit
from methods.weights.sources import WeightsAbsent, canonical_name, locate, timm_config

PIXELS = torch.rand(3, 3, 32, 32, generator=torch.Generator().manual_seed(0))
SMALL = {"embed_dim": 64, "depth": 2, "num_heads": 2, "patch_size": 8}


def stock(architecture, seed=0, **arguments):
    torch.manual_seed(seed)
    model = timm.create_model(architecture, **{"img_size": 32, "num_classes": 0} | arguments)
    for parameter in model.parameters():
        parameter.data += 0.05 * torch.randn_like(parameter)
    return model.eval().requires_grad_(False)


def files_of(name):
    return locate(canonical_name(str(name)), download=False)


def assert_equal_features(name, model):
    """Returns the notes of loading."""
    notes = []
    ours, theirs = Backbone(load_vit(files_of(name), 32, notes.append))(PIXELS), model(PIXELS)
    assert (ours - theirs).norm() / theirs.norm() < 1e-5
    return notes


def save_folder(model, config, folder="saved"):
    Path(folder).mkdir(exist_ok=True)
    save_file(model.state_dict(), f"{folder}/model.safetensors")
    Path(folder, "config.json").write_text(json.dumps(config))
    return folder


@pytest.fixture(autouse=True)
def three_heads():
    Path("config.json").write_text('{"num_heads": 3}')


def prefixed(prefix, model):
    return {prefix + name: tensor for name, tensor in model.state_dict().items()}


@pytest.fixture(scope="module")
def tiny():
    return stock("vit_tiny_patch16_224")


@pytest.mark.parametrize(
    ("architecture", "arguments"),
    [
        ("vit_base_patch16_clip_quickgelu_224", {}),
        ("vit_small_patch14_reg4_dinov2", {}),
        ("deit3_small_patch16_224", {}),
        ("vit_base_patch16_224", {"global_pool": "map"}),
        ("vit_base_patch16_224", {"global_pool": "avg"}),
        ("vit_base_patch16_224", {"global_pool": "avg", "fc_norm": False}),
        ("vit_base_patch16_224", {"qk_norm": True}),
        ("vit_base_patch16_siglip_224", {"act_layer": "gelu"}),
        ("vit_base_patch16_siglip_gap_224", {"act_layer": "gelu"}),
        ("vit_giant_patch14_dinov2", {"mlp_ratio": 4}),
        ("vit_small_patch16_dinov3", {}),
        ("vit_small_plus_patch16_dinov3_qkvb", {}),
        ("vit_small_patch16_rope_mixed_224", {}),
        ("eva02_tiny_patch14_224", {}),
        ("aimv2_large_patch14_224", {}),
    ],
)
def test_each_kind_of_vit_equals_stock_timm(architecture, arguments):
    model = stock(architecture, **SMALL, **arguments)
    assert_equal_features(save_folder(model, {"architecture": architecture, "model_args": SMALL | arguments}), model)


def test_pooling_that_only_the_configs_top_level_states():
    model = stock("vit_base_patch16_224", **SMALL, global_pool="avg", fc_norm=False)
    config = {"architecture": "vit_base_patch16_224", "model_args": SMALL, "global_pool": "avg"}
    assert_equal_features(save_folder(model, config), model)


def test_just_the_configs_that_were_misread_change_a_runs_hash():
    model, base = torch.nn.Linear(1, 1), {"architecture": "vit_base_patch16_clip_224"}
    for same in (
        {},
        {"global_pool": "token", "pretrained_cfg": {"tag": "laion2b"}},
        {"model_args": {"global_pool": ""}},
    ):
        assert files_of(save_folder(model, base | same)).config == base | same
    for other in (
        {"global_pool": "avg"},
        {"model_args": {"global_pool": "map"}},
        {"pretrained_cfg": {"tag": "openai"}},
    ):
        assert files_of(save_folder(model, base | other)).config != base | other


def test_a_copy_of_openais_clip_gets_quickgelu():
    model = stock("vit_base_patch16_clip_quickgelu_224", **SMALL)
    config = {"architecture": "vit_base_patch16_clip_224", "model_args": SMALL, "pretrained_cfg": {"tag": "openai"}}
    assert_equal_features(save_folder(model, config), model)


@pytest.mark.parametrize(
    ("tag", "activation"), [("webli", "gelu_tanh"), (None, "gelu_tanh"), ("webli_ft_in1k", "gelu")]
)
def test_siglip_gets_the_activation_that_it_was_trained_with(tag, activation):
    model = stock("vit_base_patch16_siglip_224", **SMALL, act_layer=activation)
    config = {"architecture": "vit_base_patch16_siglip_224", "model_args": SMALL, "pretrained_cfg": {"tag": tag}}
    assert_equal_features(save_folder(model, config), model)
    assert empty_vit(timm_config("vit_base_patch16_siglip_224.webli"), 32).attn_pool.mlp.act(torch.tensor(-2.0)) == (
        torch.nn.functional.gelu(torch.tensor(-2.0), approximate="tanh")
    )


HEAD = {"module.head.mlp.0.weight": torch.zeros(2)}
OPTIONS = {"args": Namespace(lr=0.1, out=Path("out")), "best": np.float64(0.5), "optimizer": {"state": {0: HEAD}}}
LABS = {
    "dino": (
        lambda ours, other: {"student": other("module.backbone."), "teacher": ours("backbone.") | HEAD},
        "teacher",
    ),
    "student alone": (lambda ours, other: {"student": ours("module.backbone.") | HEAD}, None),
    "dinov2": (lambda ours, other: {"model": other("student.backbone.") | ours("teacher.backbone.")}, "model.teacher"),
    "moco": (
        lambda ours, other: {"state_dict": other("module.momentum_encoder.") | ours("module.base_encoder.")},
        "state_dict.module.base_encoder",
    ),
    "mae": (lambda ours, other: {"model": ours("") | {"decoder_embed.weight": torch.zeros(2)}}, None),
    "timm": (lambda ours, other: {"state_dict_ema": other(""), "state_dict": ours("")}, "state_dict was"),
    "teacher and model": (lambda ours, other: {"model": other(""), "teacher": ours("")}, "teacher was"),
    "capitals": (lambda ours, other: {"net": ours(""), "EMA": other("")}, "net was"),
    "moco v2": (lambda ours, other: ours("module.encoder_q.") | other("module.encoder_k."), "module.encoder_q was"),
    "parallel": (lambda ours, other: ours("module."), None),
}


@pytest.mark.parametrize("lab", LABS)
def test_checkpoints_as_labs_save_them(lab, tiny):
    layout, taken = LABS[lab]
    saved = layout(lambda prefix: prefixed(prefix, tiny), lambda prefix: dict.fromkeys(prefixed(prefix, tiny), PIXELS))
    torch.save(saved | OPTIONS, "checkpoint.pth.tar")
    notes = assert_equal_features("checkpoint.pth.tar", tiny)
    assert [f"2 ViTs: {taken}" in note for note in notes] == ([True] if taken else [])


def test_torchs_old_format_with_options(tiny):
    torch.save({"model": tiny.state_dict(), "args": Namespace(lr=1)}, "old.pth", _use_new_zipfile_serialization=False)
    assert_equal_features("old.pth", tiny)


def test_a_fine_tuned_mae_is_pooled():
    model = stock("vit_tiny_patch16_224", global_pool="avg")
    torch.save({"model": model.state_dict()}, "mae.pth")
    assert "mean of the patch tokens" in assert_equal_features("mae.pth", model)[0]


def test_dinov2s_own_names():
    model = stock("vit_tiny_patch16_224", reg_tokens=4, no_embed_class=True, init_values=0.5)
    tensors = {name.replace("blocks.", "blocks.0."): tensor for name, tensor in model.state_dict().items()}
    tensors["register_tokens"], tensors["mask_token"] = tensors.pop("reg_token"), torch.zeros(1, 192)
    tensors["pos_embed"] = torch.cat([torch.ones(1, 1, 192), tensors["pos_embed"]], 1)
    tensors["cls_token"] = tensors["cls_token"] - 1
    torch.save({"teacher": {f"backbone.{name}": tensor for name, tensor in tensors.items()}}, "teacher.pth")
    assert_equal_features("teacher.pth", model)


def test_no_code_in_a_checkpoint_is_run(tiny):
    class WritesAFile:
        def __reduce__(self):
            return np.savetxt, ("ran.txt", [1])

    torch.save({"model": tiny.state_dict(), "extra": WritesAFile()}, "lab.pth")
    assert_equal_features("lab.pth", tiny)
    assert not Path("ran.txt").exists()


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (lambda model: torch.nn.Linear(1, 1), r"save its `state_dict\(\)`"),
        (lambda model: {"conv1.weight": PIXELS}, "named like conv1.weight"),
        (lambda model: prefixed("module.", model) | {"module.blocks.0.lora": PIXELS}, "unknown tensor blocks.0.lora"),
        (lambda model: {"left": model.state_dict(), "right": model.state_dict()}, "the ViTs left and right"),
    ],
)
def test_what_cannot_be_taken_says_why(saved, message, tiny):
    torch.save(saved(tiny), "lab.pth")
    with pytest.raises(SetupError, match=message):
        load_vit(files_of("lab.pth"), 32)


def test_the_number_of_heads_is_asked_for():
    model = stock("vit_tiny_patch16_224", num_heads=12, depth=2)
    torch.save(model.state_dict(), "lab.pth")
    Path("config.json").unlink()
    with pytest.raises(SetupError, match=r'config\.json, as in \{"num_heads": 3\}'):
        load_vit(files_of("lab.pth"), 32)
    Path("config.json").write_text('{"num_heads": 12}')
    assert_equal_features("lab.pth", model)


def test_a_link_into_the_hubs_cache_keeps_its_suffix_and_its_config():
    model = stock("vit_base_patch16_224", **SMALL)
    snapshot = Path(save_folder(model, {"architecture": "vit_base_patch16_224", "model_args": SMALL}, "snapshot"))
    (snapshot / "model.safetensors").rename("0f3a")
    (snapshot / "model.safetensors").symlink_to("../0f3a")
    Path("mine.safetensors").symlink_to(snapshot / "model.safetensors")
    for name in (snapshot, snapshot / "model.safetensors", "mine.safetensors"):
        assert_equal_features(name, model)


def google_arrays():
    shapes = {"cls": (1, 1, 64), "embedding/kernel": (8, 8, 3, 64), "embedding/bias": (64,), "head/bias": (7,)}
    shapes |= {"Transformer/posembed_input/pos_embedding": (1, 17, 64)}
    shapes |= {f"Transformer/encoder_norm/{part}": (64,) for part in ("scale", "bias")}
    attention = "MultiHeadDotProductAttention_1"
    layers = {f"{attention}/{name}": ((64, 2, 32), (2, 32)) for name in ("query", "key", "value")}
    layers |= {f"{attention}/out": ((2, 32, 64), (64,))}
    layers |= {"MlpBlock_3/Dense_0": ((64, 256), (256,)), "MlpBlock_3/Dense_1": ((256, 64), (64,))}
    for block in ("Transformer/encoderblock_0", "Transformer/encoderblock_1"):
        shapes |= {f"{block}/LayerNorm_{index}/{part}": (64,) for index in (0, 2) for part in ("scale", "bias")}
        for layer, (kernel, bias) in layers.items():
            shapes |= {f"{block}/{layer}/kernel": kernel, f"{block}/{layer}/bias": bias}
    random = np.random.default_rng(0)
    return {name: random.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}


@pytest.mark.parametrize("prefix", ["", "opt/target/"])
def test_googles_npz(prefix):
    arrays = {prefix + name: array for name, array in google_arrays().items()}
    np.savez("ViT.npz", **arrays)
    model = stock("vit_base_patch16_224", **SMALL)
    model.load_pretrained("ViT.npz")
    assert_equal_features("ViT.npz", model)
    del arrays[f"{prefix}Transformer/encoderblock_1/LayerNorm_2/bias"]
    np.savez("ViT.npz", **arrays)
    with pytest.raises(SetupError, match=r"lacks an array .*LayerNorm_2/bias"):
        load_vit(files_of("ViT.npz"), 32)


def test_known_weights_are_recognised_in_any_format_and_others_are_not(monkeypatch):
    np.savez("ViT.npz", **google_arrays())
    saved = read_vit(files_of("ViT.npz"), print)
    count = sum(tensor.numel() for tensor in saved.tensors.values())
    monkeypatch.setitem(known.KNOWN, "famous", known._Known(count, known.fingerprint(saved), "its statistics"))
    model, config = load_vit(files_of("ViT.npz"), 32), {"architecture": "vit_base_patch16_224", "model_args": SMALL}
    assert known.published_name(files_of(save_folder(model, config))) == "famous"
    assert known.pixel_statistics(files_of("saved")) == "its statistics"
    for change in ({"num_heads": 4}, {"act_layer": "quick_gelu"}):
        assert known.published_name(files_of(save_folder(model, config | {"model_args": SMALL | change}))) != "famous"
    model.norm.bias.data[0] += 1e-6
    assert known.published_name(files_of(save_folder(model, config, "tuned"))) == str(Path("tuned").resolve())


@pytest.mark.slow
def test_the_papers_weights_are_recognised_in_a_labs_file():
    name = "vit_base_patch16_224.augreg_in21k"
    try:
        torch.save({"model": load_file(files_of(name).checkpoint)}, "copy.pth")
    except WeightsAbsent:
        pytest.skip(f"{name} is not in the Hugging Face cache, and the tests download nothing")
    Path("config.json").write_text('{"num_heads": 12}')
    assert known.published_name(files_of("copy.pth")) == name


def test_the_mean_and_deviation_are_never_guessed():
    model, config = (
        stock("vit_base_patch16_224", **SMALL),
        {"architecture": "vit_base_patch16_224", "model_args": SMALL},
    )
    assert known.pixel_statistics(files_of(save_folder(model, config))) is None
    Path("saved/preprocessor_config.json").write_text('{"image_mean": [124, 116, 104], "image_std": [58, 57, 57]}')
    with pytest.raises(SetupError, match="from 0 to 1"):
        known.pixel_statistics(files_of("saved"))
    stated = config | {"pretrained_cfg": {"mean": [0.1, 0.2, 0.3], "std": [1, 1, 0.5]}}
    assert known.pixel_statistics(files_of(save_folder(model, stated))) == ((0.1, 0.2, 0.3), (1, 1, 0.5))
    tag = known.WeightFiles("vit_small_patch16_224.dino", Path("absent"), {})
    assert known.pixel_statistics(tag) == ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))


@pytest.mark.filterwarnings("ignore")
def test_a_torchscript_archive_is_named_and_not_opened(small):
    torch.jit.trace(torch.nn.Linear(2, 2), torch.zeros(2)).save("ViT-B-16.pt")
    with pytest.raises(harness.UsageError, match=r"TorchScript.*openai/clip-vit-base-patch16"):
        harness.run("simplecil", **small | {"backbone": "ViT-B-16.pt"})
