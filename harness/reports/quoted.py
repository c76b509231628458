"""Published tables, marked as quoted."""

from harness.inputs.benches import shipped_specs
from harness.published import Figure, Selection, method_files, quoted_tables
from harness.reports.formats import Table


def quoted_table(name: str) -> Table:
    selection, specs = quoted_tables()[name], shipped_specs()
    splits = {bench: selection.split or specs[bench].split for bench in selection.benches}
    chosen = _choose(selection, splits)
    origins = list(dict.fromkeys(_origin(figure) for figures in chosen.values() for figure in figures.values()))
    header = ["", *(f"{specs[bench].title} {split}" for bench, split in splits.items())]
    rows = [[row, *(_cell(figures.get(b), splits[b], origins) for b in splits)] for row, figures in chosen.items()]
    data = [{"row": row} | _fields(figure) for row, figures in chosen.items() for figure in figures.values()]
    notes = ["Quoted, not measured here.", *selection.notes, *(f"[{n}] {text}." for n, text in enumerate(origins, 1))]
    return Table("quoted", f"{selection.title}, quoted: Ā / A_B (%)", header, rows, notes, data)


def _choose(selection: Selection, splits: dict[str, str | None]) -> dict[str, dict[str, Figure]]:
    chosen: dict[str, dict[str, Figure]] = {}
    for file in (method_files()[name] for name in selection.methods or method_files()):
        figures = [f for f in file.figures if f.bench in splits and f.kind in selection.kinds]
        figures = [f for f in figures if not (selection.exemplar_free and f.exemplars)]
        fitting = [f for f in figures if f.split == splits[f.bench]]
        for figure in fitting + figures if selection.any_split else fitting:
            chosen.setdefault(figure.variant or file.title, {}).setdefault(figure.bench, figure)
    return chosen


def _origin(figure: Figure) -> str:
    return "; ".join([figure.source, f"weights: {figure.weights}", *figure.caveats])


def _fields(figure: Figure) -> dict[str, object]:
    conditions = ("bench", "split", "source", "weights", "views", "order", "scenario", "note")
    figures = {"average_accuracy_quoted": figure.average, "last_accuracy_quoted": figure.last}
    return {name: getattr(figure, name) for name in conditions} | figures


def _cell(figure: Figure | None, split: str | None, origins: list[str]) -> str:
    if figure is None:
        return "–"
    numbers = " / ".join("–" if value is None else f"{value:.2f}" for value in (figure.average, figure.last))
    return f"{numbers}{'' if figure.split == split else f' ({figure.split})'} [{origins.index(_origin(figure)) + 1}]"
