"""The golden CLIP, saved as people have such weights."""

import json
from functools import cache
from pathlib import Path

from safetensors import safe_open
from safetensors.torch import load_file, save_file

FIXTURE = Path(__file__).parent / "golden/numbers/clip-fixture.safetensors"


@cache
def described():
    with safe_open(FIXTURE, "pt") as file:
        metadata = file.metadata()
    return {key: json.loads(metadata[key]) for key in ("config", "class_names", "templates", "vocab", "merges")}


def clip_tensors():
    tensors = load_file(FIXTURE).items()
    return {name.removeprefix("model."): tensor for name, tensor in tensors if name.startswith("model.")}


def write_tokenizer(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "vocab.json").write_text(json.dumps(described()["vocab"]))
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *described()["merges"]]) + "\n", encoding="utf-8")


def write_clip(folder):
    write_tokenizer(folder)
    save_file(clip_tensors(), folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(described()["config"] | {"model_type": "clip"}))
    return folder
