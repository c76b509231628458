"""What a user asks of one run. The flags, a grid's keys and the Python keywords all come from this struct."""

from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from benchmarks.files import digest_of
from benchmarks.spec import spelling
from harness.spec.roles import Role, declarations, declare, fields_with

PUBLISHED_ORDER_SEED = 1993
Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
Name = Annotated[str, msgspec.Meta(min_length=1)]
Positive = Annotated[int, msgspec.Meta(ge=1)]
Share = Annotated[float, msgspec.Meta(gt=0, lt=1)]
View = Literal["papers", "centre", "squash"]
FILE_OPTIONS = ("recipe_file", "class_order", "names", "templates")


class Profile(NamedTuple):
    backbone: str
    image_size: int
    epochs: int | None


PROFILES = {
    "paper": Profile("vit_base_patch16_224.augreg_in21k", 224, None),
    "cpu": Profile("facebook/dinov2-small", 84, 5),
}
PAPERS_BENCHMARKS = ("cifar100", "imagenet-r", "imagenet-a", "omnibenchmark", "cub", "vtab")
PAPERS_BACKBONES = ("vit_base_patch16_224.augreg_in21k", "vit_base_patch16_224.augreg_in21k_ft_in1k")


def _resolved(role: Role, metavar: str, help: str) -> msgspec.Meta:
    return declare(role, help, metavar, resolved=True)


