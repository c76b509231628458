"""Flags that several commands share. Values stay text here; `inputs.values` types and checks them."""

import argparse
from typing import Any

from harness.errors import UsageError

_EXPERIMENT_FLAGS = {
    "--profile": ("NAME", "paper (the default: ViT-B/16 at 224 px) or cpu (DINOv2-small at 84 px, 5 epochs)"),
    "--split": ("B0I10|102,67,31", "classes in the first and in each later task, or in each task"),
    "--class-order": ("FILE", "the classes' names or ranks, one a line or as a Python list"),
    "--shots": ("K", "training images per class in the tasks after the first"),
    "--imbalance": ("R", "long-tailed training counts, with the smallest class R times the largest"),
    "--domains": ("A,B,C", "each task is one of these domains, in this order"),
    "--domain-labels": ("shared|pairs", "one label for each class, or one for each class and domain"),
    "--first-tasks": ("N", "stop after this many tasks"),
    "--backbone": ("NAME|PATH", "a full timm tag, a Hugging Face repository, or a checkpoint"),
    "--names": ("FILE", "for methods that read text: each class and its name in words, on one line"),
    "--templates": ("TEXT|FILE", "for methods that read text: a sentence with {} for the name, or a file of them"),
    "--image-size": ("N", "pixels a side"),
    "--normalise": ("auto|none|backbone|imagenet", "auto: none for the papers' weights, and else their own"),
    "--recipe": ("BENCH", "use this benchmark's settings"),
    "--recipe-file": ("FILE", "your own settings for each benchmark, such as `harness tune` writes"),
    "--epochs": ("N", "the epochs of every task"),
    "--max-per-class": ("N", "use at most N training and N test images per class"),
    "--validation": ("FRACTION", "hold out this share of the training images, and score on them alone"),
    "--precision": ("auto|fp32|bf16|fp16", "of the backbone; auto takes bf16 where the hardware has it"),
    "--track": ("tensorboard|wandb", "also send losses and accuracies there; tensorboard,wandb for both"),
    "--save-every": ("MINUTES", "how often to save within a task (default: 10); 0 saves after every epoch"),
}
_ALSO_SPELT = {"--normalise": ["--normalize"]}
SWITCHES = {
    "--random-shots": "let --seed choose the images of a few-shot run",
    "--save-memory": "compute activations again instead of keeping them; slower, with the same result",
    "--keep-states": "keep the state after every task, and not only after the last",
    "--compile": "compile the ViT's blocks; not yet measured on a GPU",
    "--cuda-graphs": "replay training steps as CUDA graphs; not yet measured on a GPU",
}
_PLACES = {
    "--device": ("auto", "auto|cpu|cuda[:N]", "default: the first GPU, if there is one"),
    "--data-dir": (None, "DIR", "data and caches (default: $HARNESS_DATA_DIR or ~/.cache/cil-harness)"),
    "--out": ("runs", "DIR", "where runs are kept (default: runs)"),
}


def add_command(commands: Any, name: str, module: str, summary: str, function: str | None = None) -> Any:
    parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(handler=(module, function or name))
    return parser


def add_options(parser: Any, *only: str, but: tuple[str, ...] = ()) -> None:
    for flag in only or [flag for flag in (*_EXPERIMENT_FLAGS, "--set", *SWITCHES) if flag not in but]:
        if flag == "--set":
            parser.add_argument(flag, nargs="+", action="extend", metavar="KEY=VALUE", help="settings of the method")
        elif flag in SWITCHES:
            parser.add_argument(flag, action="store_true", default=None, help=SWITCHES[flag])
        elif flag in _PLACES:
            default, metavar, summary = _PLACES[flag]
            parser.add_argument(flag, default=default, metavar=metavar, help=summary)
        else:
            metavar, summary = _EXPERIMENT_FLAGS[flag]
            parser.add_argument(flag, *_ALSO_SPELT.get(flag, ()), metavar=metavar, help=summary)


def given(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    """Those of these flags that were typed."""
    values = {name: value for name in names if (value := getattr(arguments, name, None)) is not None}
    return {name: _pairs(name, value) if name in ("set", "sbatch") else value for name, value in values.items()}


def _pairs(flag: str, items: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in items:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not (key and equals):
            raise UsageError(f"--{flag} takes KEY=VALUE with no spaces, not {item!r}")
        if pairs.setdefault(key, value) != value:
            raise UsageError(f"--{flag} gives {key} twice, as {pairs[key]} and as {value}")
    return pairs
