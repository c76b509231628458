"""The look that all figures share."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from benchmarks.files import replacing

# Okabe and Ito's colours, which colour-blind readers can tell apart, then more.
_COLOURS = [
    "#555555",
    "#E69F00",
    "#56B4E9",
    "#009E73",
    "#0072B2",
    "#D55E00",
    "#CC79A7",
    "#8C6D31",
    "#7B3294",
    "#B8B800",
]
_MARKERS = "osD^vP<X>*hp"
_SETTINGS: Any = {
    "font.size": 8,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.markersize": 3.5,
    "lines.linewidth": 1.3,
    "pdf.fonttype": 42,
    "text.parse_math": False,
    "text.usetex": False,
}


def styled() -> Any:
    """A context, or a decorator, inside which figures are made and saved."""
    return matplotlib.rc_context(_SETTINGS)


def colour(index: int) -> Any:
    return _COLOURS[index] if index < len(_COLOURS) else matplotlib.colormaps["tab20"](2 * index % 20 + 1)


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def new_figure(rows: int, columns: int, width: float, height: float, **shared: Any) -> tuple[Figure, Any]:
    figure = Figure((width, height), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def save_figure(figure: Figure, stem: Path) -> list[Path]:
    """As PNG and PDF, laid out once."""
    paths = [stem.with_name(f"{stem.name}.{kind}") for kind in ("png", "pdf")]
    for path, metadata in zip(paths, ({}, {"CreationDate": None}), strict=True):
        with replacing(path) as temporary:
            figure.savefig(temporary, format=path.suffix[1:], dpi=170, metadata=metadata)
        figure.set_layout_engine("none")
    return paths
