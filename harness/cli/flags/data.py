"""The flags of `harness data` and `harness clean`."""

from typing import Any

from harness.cli.flags.common import add_command, add_options


def add_commands(commands: Any) -> None:
    _add_data(commands)
    clean = add_command(commands, "clean", "clean", "remove caches, or the checkpoints of finished runs")
    clean.add_argument("--caches", action="store_true", help="remove decoded images and indexes (the default)")
    clean.add_argument(
        "--checkpoints", action="store_true", help="remove finished runs' models, and keep their records"
    )
    clean.add_argument("--dry-run", action="store_true", help="say what would be removed")
    add_options(clean, "--data-dir", "--out")


def _add_data(commands: Any) -> None:
    parser = commands.add_parser("data", help="fetch, add or describe a benchmark's images")
    commands = parser.add_subparsers(metavar="ACTION", required=True)
    fetch = add_command(commands, "fetch", "data", "download benchmarks and check their checksums")
    fetch.add_argument("benches", nargs="+", metavar="BENCH")
    add = add_command(commands, "add", "data", "use an archive or a folder that you have, where it lies")
    add.add_argument("bench", metavar="BENCH")
    add.add_argument("path", metavar="PATH")
    info = add_command(commands, "info", "data", "classes, counts, tasks, and whether it is the published split")
    info.add_argument("bench", metavar="BENCH")
    add_options(info, "--split", "--domains")
    for command in (fetch, add, info):
        add_options(command, "--data-dir")
