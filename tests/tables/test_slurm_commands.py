"""What we say to SLURM and make of its answers, with shell scripts in place of its commands."""

import os
from pathlib import Path

import pytest

from harness import RunError, UsageError
from harness.grids import slurm
from harness.grids.slurm import Slurm
from harness.grids.worker import Assignment
from harness.inputs.options import Options, Places

pytest.importorskip("submitit")

# The job is listed twice, but only to one who asks for hidden partitions and has no filter. Then it has finished.
HIDING = """
case "$*$SQUEUE_STATES" in *--all*%i) ;; *) exit 0 ;; esac
echo >> polls
if [ $(wc -l < polls) -le 2 ]; then echo 7; else touch run/record.json; fi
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

    def call(**cluster):
        job = Assignment("job", Options(method="ease", bench="cub"), Places(device="cuda"), "run", "hash")
        outcomes = []
        slurm.run_on_slurm([job], Slurm(**cluster), lambda _, finished: outcomes.append(finished), print)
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
    assert Path("partition").read_text() == "gpu\n"


@pytest.mark.parametrize(
    ("sbatch", "cause"), [({"cpus-per-task": "4"}, "disagree"), ({"array": "1"}, "cannot set array")]
)
def test_a_conflict_is_refused(sbatch, cause):
    with pytest.raises(UsageError, match=cause):
        slurm.require_slurm(Slurm(cpus=2, sbatch=sbatch))
