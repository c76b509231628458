import pytest
from report_support import write_grid

from harness.sweep import worker


@pytest.fixture
def fill():
    """Writes a grid with made-up records."""
    return write_grid


@pytest.fixture
def started(monkeypatch):
    """Runs are made in this process, and listed."""
    assignments = []

    def run_here(todo, devices, ended, say):
        for assignment in todo:
            assignments.append(assignment)
            assignment.clear_failure()
            ended(assignment, worker.fulfil(assignment))

    monkeypatch.setattr("harness.sweep.launch.run_locally", run_here)
    return assignments