class Options(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A new option needs a field here, and the code that reads it. Its default must mean the old behaviour.

    With a plain `declare`, any other value of it goes into the run's hash, unless its role is `SPEED`.
    """

    method: Annotated[str, _resolved(Role.METHOD, "NAME|FILE.py", "see `harness list`")]
    bench: Annotated[str, _resolved(Role.TASKS, "NAME|PATH", "a name, a YAML file, a folder or an archive")]
    order_seed: Annotated[Seed, _resolved(Role.VARIES, "N", "decides the class order (default: 1993)")] = (
        PUBLISHED_ORDER_SEED
    )
    seed: Annotated[Seed, _resolved(Role.VARIES, "N", "decides all else that is random (default: 1)")] = 1
    split: Annotated[
        Name | list[int] | None,
        _resolved(Role.TASKS, "B0I10|102,67,31", "classes in the first and in each later task, or in each task"),
    ] = None
    class_order: Annotated[
        Name | None, _resolved(Role.TASKS, "FILE", "the classes' names or ranks, one a line or as a Python list")
    ] = None
    shots: Annotated[
        Positive | None, _resolved(Role.TASKS, "K", "training images per class in the tasks after the first")
    ] = None
    random_shots: Annotated[bool, _resolved(Role.TASKS, "", "let --seed choose the images of a few-shot run")] = False
    imbalance: Annotated[
        Annotated[float, msgspec.Meta(gt=0)] | None,
        _resolved(Role.TASKS, "R", "long-tailed training counts, with the smallest class R times the largest"),
    ] = None
    domains: Annotated[
        Name | list[Name] | None, _resolved(Role.TASKS, "A,B,C", "each task is one of these domains, in this order")
    ] = None
    domain_labels: Annotated[
        Literal["shared", "pairs"] | None,
        _resolved(Role.METHOD, "shared|pairs", "one label for each class, or one for each class and domain"),
    ] = None
    first_tasks: Annotated[Positive | None, _resolved(Role.TASKS, "N", "stop after this many tasks")] = None
    max_per_class: Annotated[
        Positive | None, _resolved(Role.TASKS, "N", "use at most N training and N test images per class")
    ] = None
    validation: Annotated[
        Share | None,
        _resolved(Role.TASKS, "FRACTION", "hold out this share of the training images, and score on them alone"),
    ] = None
    profile: Annotated[
        Literal["paper", "cpu"],
        _resolved(
            Role.MODEL, "NAME", "paper (the default: ViT-B/16 at 224 px) or cpu (DINOv2-small at 84 px, 5 epochs)"
        ),
    ] = "paper"
    backbone: Annotated[
        Name | None, _resolved(Role.MODEL, "NAME|PATH", "a full timm tag, a Hugging Face repository, or a checkpoint")
    ] = None
    image_size: Annotated[
        Annotated[int, msgspec.Meta(ge=1, le=1024)] | None, _resolved(Role.MODEL, "N", "pixels a side")
    ] = None
    view: Annotated[
        View | None,
        _resolved(
            Role.MODEL, "papers|centre|squash", "how a test image is resized and cropped (default: the weights')"
        ),
    ] = None
    normalise: Annotated[
        Literal["auto", "none", "backbone", "imagenet"],
        _resolved(Role.MODEL, "auto|none|backbone|imagenet", "auto: none for the papers' weights, and else their own"),
    ] = "auto"
    recipe: Annotated[Name | None, _resolved(Role.METHOD, "BENCH", "use this benchmark's settings")] = None
    recipe_file: Annotated[
        Name | None,
        _resolved(Role.METHOD, "FILE", "your own settings for each benchmark, such as `harness tune` writes"),
    ] = None
    epochs: Annotated[
        Annotated[int, msgspec.Meta(ge=0, le=100_000)] | None, _resolved(Role.METHOD, "N", "the epochs of every task")
    ] = None
    set: Annotated[dict[str, Any], _resolved(Role.METHOD, "KEY=VALUE", "settings of the method")] = {}
    names: Annotated[
        Name | None,
        _resolved(Role.METHOD, "FILE", "for methods that read text: each class and its name in words, on one line"),
    ] = None
    templates: Annotated[
        Name | None,
        _resolved(
            Role.METHOD, "TEXT|FILE", "for methods that read text: a sentence with {} for the name, or a file of them"
        ),
    ] = None
    precision: Annotated[
        Literal["auto", "fp32", "bf16", "fp16"],
        _resolved(Role.MACHINE, "auto|fp32|bf16|fp16", "of the backbone; auto takes bf16 where the hardware has it"),
    ] = "auto"
    compile: Annotated[bool, declare(Role.SPEED, "compile the ViT's blocks; not yet measured on a GPU")] = False
    cuda_graphs: Annotated[
        bool, declare(Role.SPEED, "replay training steps as CUDA graphs; not yet measured on a GPU")
    ] = False
    save_memory: Annotated[
        bool, declare(Role.SPEED, "compute activations again instead of keeping them; slower, with the same result")
    ] = False
    save_every: Annotated[
        Annotated[float, msgspec.Meta(ge=0)],
        declare(Role.SPEED, "save within a task at most this often (default: 10; 0 is every epoch)", "MINUTES"),
    ] = 10
    keep_states: Annotated[bool, declare(Role.SPEED, "keep the state after every task, for `harness.load`")] = False
    track: Annotated[
        Name | None,
        declare(Role.SPEED, "also send losses and accuracies there; tensorboard,wandb for both", "tensorboard|wandb"),
    ] = None

    @property
    def backbone_name(self) -> str:
        return self.backbone or PROFILES[self.profile].backbone

    @property
    def image_side(self) -> int:
        return self.image_size or PROFILES[self.profile].image_size

    @property
    def domain_names(self) -> tuple[str, ...]:
        names = self.domains.split(",") if isinstance(self.domains, str) else self.domains or ()
        return tuple(name.strip() for name in names)

    @property
    def files(self) -> dict[str, str]:
        """Return the options that name a small file, with their paths."""
        paths = {key: getattr(self, key) for key in FILE_OPTIONS if getattr(self, key)}
        if "{" in paths.get("templates", ""):  # a sentence, not a file
            del paths["templates"]
        return paths

    @property
    def preset(self) -> str | None:
        return next((str(value) for key, value in self.set.items() if spelling(key) == "preset"), None)

    @property
    def with_effect(self) -> dict[str, Any]:
        """Return the options that are not at their defaults, without those that change no result."""
        return without_speed_options(msgspec.to_builtins(self))

    @property
    def hashed_as_given(self) -> dict[str, Any]:
        """Return the deciding options that no other field of the identity stands for."""
        declared = declarations(type(self))
        return {name: value for name, value in self.with_effect.items() if not declared[name].resolved}

    @property
    def digest(self) -> str:
        """Return a name for this request. With paths as a grid file has them, it is the same on every machine."""
        return digest_of(self.with_effect)[:16]


class Places(msgspec.Struct, frozen=True, kw_only=True):
    """Where a run happens. Of these, only the kind of device is part of a run's identity."""

    device: Annotated[str, declare(Role.MACHINE, "default: the first GPU, if there is one", "auto|cpu|cuda[:N]")] = (
        "auto"
    )
    data_dir: Annotated[
        str | None, declare(Role.SPEED, "data and caches (default: $HARNESS_DATA_DIR or ~/.cache/cil-harness)", "DIR")
    ] = None
    out: Annotated[str, declare(Role.SPEED, "where runs are kept (default: runs)", "DIR")] = "runs"


def without_speed_options(options: dict[str, Any]) -> dict[str, Any]:
    without_effect = fields_with(Role.SPEED, Options)
    return {name: value for name, value in options.items() if name not in without_effect}


def is_method_file(method: str) -> bool:
    return method.lower().endswith(".py")
