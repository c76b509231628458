"""A table, and its forms for the terminal, Markdown and CSV. Whatever a name contains, it stays text."""

import re
import shutil
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

DASH, TICK = "–", "✓"
UNTUNED, NEAREST, TUNED, OWN, CAVEAT = "†", "*", "§", "¶", "‡"
BEST, SECOND = 1, 2


@dataclass(frozen=True)
class TableCell:
    text: str
    spread: str = ""
    marks: str = ""
    remark: str = ""
    rank: int | None = None
    latex: str = ""
    """This stands for `text` in LaTeX."""

    def __str__(self) -> str:
        spread, remark = self.spread and f" ± {self.spread}", self.remark and f" ({self.remark})"
        return f"{self.text}{spread}{self.marks}{remark}"


def as_cell(value: str | TableCell) -> TableCell:
    return value if isinstance(value, TableCell) else TableCell(value)


@dataclass
class Table:
    name: str
    title: str
    header: list[str]
    rows: Sequence[Sequence[str | TableCell]]
    notes: list[str] = field(default_factory=list)
    data: list[dict[str, Any]] = field(default_factory=list)
    """The same content as lines of CSV, with one number in each field."""
    text_columns: int = 1
    spans: list[str] = field(default_factory=list)
    """For each column, a heading that it shares with its neighbours."""
    groups: list[str] = field(default_factory=list)
    """For each row, a heading that it shares with its neighbours."""

    def headings(self, separator: str) -> list[str]:
        spans = self.spans or [""] * len(self.header)
        return [separator.join(map(one_line, filter(None, pair))) for pair in zip(spans, self.header, strict=True)]

    def sections(self) -> Iterator[tuple[str, list[list[TableCell]]]]:
        pairs = zip(self.groups or [""] * len(self.rows), self.rows, strict=True)
        for group, members in groupby(pairs, key=lambda pair: pair[0]):
            yield group, [[as_cell(value) for value in row] for _, row in members]


def one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]+", " ", text)


def around(formulas: Sequence[str], text: str, escape: Callable[[str], str]) -> str:
    """Escape all of a text but these formulas."""
    parts = re.split(f"({'|'.join(map(re.escape, formulas))})", text) if formulas else [text]
    return "".join(part if index % 2 else escape(part) for index, part in enumerate(parts))


def markdown_text(text: str, formulas: Sequence[str] = ()) -> str:
    escaped = around(formulas, one_line(text), lambda part: re.sub(r"[\\`*_\[\]<>&~$#]", r"\\\g<0>", part))
    escaped = escaped.replace("|", r"\|")
    return re.sub(r"^([-+]|\d+(?=[.)] ))([.)]?) ", lambda m: f"{m[1]}\\{m[2]} " if m[2] else f"\\{m[1]} ", escaped)


def to_markdown(table: Table, formulas: Sequence[str] = ()) -> str:
    def text(plain: str) -> str:
        return markdown_text(plain, formulas)

    def text_of(cell: TableCell) -> str:
        forms: dict[int | None, str] = {BEST: "**{}**", SECOND: "<ins>{}</ins>"}
        return forms.get(cell.rank, "{}").format(text(str(cell)))

    others = len(table.header) - 1
    lines = [[text(heading) for heading in table.headings(" ")]]
    for group, rows in table.sections():
        if group or len(lines) > 1:
            lines.append([group and f"*{text(group).strip()}*", *[""] * others])
        lines += [[text_of(cell) for cell in row] for row in rows]
    header, *body = (f"| {' | '.join(line)} |" for line in lines)
    rule = "|" + ":--|" * table.text_columns + "--:|" * (len(table.header) - table.text_columns)
    blocks = [f"**{text(table.title)}**", "\n".join([header, rule, *body])]
    return "\n\n".join(filter(None, [*blocks, "\n".join(f"- {text(note)}" for note in table.notes)])) + "\n"


def print_table(table: Table) -> None:
    """Print a table. Off a terminal, no line is folded."""
    console = Console(width=shutil.get_terminal_size().columns if sys.stdout.isatty() else 10_000, highlight=False)
    shown = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(table.headings("\n")):
        shown.add_column(Text(heading), justify="left" if index < table.text_columns else "right", overflow="fold")
    styles: dict[int | None, str] = {BEST: "bold green", SECOND: "underline"}
    for group, rows in table.sections():
        if group:
            shown.add_row(Text(one_line(group), style="italic"))
        for row in rows:
            texts = [Text(one_line(str(cell)), style=styles.get(cell.rank, "")) for cell in row]
            texts[0].pad_left(2 if group else 0)
            shown.add_row(*texts)
    console.print(Text(one_line(table.title), style="bold"), shown)
    for note in table.notes:
        console.print(Text(one_line(note), style="dim"))
    console.print()
