"""The list of commands."""

import argparse

from harness import __version__
from harness.cli.flags import data, finished, grids, packs
from harness.cli.flags.common import add_command, add_options


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="harness", description="Class-incremental learning on a pre-trained ViT.", allow_abbrev=False
    )
    parser.add_argument("--version", action="version", version=f"cil-harness {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    run = add_command(commands, "run", "runs", "run a method on a benchmark; the same command resumes it")
    add_options(run)
    add_options(run, "--device", "--data-dir", "--out")
    run.add_argument("--fresh", action="store_true", help="train from the start, even if the run is there")
    run.add_argument("--json", action="store_true", help="print the record alone on stdout")

    listing = add_command(
        commands, "list", "listing", "methods, benchmarks, grids, profiles, and what is ready", "overview"
    )
    listing.add_argument("method", nargs="?", metavar="METHOD", help="show this method's settings and recipes")
    add_options(listing, "--data-dir")

    for group in (data, grids, packs, finished):
        group.add_commands(commands)

    check = add_command(commands, "check", "check", "test a method against the contract, on a tiny model")
    check.add_argument("method", metavar="METHOD|FILE.py")
    add_options(check, "--set")
    check.add_argument("--quick", action="store_true", help="leave out the slow rule on GPU placement")

    speed = add_command(commands, "speed", "speed", "time our path against a plain baseline and the machine's ceiling")
    add_options(speed, "--backbone", "--image-size", "--precision", "--compile", "--cuda-graphs")
    speed.add_argument("--batch-size", metavar="N", help="default: 48 on a GPU, 8 on a CPU")
    speed.add_argument("--rounds", metavar="N", help="timed turns of each workload (default: 5)")
    add_options(speed, "--device", "--out")
    speed.add_argument("--json", action="store_true", help="print the figures alone on stdout")
    return parser
