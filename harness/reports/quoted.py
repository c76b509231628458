"""Published tables, marked as quoted."""

from harness.reports.formats import DASH, Table, TableCell
from harness.spec.benches import shipped_specs
from harness.spec.options import PROFILES
from harness.spec.published import Figure, Selection, method_files, quoted_tables

_CONDITIONS = ("bench", "split", "source", "weights", "views", "order", "scenario", "note")


def quoted_table(name: str) -> Table:
    selection, specs = quoted_tables()[name], shipped_specs()
    splits = {bench: selection.split or str(specs[bench].split) for bench in selection.benches}
    chosen = _choose(selection, splits)
    shown = [(row, figures[bench]) for (_, row), figures in chosen.items() for bench in splits if bench in figures]
    origins = list(dict.fromkeys(_origin(figure) for _, figure in shown))
    rows: list[list[str | TableCell]] = [
        [row, *(_cell(figures.get(bench), split, origins) for bench, split in splits.items())]
        for (_, row), figures in chosen.items()
    ]
    notes = [
        "Quoted, not measured here.",
        f"Unless a note says otherwise: the weights {PROFILES['paper'].backbone}, our views and class order 1993.",
        *selection.notes,
        *(f"[{number}] From {origin}." for number, origin in enumerate(origins, 1)),
    ]
    return Table(
        "quoted",
        f"{selection.title}, quoted: Ā / A_B (%)",
        ["", *splits.values()],
        rows,
        notes,
        [{"row": row} | _fields(figure) for row, figure in shown],
        spans=["", *(specs[bench].title or bench for bench in splits)],
        groups=[] if selection.methods else [family for family, _ in chosen],
    )


def _is_selected(figure: Figure, selection: Selection) -> bool:
    if figure.kind not in selection.kinds:
        return False
    if selection.exemplar_free and figure.exemplars:
        return False
    if "clip" in figure.weights:
        return figure.weights == selection.clip
    return selection.clip is None


def _choose(selection: Selection, splits: dict[str, str]) -> dict[tuple[str, str], dict[str, Figure]]:
    """Return the selected figures by family and row, and then by benchmark."""
    chosen: dict[tuple[str, str], dict[str, Figure]] = {}
    for name in selection.methods or method_files():
        file = method_files()[name]
        figures = [figure for figure in file.figures if figure.bench in splits and _is_selected(figure, selection)]
        fitting = [f for f in figures if f.split == splits[f.bench]]
        for figure in fitting + figures if selection.any_split else fitting:
            chosen.setdefault((file.family, figure.variant or file.title), {}).setdefault(figure.bench, figure)
    return chosen


def _origin(figure: Figure) -> str:
    weights = [] if figure.weights == PROFILES["paper"].backbone else [f"weights: {figure.weights}"]
    return "; ".join([figure.source, *weights, *figure.caveats])


def _fields(figure: Figure) -> dict[str, object]:
    figures = {"average_accuracy_quoted": figure.average, "last_accuracy_quoted": figure.last}
    return {name: getattr(figure, name) for name in _CONDITIONS} | figures


def _cell(figure: Figure | None, split: str, origins: list[str]) -> TableCell:
    if figure is None:
        return TableCell(DASH)
    numbers = " / ".join(DASH if value is None else f"{value:.2f}" for value in (figure.average, figure.last))
    return TableCell(
        f"{numbers} [{origins.index(_origin(figure)) + 1}]", remark="" if figure.split == split else figure.split
    )
