"""The flags that shape a report."""

from typing import Any


def add_report_flags(command: Any) -> None:
    look = command.add_argument_group("the report")
    look.add_argument("--against", metavar="ROW", help="the row that paired differences are taken from")
    look.add_argument("--highlight", metavar="ROW", help="the row that stands out in the figures")
    look.add_argument("--figure-width", type=str.lower, choices=("page", "column"), help="7 or 3.3 inches")
    look.add_argument("--bare-figures", action="store_true", help="keep notes in the captions, out of the images")
    look.add_argument("--no-figures", action="store_true", help="write the tables alone")
