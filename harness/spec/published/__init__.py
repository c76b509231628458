"""Figures quoted from papers and logs, and the evidence for each method. docs/tables.md describes the files."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from harness.spec.options import PROFILES, PUBLISHED_ORDER_SEED
from harness.spec.values import convert
from harness.spec.yamlfile import read_yaml

FOLDER = Path(__file__).resolve().parent
FAMILIES = (
    "Frozen features",
    "Prompts",
    "LoRA",
    "Adapters",
    "Whole backbone",
    "Vision-language",
    "Exemplars",
    "Bounds",
    "Others",
)
OUR_VIEWS, OUR_SCENARIO, UNKNOWN = "ours", "class-incremental", "unknown"
Percent = Annotated[float, msgspec.Meta(ge=0, le=100)]
Kind = Literal["paper", "log", "ablation"]


class Figure(msgspec.Struct, frozen=True, kw_only=True):
    source: str
    weights: str
    views: str
    order: str
    bench: str
    split: str
    """Over domains it names the protocol, so that a column holds only one."""
    average: Percent | None = None
    last: Percent | None = None
    accuracy: list[Percent] = []
    kind: Kind = "paper"
    variant: str = ""
    """The row of an ablation."""
    settings: dict[str, Any] | None = None
    """For a row that we can run, the settings in which it differs from the benchmark's recipe."""
    scenario: str = OUR_SCENARIO
    exemplars: int = 0
    note: str = ""

    @property
    def caveats(self) -> list[str]:
        """List how the figure's setup differs from a run of ours on the same weights and split."""
        usual = {"views": OUR_VIEWS, "order": str(PUBLISHED_ORDER_SEED), "scenario": OUR_SCENARIO}
        names = {} if self.scenario.startswith("domain") else {"order": "class order"}
        differences = [
            f"{names.get(key, key)}: {getattr(self, key)}" for key in usual if getattr(self, key) != usual[key]
        ]
        return [*differences, self.note] if self.note else differences


class Evidence(msgspec.Struct, frozen=True):
    """An empty text means that there is none."""

    reference: str = ""
    steps: str = ""
    whole_runs: str = ""
    """This names comparisons besides the parity protocol, whose outcome the records give."""
    paper_read: Literal["whole", "part", "no"] = "no"
    differences: list[str] = []


class MethodFile(msgspec.Struct, frozen=True):
    title: str
    family: str
    year: int | None = None
    evidence: Evidence = Evidence()
    sources: list[dict[str, Any]] = []

    @property
    def figures(self) -> list[Figure]:
        """Return every figure, with the fields that it leaves out taken from its source."""
        shared = [{key: value for key, value in source.items() if key != "figures"} for source in self.sources]
        return [
            convert(common | own, Figure, f"a published figure of {self.title}")
            for common, source in zip(shared, self.sources, strict=True)
            for own in source["figures"]
        ]


class Selection(msgspec.Struct, frozen=True):
    """A named table. Each cell is the first figure in its method's file that fits."""

    title: str
    benches: list[str]
    methods: list[str] = []
    kinds: tuple[Kind, ...] = ("paper", "log")
    split: str | None = None
    """This split is shown in place of each benchmark's own."""
    any_split: bool = False
    """Where that split has no figure, another's is shown."""
    exemplar_free: bool = False
    clip: str | None = None
    """The table shows only figures on these weights of CLIP, or no figure on CLIP if none are named."""
    notes: list[str] = []


@cache
def method_files() -> dict[str, MethodFile]:
    """Return each method's file by its name, in the order of families and years."""
    files = {path.stem: read_yaml(path, MethodFile) for path in sorted(FOLDER.glob("[!._]*.yaml"))}
    return dict(sorted(files.items(), key=lambda item: (FAMILIES.index(item[1].family), item[1].year or 0)))


@cache
def quoted_tables() -> dict[str, Selection]:
    return read_yaml(FOLDER / "_tables.yaml", dict[str, Selection])


@cache
def comparable_figure(method: str, bench: str, split: str) -> Figure | None:
    """Return the figure that a run on the paper's weights may be set against, with its `caveats` beside the gap."""
    wanted = (bench, split, PROFILES["paper"].backbone, OUR_SCENARIO)
    for figure in method_files()[method].figures if method in method_files() else []:
        fits = (figure.bench, figure.split, figure.weights, figure.scenario) == wanted
        if fits and figure.kind != "ablation" and figure.average is not None:
            return figure
    return None
