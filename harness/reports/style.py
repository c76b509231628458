"""The look that all figures share."""

from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from benchmarks.files import replacing

# Okabe and Ito's colours, which colour-blind readers can tell apart, then more. Each is one method's in every figure.
METHOD_COLOURS = {
    **{"simplecil": "#555555", "ranpac": "#E69F00", "ease": "#56B4E9", "mos": "#009E73", "ssiat": "#0072B2"},
    **{"rsiat": "#D55E00", "l2p": "#CC79A7", "aper": "#8C6D31", "dualprompt": "#7B3294", "coda_prompt": "#B8B800"},
    **{"inflora": "#17BECF", "sd_lora": "#A50F15", "macil": "#66A61E", "tuna": "#E7298A", "min": "#9E7BD8"},
    **{"care": "#1B4332", "slca": "#FB8072", "foster": "#2D2D86", "tagfex": "#C49C94"},
    **{"finetune": "#999999", "joint": "#000000", "duct": "#B5179E", "s_iprompts": "#00798C"},
    **{"zero_shot": "#7F7F4F", "rapf": "#3A86FF", "mg_clip": "#C1121F"},
    **{"fecam": "#6A994E", "teen": "#F28482", "loranpac": "#BC6C25", "hide_prompt": "#5E60CE"},
}
_COLOURS = list(METHOD_COLOURS.values())
_MARKERS = "osD^vP<X>hp"
_SETTINGS: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "xtick.labelsize": 7,
    "ytick.labelsize": 7,
    "grid.alpha": 0.25,
    "axes.axisbelow": True,
    "legend.fontsize": 7,
    "legend.columnspacing": 1.2,
    "legend.handlelength": 1.6,
    "legend.handletextpad": 0.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "lines.markersize": 3.5,
    "lines.linewidth": 1.3,
    "pdf.fonttype": 42,
    "text.usetex": False,
}


def styled(maths: bool = False) -> Any:
    """Return the context inside which figures are made and saved. With `maths`, dollar signs need escaping."""
    return matplotlib.rc_context(_SETTINGS | {"text.parse_math": maths})


def colour(index: int) -> str:
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    return _MARKERS[index % len(_MARKERS)]


def save_figure(figure: Figure, stem: Path, pdf_stem: str = "") -> list[Path]:
    """Save a figure as PNG and as PDF, laying it out once."""
    paths = [stem.with_name(f"{stem.name}.png"), stem.with_name(f"{pdf_stem or stem.name}.pdf")]
    for path, metadata in zip(paths, ({}, {"CreationDate": None}), strict=True):
        with replacing(path) as temporary:
            figure.savefig(temporary, format=path.suffix[1:], dpi=170, metadata=metadata)
        figure.set_layout_engine("none")
    return paths
