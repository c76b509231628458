"""The flags that shape a report."""

from typing import Any


def add_report_flags(command: Any) -> None:
    command.add_argument("--against", metavar="ROW", help="the row that paired differences are taken from")
    command.add_argument("--no-figures", action="store_true", help="write the tables alone")
