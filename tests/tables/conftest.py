import pytest
from report_support import write_grid


@pytest.fixture
def fill():
    """Writes a grid with made-up records."""
    return write_grid
