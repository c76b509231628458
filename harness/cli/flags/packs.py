"""The flags of the commands that read packs."""

from typing import Any

from harness.cli.flags.common import add_command, add_options


def add_commands(commands: Any) -> None:
    verify = add_command(commands, "verify", "packs", "check a pack's tables against its predictions")
    verify.add_argument("file", metavar="FILE.zip")
    verify.add_argument("--rerun", metavar="ROW", help="train this row again; this runs the code in the pack")
    verify.add_argument("--bench", dest="benches", nargs="+", action="extend", help="your copies of its local data")
    add_options(verify, "--backbone", "--device", "--data-dir", "--out")
    pool = add_command(commands, "pool", "packs", "make one report from several people's packs or folders of runs")
    pool.add_argument("sources", nargs="+", metavar="FILE.zip|DIR")
    pool.add_argument("--grid", metavar="NAME", help="which one, where a folder has several")
    pool.add_argument("--no-figures", action="store_true", help="write the tables alone")
    add_options(pool, "--out")
