"""The flags of the commands that use a finished run."""

from typing import Any

from harness.cli.flags.common import add_command, add_options


def add_commands(commands: Any) -> None:
    diff = add_command(commands, "diff", "finished", "what differs between two runs")
    diff.add_argument("runs", nargs=2, metavar="RUN", help="a run's folder")
    add_options(diff, "--out")
    predict = add_command(commands, "predict", "finished", "class names and scores for images, from a finished run")
    tsne = add_command(commands, "tsne", "finished", "draw a t-SNE of a finished run's test features")
    extend = add_command(commands, "extend", "finished", "learn new classes from a finished run, into a new folder")
    export = add_command(commands, "export", "finished", "write a finished run as a program for plain PyTorch")
    for command in (predict, tsne, extend, export):
        command.add_argument("run", metavar="RUN", help="a run's folder")
        command.add_argument("--backbone", metavar="PATH", help="the run's weights, if they have moved")
        add_options(command, *(() if command is export else ("--device",)), "--data-dir", "--out")
    predict.add_argument("images", nargs="+", metavar="IMAGE", help="files or folders")
    predict.add_argument("--top", type=int, default=1, metavar="K", help="classes for each image (default: 1)")
    predict.add_argument("--json", action="store_true", help="print JSON in place of tab-separated lines")
    tsne.add_argument("--bench", metavar="NAME|PATH", help="the run's data, unless it is a shipped benchmark")
    tsne.add_argument("--classes", type=int, default=10, metavar="N", help="spread over the tasks (default: 10)")
    export.add_argument("file", metavar="FILE.pt2", help="what `torch.export.load` will read")
    _add_extend_flags(extend)
    _add_mistakes(commands)


def _add_mistakes(commands: Any) -> None:
    mistakes = add_command(commands, "mistakes", "finished", "draw a run's most confident errors as a sheet of images")
    mistakes.add_argument("run", metavar="RUN", help="a run's folder")
    mistakes.add_argument("file", nargs="?", metavar="FILE.png", help="default: in the run's folder")
    mistakes.add_argument("--after", type=int, metavar="N", help="after this many tasks (default: all)")
    mistakes.add_argument("--count", type=int, metavar="N", help="how many images (default: 24)")
    mistakes.add_argument("--bench", nargs="+", metavar="NAME|PATH", help="the run's data, if it has moved")
    add_options(mistakes, "--data-dir", "--out")


def _add_extend_flags(extend: Any) -> None:
    extend.add_argument("--bench", required=True, metavar="NAME|PATH", help="data with the new classes")
    extend.add_argument(
        "--old-test", nargs="+", action="extend", metavar="NAME|PATH", help="data with the old classes' test images"
    )
    extend.add_argument("--split", metavar="B0I10|5,3", help="the tasks of the new classes (default: one task)")
    extend.add_argument("--order-seed", metavar="N", help="decides the new classes' order (default: the run's)")
    add_options(extend, "--class-order", "--names", "--max-per-class", "--save-memory", "--track")
    extend.add_argument("--fresh", action="store_true", help="learn the new classes again, from the first run")
    extend.add_argument("--json", action="store_true", help="print the record alone on stdout")
