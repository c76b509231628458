"""The commands and their flags. Values stay text here; `inputs.values` types and checks them."""

import argparse
from typing import Any

from harness import __version__
from harness.errors import UsageError

_EXPERIMENT_FLAGS = {
    "--profile": ("NAME", "paper (the default: ViT-B/16 at 224 px) or cpu (DINOv2-small at 84 px, 5 epochs)"),
    "--split": ("B0I10", "classes in the first and in each later task"),
    "--backbone": ("NAME|PATH", "a full timm tag, a Hugging Face ViT or DINOv2, or a checkpoint"),
    "--image-size": ("N", "pixels a side"),
    "--recipe": ("BENCH", "use this benchmark's settings"),
    "--epochs": ("N", "the epochs of every task"),
    "--max-per-class": ("N", "use at most N training and N test images a class"),
    "--validation": ("FRACTION", "hold out this share of the training images, and score on them alone"),
    "--precision": ("auto|fp32|bf16", "of the backbone; auto takes bf16 where the hardware has it"),
}
_SWITCHES = {
    "--compile": "compile the ViT's blocks; not yet measured on a GPU",
    "--cuda-graphs": "replay training steps as CUDA graphs; not yet measured on a GPU",
}
_PLACES = {
    "--device": ("auto", "auto|cpu|cuda[:N]", "default: the first GPU, if there is one"),
    "--data-dir": (None, "DIR", "data and caches (default: $HARNESS_DATA_DIR or ~/.cache/cil-harness)"),
    "--out": ("runs", "DIR", "where runs are kept (default: runs)"),
}


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="harness", description="Class-incremental learning on a pre-trained ViT.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"cil-harness {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    run = _command(commands, "run", "runs", "run a method on a benchmark; the same command resumes it")
    run.add_argument("--method", required=True, metavar="NAME|FILE.py", help="see `harness list`")
    run.add_argument("--bench", required=True, metavar="NAME|PATH", help="a name, a YAML file, a folder or an archive")
    run.add_argument("--order-seed", metavar="N", help="decides the class order (default: 1993)")
    run.add_argument("--seed", metavar="N", help="decides all else that is random (default: 1)")
    _experiment(run)
    _places(run, "--device", "--data-dir", "--out")
    run.add_argument("--json", action="store_true", help="print the record alone on stdout")

    listing = _command(
        commands, "list", "listing", "methods, benchmarks, grids, profiles, and what is ready", "overview"
    )
    listing.add_argument("method", nargs="?", metavar="METHOD", help="show this method's settings and recipes")
    _places(listing, "--data-dir")

    _data_commands(commands.add_parser("data", help="fetch, add or describe a benchmark's images"))
    _grid_commands(commands)
    _finished_run_commands(commands)

    speed = _command(commands, "speed", "speed", "time our path against a plain baseline and the machine's ceiling")
    _experiment(speed, "--backbone", "--image-size", "--precision", *_SWITCHES)
    speed.add_argument("--batch-size", metavar="N", help="default: 48 on a GPU, 8 on a CPU")
    speed.add_argument("--rounds", metavar="N", help="timed turns of each workload (default: 5)")
    _places(speed, "--device", "--out")
    speed.add_argument("--json", action="store_true", help="print the figures alone on stdout")
    return parser


def _data_commands(parser: argparse.ArgumentParser) -> None:
    commands = parser.add_subparsers(metavar="ACTION", required=True)
    fetch = _command(commands, "fetch", "data", "download benchmarks and check their checksums")
    fetch.add_argument("benches", nargs="+", metavar="BENCH")
    add = _command(commands, "add", "data", "use an archive or a folder that you have, where it lies")
    add.add_argument("bench", metavar="BENCH")
    add.add_argument("path", metavar="PATH")
    info = _command(commands, "info", "data", "classes, counts, tasks, and whether it is the published split")
    info.add_argument("bench", metavar="BENCH")
    _experiment(info, "--split")
    for command in (fetch, add, info):
        _places(command, "--data-dir")


def _grid_commands(commands: Any) -> None:
    grid = _command(commands, "grid", "grids", "run what is missing of a grid, and report on it")
    report = _command(commands, "report", "grids", "write a grid's tables and figures from its records")
    for command in (grid, report):
        command.add_argument("grid", metavar="NAME|FILE", help="a shipped grid or a YAML file")
        command.add_argument("--against", metavar="ROW", help="the row that paired differences are taken from")
        command.add_argument("--no-figures", action="store_true", help="write the tables alone")
        changes = command.add_argument_group("changes to every cell")
        changes.add_argument("--bench", dest="benches", nargs="+", action="extend", help="in place of the grid's")
        changes.add_argument("--order-seeds", metavar="N,N", help="in place of the grid's")
        changes.add_argument("--seeds", metavar="N,N", help="in place of the grid's")
        _experiment(changes)
        _places(command, "--out")
    _places(grid, "--data-dir")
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
    published = _command(commands, "published", "grids", "show the published tables, marked as quoted")
    published.add_argument("table", nargs="?", metavar="NAME", help="default: all")


def _finished_run_commands(commands: Any) -> None:
    diff = _command(commands, "diff", "finished", "what differs between two runs")
    diff.add_argument("runs", nargs=2, metavar="RUN", help="a run's folder")
    _places(diff, "--out")
    predict = _command(commands, "predict", "finished", "class names and scores for images, from a finished run")
    tsne = _command(commands, "tsne", "finished", "draw a t-SNE of a finished run's test features")
    for command in (predict, tsne):
        command.add_argument("run", metavar="RUN", help="a run's folder")
        command.add_argument("--backbone", metavar="PATH", help="the run's weights, if they have moved")
        _places(command, "--device", "--data-dir", "--out")
    predict.add_argument("images", nargs="+", metavar="IMAGE", help="files or folders")
    predict.add_argument("--top", type=int, default=1, metavar="K", help="classes for each image (default: 1)")
    predict.add_argument("--json", action="store_true", help="print JSON in place of tab-separated lines")
    tsne.add_argument("--bench", metavar="NAME|PATH", help="the run's data, unless it is a shipped benchmark")
    tsne.add_argument("--classes", type=int, default=10, metavar="N", help="spread over the tasks (default: 10)")
    check = _command(commands, "check", "check", "test a method against the contract, on a tiny model")
    check.add_argument("method", metavar="METHOD|FILE.py")
    _experiment(check, "--set")


def _command(commands: Any, name: str, module: str, summary: str, function: str | None = None) -> Any:
    parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
    parser.set_defaults(handler=(module, function or name))
    return parser


def _experiment(parser: Any, *only: str) -> None:
    for flag in only or (*_EXPERIMENT_FLAGS, "--set", *_SWITCHES):
        if flag == "--set":
            parser.add_argument(flag, nargs="+", action="extend", metavar="KEY=VALUE", help="settings of the method")
        elif flag in _SWITCHES:
            parser.add_argument(flag, action="store_true", default=None, help=_SWITCHES[flag])
        else:
            parser.add_argument(flag, metavar=_EXPERIMENT_FLAGS[flag][0], help=_EXPERIMENT_FLAGS[flag][1])


def _places(parser: Any, *flags: str) -> None:
    for flag in flags:
        default, metavar, summary = _PLACES[flag]
        parser.add_argument(flag, default=default, metavar=metavar, help=summary)


def given(arguments: argparse.Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    """Those of these flags that were typed."""
    values = {name: value for name in names if (value := getattr(arguments, name, None)) is not None}
    return {name: _pairs(name, value) if name in ("set", "sbatch") else value for name, value in values.items()}


def _pairs(flag: str, items: list[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for item in items:
        key, equals, value = (part.strip() for part in item.partition("="))
        if not (key and equals):
            raise UsageError(f"--{flag} takes KEY=VALUE with no spaces, not {item!r}")
        if pairs.setdefault(key, value) != value:
            raise UsageError(f"--{flag} gives {key} twice, as {pairs[key]} and as {value}")
    return pairs
