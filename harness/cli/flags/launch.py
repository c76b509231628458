"""The flags that say where a grid runs."""

from typing import Any

from harness.cli.flags.common import add_places


def add_launch_flags(grid: Any) -> None:
    add_places(grid, "--data-dir")
    grid.add_argument("--devices", "--device", default="auto", metavar="0,1|cpu,cpu", help="default: every GPU")
    grid.add_argument("--only", action="append", default=[], metavar="ROW", help="run this row alone; repeatable")
    grid.add_argument("--dry-run", action="store_true", help="print each cell's state and estimated time")
    grid.add_argument("--insist", action="store_true", help="start even if a CPU would need more than a day")
    slurm = grid.add_argument_group("clusters")
    slurm.add_argument("--slurm", action="store_true", help="submit one job for each run, and wait")
    slurm.add_argument("--partition")
    slurm.add_argument("--account")
    slurm.add_argument("--time-limit", metavar="MINUTES", help="of each job, which is then requeued (default: 240)")
    slurm.add_argument("--cpus", metavar="N", help="of each job (default: 8)")
    slurm.add_argument("--setup", action="append", metavar="LINE", help="a shell line to run first; repeatable")
    slurm.add_argument("--sbatch", nargs="+", action="extend", metavar="KEY=VALUE", help="other sbatch options")
