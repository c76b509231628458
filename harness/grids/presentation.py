"""What a grid file says about how its results are shown. None of it changes a run."""

import msgspec


class GridLook(msgspec.Struct, frozen=True):
    title: str = ""
    against: str = ""
    quoted: str | None = None
    notes: list[str] = []


class RowLook(msgspec.Struct, frozen=True):
    note: str = ""
