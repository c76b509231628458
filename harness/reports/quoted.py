"""Published tables, marked as quoted."""

from harness.inputs.benches import shipped_specs
from harness.published import Figure, quoted_tables
from harness.reports.formats import Table


def quoted_table(name: str) -> Table:
    quoted, specs = quoted_tables()[name], shipped_specs()
    fullest = max(quoted.rows.values(), key=len)
    splits = {bench: figure.split or specs[bench].split for bench, figure in fullest.items()}
    header = ["", *(f"{specs[bench].title} {split}" for bench, split in splits.items())]
    rows = [[row, *(_cell(figures.get(bench)) for bench in splits)] for row, figures in quoted.rows.items()]
    data = [
        {"row": row, "bench": bench, "split": splits[bench]}
        | {"average_accuracy_quoted": figure.average, "last_accuracy_quoted": figure.last}
        for row, figures in quoted.rows.items()
        for bench, figure in figures.items()
    ]
    origin = f"Quoted, not measured here. From {quoted.source}. ViT-B/16 pre-trained on ImageNet-21K, at 224 px."
    return Table("quoted", f"{quoted.title}, quoted: Ā / A_B (%)", header, rows, [origin, *quoted.notes], data)


def _cell(figure: Figure | None) -> str:
    if figure is None:
        return "–"
    return f"{figure.average:.2f} / {'–' if figure.last is None else format(figure.last, '.2f')}"
