"""What we say to SLURM and make of its answers, with shell scripts in place of its commands."""

import os
import pickle
from pathlib import Path

import pytest

from harness import RunError, UsageError
from harness.spec.options import Options, Places
from harness.sweep import slurm
from harness.sweep.slurm import Slurm
from harness.sweep.worker import Assignment

pytest.importorskip("submitit")

# The job is listed twice, but only to one who asks for hidden partitions and has no filter. Then it has finished.
HIDING = """
case "$*$SQUEUE_STATES" in *--all*%i) ;; *) exit 0 ;; esac
echo >> polls
if [ $(wc -l < polls) -le 2 ]; then echo 7; else touch run/record.json; fi
"""
SMALL_ARRAYS = r"""
last=$(sed -n 's/^#SBATCH --array=0-\([0-9]*\).*/\1/p' "$1")
if [ -n "$last" ] && [ $last -ge MOST ]; then echo "sbatch: error: Invalid job array specification" >&2; exit 1; fi
echo $((${last:-0} + 1)) >> sizes
echo Submitted batch job $(wc -l < sizes)
"""


def command(name, script):
    Path("bin", name).write_text(f"#!/bin/sh\n{script}\n")
    Path("bin", name).chmod(0o755)


@pytest.fixture
def submit(monkeypatch):
    Path("bin").mkdir()
    command("sbatch", 'cp "$1" script; echo "$SBATCH_PARTITION" > partition; echo Submitted batch job 7')
    command("squeue", "touch run/record.json")
    command("scancel", "touch cancelled")
    command("srun", "")
    monkeypatch.setenv("PATH", f"{Path('bin').resolve()}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setattr(slurm, "_SECONDS_BETWEEN_POLLS", 0)

    def call(folders=("run",), **cluster):
        options = Options(method="ease", bench="cub")
        jobs = [Assignment("job", options, Places(device="cuda"), folder, "hash") for folder in folders]
        outcomes = []
        slurm.run_on_slurm(jobs, Slurm(**cluster), lambda _, finished: outcomes.append(finished), print)
        return outcomes

    return call


def directives(word):
    return [line[8:] for line in Path("script").read_text().splitlines() if line.startswith(f"#SBATCH --{word}")]


def test_a_hidden_partition_or_a_users_filter_hides_no_job(submit, monkeypatch):
    command("squeue", HIDING)
    monkeypatch.setenv("SQUEUE_STATES", "RUNNING")
    assert submit() == [True]


def test_a_failing_squeue_is_reported_and_then_given_up_with_the_jobs_left_running(submit, monkeypatch, capsys):
    command("squeue", "test -e failed && touch run/record.json && exit; touch failed; echo no controller >&2; exit 1")
    assert submit() == [True]
    assert "no controller" in capsys.readouterr().out
    command("squeue", "echo no controller >&2; exit 1")
    with pytest.raises(UsageError, match="no controller"):
        slurm.require_slurm(Slurm())
    monkeypatch.setattr(slurm, "_MOST_SECONDS_WITHOUT_QUEUE", 0)
    with pytest.raises(RunError, match="left to run"):
        submit()
    assert not Path("cancelled").exists()


@pytest.mark.parametrize("asked", [{"cpus": 4}, {"sbatch": {"cpus-per-task": "4"}}, {"sbatch": {"cpus_per_task": "4"}}])
def test_the_cpus_asked_for_reach_sbatch_and_srun(submit, asked):
    submit(**asked)
    assert directives("cpus") + directives("gres") + directives("time") == [
        "--cpus-per-task=4",
        "--gres=gpu:1",
        "--time=240",
    ]
    assert any(
        line.startswith("srun") and "--cpus-per-task=4" in line for line in Path("script").read_text().split("\n")
    )


def test_what_is_asked_for_beats_our_defaults_and_the_environment(submit, monkeypatch):
    monkeypatch.setenv("SBATCH_PARTITION", "usual")
    submit(partition="gpu", sbatch={"gpus": "a100:1", "job-name": "mine", "time": "2:00:00"})
    assert directives("g") + directives("job") + directives("time") == [
        "--gpus=a100:1",
        "--job-name=mine",
        "--time=2:00:00",
    ]
    assert (Path("partition").read_text(), os.environ["SBATCH_PARTITION"]) == ("gpu\n", "usual")


@pytest.mark.parametrize(
    ("time", "minutes"),
    [("45", 45), ("30:10", 31), ("0:30:00", 30), ("1-2", 1560), ("1-2:03", 1563), ("2-00:00:00", 2880)],
)
def test_submitit_knows_the_time_limit_in_each_of_slurms_forms(submit, time, minutes):
    submit(time_limit=minutes, sbatch={"time": time})
    assert pickle.loads(next(Path("runs").rglob("*submitted.pkl")).read_bytes())._timeout_min == minutes


def test_a_record_that_shows_late_is_waited_for_but_not_for_ever(submit, monkeypatch):
    command("squeue", "echo >> polls; [ $(wc -l < polls) -lt 3 ] || touch run/record.json")
    assert submit() == [True]
    assert not Path("run/failure.txt").exists()
    monkeypatch.setattr(slurm, "_MOST_SECONDS_FOR_FILES", 0.05)
    assert submit(["killed"]) == [False]
    assert "ended with no result" in Path("killed/failure.txt").read_text()


@pytest.mark.parametrize("most", [0, 3])
def test_a_grid_larger_than_the_clusters_arrays_is_submitted_in_parts(submit, most):
    command("sbatch", SMALL_ARRAYS.replace("MOST", str(most)))
    command("squeue", "for run in run?; do touch $run/record.json; done")
    assert submit([f"run{number}" for number in range(7)]) == [True] * 7
    assert sum(map(int, Path("sizes").read_text().split())) == 7


@pytest.mark.parametrize(
    ("sbatch", "cause"),
    [({"cpus-per-task": "4"}, "disagree"), ({"array": "1"}, "cannot set array"), ({"time": "2h"}, "not a time")],
)
def test_a_conflict_is_refused(sbatch, cause):
    with pytest.raises(UsageError, match=cause):
        slurm.require_slurm(Slurm(cpus=2, sbatch=sbatch))
