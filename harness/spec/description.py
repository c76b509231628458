"""How a run is described to its readers. Nothing here is part of its hash."""

from enum import StrEnum
from typing import Any, Literal

import msgspec

from harness.spec.search import Tuning


class Published(msgspec.Struct, frozen=True):
    average_accuracy: float
    last_accuracy: float | None
    source: str
    caveats: list[str] = []


class Standing(StrEnum):
    """What a run's settings rest on."""

    PUBLISHED = "published"
    NEAREST = "nearest"
    """The recipe is the nearest that we have to the one behind the published figure."""
    TUNED = "tuned"
    """`harness tune` chose them, under the conditions of this run."""
    OWN = "own"
    """The recipe is for this benchmark, and is neither published nor from `harness tune`."""
    BORROWED = "borrowed"
    """The recipe is of another benchmark or another method, or was tuned under other conditions."""
    UNTUNED = "untuned"
    """They are the defaults, or from a recipe that is only a suggestion."""
    NO_SETTINGS = "no settings"


class Origin(msgspec.Struct, frozen=True, kw_only=True):
    """Where a run's settings came from. Two commands can ask for one run and differ in this."""

    standing: Standing
    base: str
    """The source in words, such as "the cub recipe" or "default settings"."""
    recipe: str | None = None
    nearest: str | None = None
    """Why the recipe is only the nearest to the one behind the published figure."""
    profile: str | None = None
    """What the profile changes for this method."""
    preset: str | None = None
    changed: dict[str, Any] = {}
    """The settings that a preset, `--epochs` or `--set` changed."""
    tuning: Tuning | None = None
    fixed: dict[str, Any] = {}
    """The settings that the row set itself while the others were tuned."""

    @property
    def untuned(self) -> bool:
        return self.standing in (Standing.UNTUNED, Standing.BORROWED)

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.untuned:
            notes.append(self.base)
        if self.nearest:
            notes.append(f"nearest recipe: {self.nearest}")
        if self.profile:
            notes.append(self.profile)
        return notes


class ScenarioSummary(msgspec.Struct, frozen=True, kw_only=True):
    """How the tasks depart from the usual ones, apart from their split."""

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
    """The names under which a run was asked for. Commands that differ only in these share one run."""

    method_title: str
    caveat: str | None
    bench: str
    bench_title: str
    split: str
    order_seed: int
    backbone: str
    origin: Origin
    published_split: Literal["checksum", "counts"] | None
    published: Published | None
    scenario: ScenarioSummary = ScenarioSummary()
    family: str | None = None
    bound: bool = False
    all_at_once: bool = False
    unnormalised: bool = False
    """Raw pixels, as in the papers, went into other weights than theirs."""
    known_as: str | None = None
    """The name of the published weights that local ones equal."""
    view: str = "papers"
    """The test view that the run used."""

    @property
    def full_title(self) -> str:
        return f"{self.method_title} ({self.caveat})" if self.caveat else self.method_title

    @property
    def headline(self) -> str:
        return f"{self.full_title} on {self.bench_title} {self.split}"

    def to_dict(self) -> dict[str, Any]:
        """Return its fields, with the marks that follow from `origin` beside them."""
        origin = self.origin
        marks = {
            "recipe": origin.recipe,
            "standing": origin.standing,
            "untuned": origin.untuned,
            "recipe_notes": origin.notes,
            "tuning": origin.tuning,
        }
        return msgspec.to_builtins(msgspec.structs.asdict(self) | marks)
