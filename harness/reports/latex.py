"""Tables and figures as LaTeX floats that go into a one- or two-column paper as they are."""

import re
import unicodedata
from itertools import groupby

from harness.reports.formats import BEST, SECOND, TICK, Cell, Table, one_line

Section = tuple[str, list[list[Cell]]]

_GREEK = {letter: unicodedata.name(letter).split()[-1].lower() for letter in "αβγδεζηθικμνξπρστυφχψω"} | {"λ": "lambda"}
_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "]": "{]}", "*": "{*}", "`": "{`}"},
    **{"Ā": r"$\bar{A}$", "±": r"$\pm$", "−": "$-$", "×": r"$\times$", TICK: r"\checkmark{}"},
    **{"†": r"$^\dagger$", "‡": r"$^\ddagger$", "§": r"$^\mathsection$", "¶": r"$^\mathparagraph$", "°": r"$^\circ$"},
    **{"≤": r"$\leq$", "≥": r"$\geq$", "≈": r"$\approx$", "→": r"$\to$", "Δ": r"$\Delta$", "Σ": r"$\Sigma$"},
    **{letter: f"$\\{name}$" for letter, name in _GREEK.items()},
}
_MOST_LINES = 46
_MOST_NOTE_LINES = 20
_MOST_SPREADS_IN_LINE = 7
_CHARACTERS_IN_A_COLUMN = 62


def latex_text(text: str, own: bool = False) -> str:
    """In our `own` headings and notes, A_B is a symbol."""
    composed = unicodedata.normalize("NFC", one_line(text))
    escaped = re.sub(r"-(?=-)", "-{}", "".join(_LATEX.get(character, character) for character in composed))
    return re.sub(r"(?<![A-Za-z0-9_])A\\_B\b", "$A_B$", escaped) if own else escaped


def label_of(*names: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", "-".join(names).lower()).strip("-")


def to_latex(table: Table, label: str) -> str:
    """A table that is too wide is scaled down, and one that is too long goes on in further floats."""
    sections = list(table.sections())
    rows = [row for _, its_rows in sections for row in its_rows]
    stacked = any(sum(bool(cell.spread) for cell in row) > _MOST_SPREADS_IN_LINE for row in rows)
    characters = sum(3 + max(len(str(cell)) for cell in column) for column in zip(table.header, *rows, strict=True))
    kind = "table" if characters <= _CHARACTERS_IN_A_COLUMN else "table*"
    parts = _parts(sections, _MOST_LINES * 2 // 3 if stacked else _MOST_LINES)
    # Many notes run on as one paragraph, so that they stay on the table's page.
    notes = table.notes if len(table.notes) <= _MOST_NOTE_LINES else [" ".join(table.notes)]
    lines = [r"% Needs \usepackage{booktabs,graphicx}."]
    for number, part in enumerate(parts, 1):
        title, name = (table.title, label) if number == 1 else (f"{table.title}, continued", f"{label}-{number}")
        lines += [
            rf"\begin{{{kind}}}",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}\providecommand{\checkmark}{$\surd$}",
            rf"\caption{{{latex_text(title, own=True)}}}\label{{tab:{name}}}\smallskip",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            *_tabular(table, part, stacked),
            r"}\par\smallskip\raggedright\scriptsize",
            *(rf"{latex_text(note, own=True)}\par" for note in notes if number == len(parts)),
            rf"\end{{{kind}}}",
        ]
    return "\n".join(lines) + "\n"


def figure_to_latex(file: str, caption: str, label: str, in_one_column: bool) -> str:
    kind = "figure" if in_one_column else "figure*"
    lines = [
        rf"% Needs \usepackage{{graphicx}}, and {file} in the \graphicspath.",
        rf"\begin{{{kind}}}",
        rf"\centering\includegraphics[width=\linewidth,height=0.85\textheight,keepaspectratio]{{{file}}}",
        rf"\caption{{{latex_text(caption, own=True)}}}\label{{fig:{label}}}",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"


def _parts(sections: list[Section], most: int) -> list[list[Section]]:
    """A section is cut only if it is too long by itself."""
    parts: list[list[Section]] = [[]]
    for group, rows in sections:
        for start in range(0, len(rows), most - 1):
            piece = rows[start : start + most - 1]
            if sum(1 + len(earlier) for _, earlier in parts[-1]) + 1 + len(piece) > most:
                parts.append([])
            parts[-1].append((group, piece))
    return parts


def _tabular(table: Table, sections: list[Section], stacked: bool) -> list[str]:
    width, left = len(table.header), table.text_columns
    lines = [rf"\begin{{tabular}}{{{'l' * left}{'c' * (width - left)}}}", r"\toprule", *_spans(table.spans)]
    lines.append(_line([latex_text(heading, own=True) for heading in table.header]))
    for group, rows in sections:
        lines.append(r"\midrule")
        if group:
            lines.append(_line([rf"\multicolumn{{{width}}}{{l}}{{\emph{{{latex_text(group)}}}}}"]))
        for row in rows:
            names, figures = [_name(cell) for cell in row[:left]], row[left:]
            if stacked and any(map(_small_print, figures)):
                lines.append(_line([*names, *(_figure(cell, "") for cell in figures)]) + "[-3pt]")
                lines.append(_line([*[""] * left, *map(_small_print, figures)]) + "[-1pt]")
            else:
                lines.append(_line([*names, *(_figure(cell, _small_print(cell)) for cell in figures)]))
    return [*lines, r"\bottomrule", r"\end{tabular}%"]


def _spans(spans: list[str]) -> list[str]:
    headings, rules, start = [], [], 1
    for span, columns in groupby(spans):
        count = len(list(columns))
        headings.append(rf"\multicolumn{{{count}}}{{c}}{{{latex_text(span, own=True)}}}")
        rules.append(span and rf"\cmidrule(lr){{{start}-{start + count - 1}}}")
        start += count
    return [_line(headings), "".join(rules)] if any(spans) else []


def _line(texts: list[str]) -> str:
    return " & ".join(texts) + r" \\"


def _name(cell: Cell) -> str:
    return f"{{{cell.latex}}}{latex_text(str(cell).removeprefix(cell.text))}" if cell.latex else latex_text(str(cell))


def _figure(cell: Cell, small_print: str) -> str:
    forms: dict[int | None, str] = {BEST: r"\textbf{{{}}}", SECOND: r"\underline{{{}}}"}
    text = forms.get(cell.rank, "{}").format(latex_text(cell.text))
    # Marks take no width, so that the digits of a column line up.
    return text + (small_print and rf"\,{small_print}") + (cell.marks and rf"\rlap{{{latex_text(cell.marks)}}}")


def _small_print(cell: Cell) -> str:
    text = " ".join(filter(None, [cell.spread and f"±{cell.spread}", cell.remark and f"({cell.remark})"]))
    return text and rf"{{\tiny {latex_text(text)}}}"
