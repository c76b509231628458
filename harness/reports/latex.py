"""Tables and figures as LaTeX floats that go into a one- or two-column paper as they are."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import groupby

from harness.reports.formats import BEST, SECOND, Table, TableCell, around, as_cell, one_line
from harness.reports.latex_text import latex_text

Section = tuple[str, list[list[TableCell]]]

_MOST_LINES = 46
_MOST_NOTE_LINES = 20
_MOST_SPREADS_IN_LINE = 7
_CHARACTERS_IN_A_COLUMN = 58
_SMALLEST_SCALE = 0.7
_SMALL_PRINT = 0.65


def label_of(*names: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", "-".join(names).lower()).strip("-")


@dataclass(frozen=True)
class Latex:
    """How one grid's floats are written."""

    grid: str
    formulas: Sequence[str]
    in_caption: Collection[str]
    left_out: Collection[str]
    prefers_one_column: bool = False

    def _kind_of_float(self, header: list[str], rows: list[list[TableCell]]) -> str:
        """Return `table` if the table fits into one column of a paper, and else `table*`."""
        characters = sum(2 + max(map(self._width, column)) for column in zip(header, *rows, strict=True))
        scale = _SMALLEST_SCALE if self.prefers_one_column else 1
        return "table" if scale * characters <= _CHARACTERS_IN_A_COLUMN else "table*"

    def _caption_and_notes(self, table: Table) -> tuple[str, list[str]]:
        caption = table.title
        if in_caption := [note for note in table.notes if note in self.in_caption]:
            caption += ". " + " ".join(in_caption)
        notes = [note for note in table.notes if note not in (*self.in_caption, *self.left_out)]
        if len(notes) > _MOST_NOTE_LINES:  # as one paragraph, they stay on the table's page
            notes = [" ".join(notes)]
        return caption, notes

    def table(self, table: Table) -> str:
        """Return a table's float. A wide one is scaled down, and a long one goes on in further floats."""
        sections, label = list(table.sections()), label_of(self.grid, table.name)
        rows = [row for _, its_rows in sections for row in its_rows]
        stacked = any(sum(bool(cell.spread) for cell in row) > _MOST_SPREADS_IN_LINE for row in rows)
        kind = self._kind_of_float(table.header, rows)
        parts = _parts(sections, _MOST_LINES * 2 // 3 if stacked else _MOST_LINES)
        caption, notes = self._caption_and_notes(table)
        lines = [self._needs("booktabs,graphicx")]
        for number, part in enumerate(parts, 1):
            title, name = (caption, label) if number == 1 else (f"{table.title}, continued", f"{label}-{number}")
            lines += [
                rf"\begin{{{kind}}}",
                r"\centering\footnotesize\setlength{\tabcolsep}{4pt}\providecommand{\checkmark}{$\surd$}",
                rf"\caption{{{self._own(title)}}}\label{{tab:{name}}}\smallskip",
                r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
                *self._tabular(table, part, stacked),
                r"}\par\smallskip\raggedright\scriptsize",
                *(rf"{self._own(note)}\par" for note in notes if number == len(parts)),
                rf"\end{{{kind}}}",
            ]
        return "\n".join(lines) + "\n"

    def figure(self, name: str, file: str, caption: str, in_one_column: bool) -> str:
        kind = "figure" if in_one_column else "figure*"
        lines = [
            rf"{self._needs('graphicx')} {file} must be in the \graphicspath.",
            rf"\begin{{{kind}}}",
            rf"\centering\includegraphics[width=\linewidth,height=0.85\textheight,keepaspectratio]{{{file}}}",
            rf"\caption{{{self._own(caption)}}}\label{{fig:{label_of(self.grid, name)}}}",
            rf"\end{{{kind}}}",
        ]
        return "\n".join(lines) + "\n"

    def _width(self, value: str | TableCell) -> float:
        """Return an entry's width in characters. A formula's commands and braces take none."""
        cell = as_cell(value)
        text = re.sub(r"\\[a-zA-Z]+|[${}_^]", "", cell.text + cell.marks) if self.formulas else cell.text + cell.marks
        return len(text) + _SMALL_PRINT * (len(str(cell)) - len(cell.text + cell.marks))

    def _needs(self, packages: str) -> str:
        return rf"% Needs \usepackage{{{packages}{',amsmath,amssymb' if self.formulas else ''}}}."

    def _text(self, text: str) -> str:
        return around(self.formulas, one_line(text), latex_text)

    def _own(self, text: str) -> str:
        """Return a heading or a note, in which A_B is a symbol."""
        return re.sub(r"(?<![A-Za-z0-9_])A\\_B\b", "$A_B$", self._text(text))

    def _tabular(self, table: Table, sections: list[Section], stacked: bool) -> list[str]:
        width, left = len(table.header), table.text_columns
        lines = [rf"\begin{{tabular}}{{{'l' * left}{'c' * (width - left)}}}", r"\toprule", *self._spans(table.spans)]
        lines.append(_line([*map(self._own, table.header)]))
        for group, rows in sections:
            lines.append(r"\midrule")
            if group:
                lines.append(_line([rf"\multicolumn{{{width}}}{{l}}{{\emph{{{self._text(group)}}}}}"]))
            for row in rows:
                names, figures = [*map(self._name, row[:left])], row[left:]
                if stacked and any(map(_small_print, figures)):
                    lines.append(_line([*names, *(_figure(cell, "") for cell in figures)]) + "[-3pt]")
                    lines.append(_line([*[""] * left, *map(_small_print, figures)]) + "[-1pt]")
                else:
                    lines.append(_line([*names, *(_figure(cell, _small_print(cell)) for cell in figures)]))
        return [*lines, r"\bottomrule", r"\end{tabular}%"]

    def _spans(self, spans: list[str]) -> list[str]:
        headings, rules, start = [], [], 1
        for span, columns in groupby(spans):
            count = len(list(columns))
            headings.append(rf"\multicolumn{{{count}}}{{c}}{{{self._own(span)}}}")
            rules.append(span and rf"\cmidrule(lr){{{start}-{start + count - 1}}}")
            start += count
        return [_line(headings), "".join(rules)] if any(spans) else []

    def _name(self, cell: TableCell) -> str:
        if cell.latex:
            return f"{{{cell.latex}}}{self._text(str(cell).removeprefix(cell.text))}"
        return self._text(str(cell))


def _parts(sections: list[Section], most: int) -> list[list[Section]]:
    """Share the sections out among floats. A section is cut only if it is too long by itself."""
    parts: list[list[Section]] = [[]]
    for group, rows in sections:
        for start in range(0, len(rows), most - 1):
            piece = rows[start : start + most - 1]
            if sum(1 + len(earlier) for _, earlier in parts[-1]) + 1 + len(piece) > most:
                parts.append([])
            parts[-1].append((group, piece))
    return parts


def _line(texts: list[str]) -> str:
    return " & ".join(texts) + r" \\"


def _figure(cell: TableCell, small_print: str) -> str:
    forms: dict[int | None, str] = {BEST: r"\textbf{{{}}}", SECOND: r"\underline{{{}}}"}
    text = forms.get(cell.rank, "{}").format(latex_text(cell.text))
    # Marks take no width, so that the digits of a column line up.
    return text + (small_print and rf"\,{small_print}") + (cell.marks and rf"\rlap{{{latex_text(cell.marks)}}}")


def _small_print(cell: TableCell) -> str:
    text = " ".join(filter(None, [cell.spread and f"±{cell.spread}", cell.remark and f"({cell.remark})"]))
    return text and rf"{{\tiny {latex_text(one_line(text))}}}"
