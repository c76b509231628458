import pytest
from report_support import write_grid

from harness.grids.freshness import Freshness


@pytest.fixture
def fill(monkeypatch):
    """Writes a grid with made-up records, which would not survive being planned again."""
    monkeypatch.setattr(Freshness, "current", lambda self, entry, cell, record: entry)
    return write_grid
