"""A grid on a throwaway SLURM cluster, inside namespaces that have loopback alone. Needs root."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, result_of, write_method

import harness

NEEDED = ("slurmctld", "slurmd", "sbatch", "munged", "unshare", "ip")
pytestmark = [
    pytest.mark.slurm,
    pytest.mark.skipif(os.geteuid() != 0 or not all(map(shutil.which, NEEDED)), reason=f"needs root and {NEEDED}"),
]

CONFIG = """ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={0}/munge.socket
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
NodeName=localhost CPUs=4 State=UNKNOWN
PartitionName=main Nodes=localhost Default=YES State=UP
"""
SCRIPT = """set -eu
ip link set lo up; ip addr add 127.0.0.2/8 dev lo; hostname localhost
mungekey --create --keyfile munge.key
munged -F -f --key-file "$PWD/munge.key" --socket "$PWD/munge.socket" --pid-file munge.pid --seed-file munge.seed &
until test -S munge.socket; do sleep 0.2; done
slurmctld -D 2>slurmctld.log & slurmd -D -N localhost 2>slurmd.log &
until sinfo --noheader | grep -q idle; do sleep 0.5; done
"$@" & grid=$!
until test -s waiting; do kill -0 $grid; sleep 0.2; done
job=$(cat waiting)
scancel --signal=USR2 "$job"
until squeue --noheader --jobs "$job" --states PENDING | grep -q .; do sleep 0.5; done
scontrol update JobId="$job" StartTime=now
wait $grid
"""
WAITS_ONCE = """
def learn(self, task):
    if task.index == 2 and "SLURM_JOB_ID" in os.environ and not os.path.exists("waiting"):
        with open("waiting", "w") as file:
            file.write(os.environ["SLURM_ARRAY_JOB_ID"] + "_" + os.environ["SLURM_ARRAY_TASK_ID"])
        signal.pause()
    super().learn(task)
"""


def test_a_requeued_job_resumes(small):
    write_method("waits.py", WAITS_ONCE, "methods.ssiat.SSIAT")
    common = {key: str(value) for key, value in small.items() if key != "bench"}
    rows = {"A": {"method": "waits.py"}, "B": {"method": "ease"}, "C": {"method": "simplecil"}}
    Path("grid.yaml").write_text(json.dumps({"benches": [str(small["bench"])], "common": common, "rows": rows}))
    Path("slurm.conf").write_text(CONFIG.format(Path.cwd()))
    grid = [sys.executable, "-m", "harness", "grid", "grid.yaml", "--no-figures"]
    cluster = ["--slurm", "--devices", "cpu", "--cpus", "1", "--partition", "main", "--setup", "export SET_UP=1"]
    isolated = ["unshare", "-n", "-u", "-p", "-f", "--kill-child", "--mount-proc", "bash", "-c", SCRIPT, "cluster"]
    environment = os.environ | {"SLURM_CONF": str(Path("slurm.conf").resolve()), "PYTHONPATH": str(ROOT)}
    done = subprocess.run([*isolated, *grid, *cluster], env=environment, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr

    (folder,) = Path("runs").glob("waits-*")
    assert "Resuming after task 2" in (folder / "log.txt").read_text()
    unbroken = harness.run("waits.py", **small, out="unbroken")
    assert result_of(json.loads((folder / "record.json").read_text())) == result_of(unbroken)
    assert len(harness.load_records()) == 3
