"""`harness grid`, with real child processes."""

import csv
import json
import os
import shutil
import signal
from pathlib import Path

import pytest
from support import start, wait_for, write_images, write_method

import harness
from harness.spec.benches import shipped_specs
from harness.sweep import launch
from harness.sweep.file import shipped_grids

pytestmark = pytest.mark.slow


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text().splitlines()))


@pytest.fixture
def tiny(backbone):
    return ["--backbone", backbone, "--image-size", "32", "--epochs", "1", "--precision", "fp32"]


def test_the_real_table1_and_ablation_run_to_their_reports(cli, tiny, images):
    for name in {name for name, spec in shipped_specs().items() if not spec.domains} - {"digits"}:
        assert cli("data", "add", name, images).status == 0
    # One task, since each of RanPAC's solves at its full width takes seconds.
    status, out, _ = cli("grid", "table1", *tiny, "--split", "B0I6", "--no-figures")
    assert status == 0
    assert "‡ EASE on OmniBenchmark: first task only" in out
    assert "Measured with tiny at 32 px" in out
    (folder,) = Path("runs/reports").glob("table1-*")
    assert [row["n"] for row in rows_of(folder / "average.csv")] == ["1"] * 36
    assert not (folder / "gap.csv").exists()
    shared = cli("grid", "ablation", *tiny, "--split", "B0I6", "--only", "RSIAT", "--no-figures")
    assert "2 runs, of which 0 are to do" in shared.err
    shutil.rmtree("runs/reports")

    status, out, err = cli("grid", "ablation", *tiny, "--split", "B0I3")
    assert status == 0
    assert "14 runs, of which 14 are to do" in err
    (folder,) = Path("runs/reports").glob("ablation-*")
    assert "It equals the baseline by construction" in (folder / "report.md").read_text()
    assert {row["average_accuracy_difference"] for row in rows_of(folder / "paired.csv") if "L_orth" in row["row"]} == {
        "0.0"
    }
    assert len(list(folder.glob("*.png"))) == len(list(folder.glob("*.pdf"))) == 5
    assert "Changed in every cell: split=B0I3, epochs=1" in cli("report", "ablation", "--no-figures").out
    assert "missing" not in cli("report", "ablation", "--no-figures", "--bench", "imagenet-a").out


def test_failed_cells_stop_no_other_and_a_rerun_does_only_them(cli, tiny, images, monkeypatch):
    body = """
    def learn(self, task):
        if os.environ.get("FAIL"):
            {}
        super().learn(task)
    """
    write_method("raises.py", body.format("raise ValueError('planted')"))
    write_method("dies.py", body.format("os.kill(os.getpid(), signal.SIGKILL)"))
    rows = "{A: {method: raises.py}, B: {method: dies.py}, C: {method: simplecil}, D: {method: simplecil}}"
    Path("grid.yaml").write_text(f"benches: [{images}]\nrows: {rows}")
    monkeypatch.setenv("FAIL", "1")
    status, out, err = cli("grid", "grid.yaml", *tiny, "--devices", "cpu,cpu", "--no-figures")
    assert status == 1
    assert "failed" in out
    assert "ValueError: planted" in err
    assert "lack of memory" in err
    logs = [line.split("log: ")[1] for line in err.splitlines() if "log: " in line]
    assert "raises.py" in "".join(Path(log).read_text() for log in logs)
    monkeypatch.delenv("FAIL")
    frame = harness.grid("grid.yaml", backbone=tiny[1], image_size=32, epochs=1, precision="fp32")
    assert cli("grid", "grid.yaml", *tiny, "--no-figures").err.endswith("4 cells in 3 runs, of which 0 are to do\n")
    assert (frame["row"].tolist(), frame["run"].nunique()) == (list("ABCD"), 3)


def test_a_method_files_settings_do_not_reach_the_next_run(cli, tiny, images):
    body = """
    def learn(self, task):
        task.report("threads", torch.get_num_threads())
        super().learn(task)
        torch.set_num_threads(3)
    """
    write_method("mine.py", body)
    Path("grid.yaml").write_text(f"benches: [{images}]\nseeds: [1, 2]\nrows: {{A: {{method: mine.py}}}}")
    assert cli("grid", "grid.yaml", *tiny, "--no-figures").status == 0
    assert [reported["threads"][0] for reported in harness.load_records()["reported"]] == [1, 1]


def alive(pid):
    status = Path(f"/proc/{pid}/status")
    return status.exists() and "zombie" not in status.read_text()


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_child_outlives_the_grid(tiny, images, how):
    write_method("slow.py", "def learn(self, task): open(f'pid-{os.getpid()}', 'w'); signal.pause()")
    Path("grid.yaml").write_text(f"benches: [{images}]\nrows: {{A: {{method: slow.py}}}}")
    process = start("grid", "grid.yaml", *tiny, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    pid = int(wait_for(lambda: list(Path().glob("pid-*")))[0].name[4:])
    os.kill(process.pid, how)
    _, err = process.communicate()
    assert wait_for(lambda: not alive(pid), 10)
    assert how == signal.SIGKILL or (process.returncode, "resume" in err) == (130, True)


def test_all_that_is_wrong_is_listed_at_once(cli, tiny, images):
    Path(shutil.copytree(images, "broken"), "train/class0/0.png").write_text("no")
    write_images(Path("few"), 2)
    rows = {
        "A": {"method": "rsait"},
        "B": {"method": "mos", "set": {"lr": "-1"}},
        "C": {"method": "ease", "split": "B0I3"},
    }
    Path("grid.yaml").write_text(json.dumps({"benches": ["broken", "few", "absent/"], "seeds": [1, 2], "rows": rows}))
    status, _, err = cli("grid", "grid.yaml", *tiny)
    assert status == 2
    for cause in ("5 problems", "'rsait'", "lr must be", "class0/0.png", "absent does not exist", "only 2"):
        assert cause in err
    assert not Path("runs").exists()


@pytest.mark.parametrize("name", sorted(set(shipped_grids()) - {"demo"}))
def test_a_dry_run_needs_no_data_and_estimates(cli, tiny, name):
    status, out, _ = cli("grid", name, *tiny, "--dry-run")
    assert status == 0
    assert "needs data" in out
    assert "Estimate:" in out
    assert not Path("runs").exists()


def test_only_picks_rows(cli, tiny):
    out = cli("grid", "ablation", *tiny, "--dry-run", "--only", "+ L_align").out
    assert "2 cells" in out
    assert "Baseline" not in out
    assert "Did you mean 'Baseline'" in cli("grid", "ablation", "--only", "basline").err


def test_a_cpu_does_not_start_days_of_work_unasked(cli, monkeypatch):
    monkeypatch.setattr(launch.Estimator, "seconds", lambda *arguments: 86400.0)
    status, _, err = cli("grid", "table1")
    assert status == 2
    assert all(words in err for words in ("36 days", "make demo", "--insist"))
    assert "Fetching" not in err
