"""A table, and its forms for the terminal, Markdown, LaTeX and CSV. Whatever a name contains, it stays text."""

import csv
import io
import re
import shutil
import sys
from dataclasses import dataclass, field
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

_LATEX = {character: f"\\{character}" for character in "&%$#_{}"} | {
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": "{`}"},
    **{"Ā": r"$\bar{A}$", "±": r"$\pm$", "−": "$-$", "×": r"$\times$", "†": r"$^\dagger$", "‡": r"$^\ddagger$"},
    **{"≤": r"$\leq$", "≥": r"$\geq$", "≈": r"$\approx$", "→": r"$\to$", "Δ": r"$\Delta$", "Σ": r"$\Sigma$"},
    **{
        letter: f"$\\{name}$"
        for letter, name in zip(
            "αβγδεζηθικλμνξπρστυφχψω",
            "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "  # noqa: SIM905
            "chi psi omega".split(),
            strict=True,
        )
    },
}


class Best(str):
    """A cell that is set in bold."""


@dataclass
class Table:
    name: str
    title: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str] = field(default_factory=list)
    data: list[dict[str, Any]] = field(default_factory=list)
    """The same content for CSV, a number to a field."""
    text_columns: int = 1


def one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def markdown_text(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]<>|&~$#]", r"\\\g<0>", one_line(text))
    return re.sub(r"^([-+]|\d+(?=[.)] ))([.)]?) ", lambda m: f"{m[1]}\\{m[2]} " if m[2] else f"\\{m[1]} ", escaped)


def to_markdown(table: Table) -> str:
    def line(cells: list[str]) -> str:
        texts = (f"**{markdown_text(cell)}**" if isinstance(cell, Best) else markdown_text(cell) for cell in cells)
        return f"| {' | '.join(texts)} |"

    rule = "|" + ":--|" * table.text_columns + "--:|" * (len(table.header) - table.text_columns)
    blocks = [f"**{markdown_text(table.title)}**", "\n".join([line(table.header), rule, *map(line, table.rows)])]
    return "\n\n".join(filter(None, [*blocks, "\n".join(f"- {markdown_text(note)}" for note in table.notes)])) + "\n"


def latex_text(text: str, own: bool = False) -> str:
    """In our `own` headings and notes, A_B is a symbol."""
    escaped = re.sub(r"-(?=-)", "-{}", "".join(_LATEX.get(character, character) for character in one_line(text)))
    return re.sub(r"\bA\\_B\b", "$A_B$", escaped) if own else escaped


def to_latex(table: Table) -> str:
    def line(cells: list[str], own: bool = False) -> str:
        texts = (rf"\textbf{{{latex_text(c)}}}" if isinstance(c, Best) else latex_text(c, own) for c in cells)
        return " & ".join(texts) + r" \\"

    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    lines = [
        r"% Needs \usepackage{booktabs}.",
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
        rf"\caption{{{latex_text(table.title, own=True)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\toprule",
        line(table.header, own=True),
        r"\midrule",
        *map(line, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\par\smallskip\raggedright\scriptsize",
        *(rf"{latex_text(note, own=True)}\par" for note in table.notes),
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def to_csv(table: Table) -> str:
    def field_of(value: Any) -> Any:
        # A spreadsheet runs text that starts like a formula, unless an apostrophe comes first.
        if isinstance(value, str):
            return f"'{value}" if value.lstrip().startswith(("=", "+", "-", "@")) else value
        return round(value, 6) if isinstance(value, float) else value

    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in table.data for key in row)), lineterminator="\n")
    writer.writeheader()
    writer.writerows({key: field_of(value) for key, value in row.items()} for row in table.data)
    return text.getvalue()


def print_table(table: Table) -> None:
    """Off a terminal, no line is folded."""
    console = Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000, highlight=False)
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(table.header):
        shown.add_column(
            Text(one_line(heading)), justify="left" if index < table.text_columns else "right", overflow="fold"
        )
    for row in table.rows:
        shown.add_row(*(Text(one_line(cell), style="bold green" if isinstance(cell, Best) else "") for cell in row))
    console.print(Text(one_line(table.title), style="bold"), shown)
    for note in table.notes:
        console.print(Text(one_line(note), style="dim"))
    console.print()
