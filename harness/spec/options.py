"""What describes one run, whether it comes from flags, from Python or from a grid's cell."""

from typing import Annotated, Any, Literal, NamedTuple

import msgspec

from benchmarks.spec import spelling

PUBLISHED_ORDER_SEED = 1993
Seed = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
Name = Annotated[str, msgspec.Meta(min_length=1)]
Positive = Annotated[int, msgspec.Meta(ge=1)]
Share = Annotated[float, msgspec.Meta(gt=0, lt=1)]
WITHOUT_EFFECT = ("save_memory", "track", "save_every", "keep_states")
"""The options that change no result."""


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


class Options(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    method: str
    bench: str
    split: Name | list[int] | None = None
    order_seed: Seed = PUBLISHED_ORDER_SEED
    seed: Seed = 1
    profile: Literal["paper", "cpu"] = "paper"
    backbone: Name | None = None
    image_size: Annotated[int, msgspec.Meta(ge=1, le=1024)] | None = None
    recipe: Name | None = None
    recipe_file: Name | None = None
    epochs: Annotated[int, msgspec.Meta(ge=0, le=100_000)] | None = None
    set: dict[str, Any] = {}
    max_per_class: Positive | None = None
    validation: Share | None = None
    class_order: Name | None = None
    shots: Positive | None = None
    random_shots: bool = False
    imbalance: Annotated[float, msgspec.Meta(gt=0)] | None = None
    domains: Name | list[Name] | None = None
    domain_labels: Literal["shared", "pairs"] | None = None
    first_tasks: Positive | None = None
    names: Name | None = None
    templates: Name | None = None
    normalise: Literal["auto", "none", "backbone", "imagenet"] = "auto"
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    compile: bool = False
    cuda_graphs: bool = False
    save_memory: bool = False
    track: Name | None = None
    save_every: Annotated[float, msgspec.Meta(ge=0)] = 10
    keep_states: bool = False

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
        """Of the options that name a small file, those that are given."""
        paths = {key: getattr(self, key) for key in ("recipe_file", "class_order", "names", "templates")}
        return {key: path for key, path in paths.items() if path and not (key == "templates" and "{" in path)}

    @property
    def preset(self) -> str | None:
        return next((str(value) for key, value in self.set.items() if spelling(key) == "preset"), None)


class Places(msgspec.Struct, frozen=True, kw_only=True):
    """Where a run happens. Of these, only the kind of device is part of a run's identity."""

    device: str = "auto"
    data_dir: str | None = None
    out: str = "runs"


def is_method_file(method: str) -> bool:
    return method.lower().endswith(".py")
