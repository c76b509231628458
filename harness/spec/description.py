"""How a run is described to its readers."""

from enum import StrEnum
from typing import Any, Literal

import msgspec

from harness.spec.search import Tuning


class Published(msgspec.Struct, frozen=True):
    average_accuracy: float
    last_accuracy: float | None
    source: str
    caveats: list[str] = []


class Origin(msgspec.Struct, frozen=True, kw_only=True):
    """Where a run's settings came from."""

    base: str
    """Such as "the cub recipe" or "default settings"."""
    nearest: str | None = None
    """Why the recipe is only the nearest to the one behind the published figure."""
    profile: str | None = None
    """What the profile changes for this method."""
    changed: dict[str, Any] = {}
    """What a preset, `--epochs` or `--set` made of the rest."""


class Standing(StrEnum):
    """What a run's settings rest on."""

    PUBLISHED = "published"
    NEAREST = "nearest"
    """The nearest that we have to the recipe behind the published figure."""
    TUNED = "tuned"
    """By `harness tune`."""
    OWN = "own"
    """A recipe for this benchmark that is neither published nor from `harness tune`."""
    BORROWED = "borrowed"
    """The recipe of another benchmark or another method."""
    UNTUNED = "untuned"
    """The defaults, or a recipe that is only a suggestion."""
    NO_SETTINGS = "no settings"


class Scenario(msgspec.Struct, frozen=True, kw_only=True):
    """How the stream departs from the usual one, apart from its split."""

    order_file: str | None = None
    shots: int | None = None
    imbalance: float | None = None
    first_tasks: int | None = None
    random_shots: bool = False
    domain_labels: Literal["shared", "pairs"] | None = None

    @property
    def kind(self) -> str:
        return "domain-incremental" if self.domain_labels else "class-incremental"

    def phrases(self) -> list[str]:
        texts = (
            (self.order_file, "the class order of {}"),
            (self.shots, "{}-shot after the first task"),
            (self.random_shots, "shots drawn by the seed"),
            (self.domain_labels == "shared", "shared labels"),
            (self.domain_labels == "pairs", "a label for each class and domain"),
            (self.imbalance, "long-tailed, with the smallest class {:g} times the largest"),
            (self.first_tasks, "stopped after task {}"),
        )
        return [text.format(value) for value, text in texts if value]


class Description(msgspec.Struct, frozen=True, kw_only=True):
    """How a run is described. Commands that differ only in these share one run."""

    method_title: str
    caveat: str | None
    bench: str
    bench_title: str
    split: str
    order_seed: int
    backbone: str
    recipe: str | None
    untuned: bool
    recipe_notes: list[str]
    published_split: Literal["checksum", "counts"] | None
    published: Published | None
    origin: Origin | None = None
    standing: Standing | None = None
    tuning: Tuning | None = None
    scenario: Scenario = Scenario()
    family: str | None = None
    bound: bool = False
    all_at_once: bool = False
    unnormalised: bool = False
    """Raw pixels, as in the papers, went into other weights than theirs."""
    known_as: str | None = None
    """The published weights that local ones equal."""
    view: str = "papers"
    """The test view, which goes with the weights."""

    @property
    def settings_standing(self) -> Standing:
        """Records of release 0.1 do not state it."""
        if self.standing:
            return self.standing
        if self.untuned:
            return Standing.BORROWED if self.recipe else Standing.UNTUNED
        if not self.recipe:
            return Standing.NO_SETTINGS
        if self.settings_origin.nearest:
            return Standing.NEAREST
        return Standing.PUBLISHED if self.published_split else Standing.OWN

    @property
    def settings_origin(self) -> Origin:
        """Records of release 0.1 have it only in words."""
        if self.origin:
            return self.origin
        nearest = [note.removeprefix("nearest recipe: ") for note in self.recipe_notes if note.startswith("nearest")]
        profile = [note for note in self.recipe_notes if " profile: " in note]
        base = f"the {self.recipe} recipe" if self.recipe else "default settings"
        return Origin(base=base, nearest=next(iter(nearest), None), profile=next(iter(profile), None))

    @property
    def full_title(self) -> str:
        return f"{self.method_title} ({self.caveat})" if self.caveat else self.method_title

    @property
    def headline(self) -> str:
        return f"{self.full_title} on {self.bench_title} {self.split}"
