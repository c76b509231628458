"""Stand-in weights, images and methods."""

import json
import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).parents[1]
RESULT_FIELDS = ("hash", "accuracy", "accuracy_matrix", "top5_accuracy", "loss_curves", "reported", "exemplars")


def write_backbone(folder, seed=0, edit=lambda tensors: None):
    import torch
    from safetensors.torch import save_file
    from timm.models.vision_transformer import VisionTransformer

    arguments = {"embed_dim": 32, "depth": 2, "num_heads": 2}
    torch.manual_seed(seed)
    vit = VisionTransformer(img_size=32, num_classes=0, **arguments)
    tensors = {name: 8 * tensor if ".attn." in name else tensor for name, tensor in vit.state_dict().items()}
    edit(tensors)
    folder.mkdir(parents=True, exist_ok=True)
    save_file(tensors, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps({"architecture": "vit_tiny_patch16_224", "model_args": arguments}))
    return folder


def picture(label, number, size=(36, 44)):
    """Neighbouring classes overlap, so accuracies are not all 100."""
    noise = np.random.default_rng([label, number])
    colour = np.random.default_rng(label).integers(60, 196, 3) + noise.integers(-30, 30, 3)
    return Image.fromarray((colour + noise.integers(-25, 25, (*size, 3))).astype(np.uint8))


def write_images(folder, classes=6, train=5, test=3, suffix="png"):
    names = [f"class{label}" for label in range(classes)] if isinstance(classes, int) else classes
    for label, name in enumerate(names):
        for split, numbers in (("train", range(train)), ("test", range(100, 100 + test))):
            for number in numbers:
                (folder / split / name).mkdir(parents=True, exist_ok=True)
                picture(label, number).save(folder / split / name / f"{number}.{suffix}")
    return folder


def write_method(path, body="", base="methods.simplecil.SimpleCIL", top=""):
    module, name = base.rsplit(".", 1)
    head = f"import os, signal, torch\nfrom methods import *\nfrom {module} import {name}\n{textwrap.dedent(top)}\n"
    Path(path).write_text(f"{head}\nclass Mine({name}):\n    pass\n{textwrap.indent(textwrap.dedent(body), '    ')}\n")
    return Path(path)


def flags(options):
    return [part for key, value in options.items() for part in (f"--{key.replace('_', '-')}", str(value))]


def start(*arguments, env=None, **options):
    """The command in a process of its own."""
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | (env or {})
    command = [sys.executable, "-m", "harness", *map(str, arguments)]
    return subprocess.Popen(
        command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options
    )


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return value


def result_of(record):
    return {field: record[field] for field in RESULT_FIELDS}


def saved_tensors(folder):
    from safetensors.torch import load_file

    return {name: tensor.tolist() for name, tensor in load_file(Path(folder, "checkpoint.safetensors")).items()}
