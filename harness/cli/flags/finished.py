"""The flags of the commands that use a finished run."""

from typing import Any

from harness.cli.flags.common import add_command, add_places


def add_commands(commands: Any) -> None:
    diff = add_command(commands, "diff", "finished", "what differs between two runs")
    diff.add_argument("runs", nargs=2, metavar="RUN", help="a run's folder")
    add_places(diff, "--out")
    predict = add_command(commands, "predict", "finished", "class names and scores for images, from a finished run")
    tsne = add_command(commands, "tsne", "finished", "draw a t-SNE of a finished run's test features")
    for command in (predict, tsne):
        command.add_argument("run", metavar="RUN", help="a run's folder")
        command.add_argument("--backbone", metavar="PATH", help="the run's weights, if they have moved")
        add_places(command, "--device", "--data-dir", "--out")
    predict.add_argument("images", nargs="+", metavar="IMAGE", help="files or folders")
    predict.add_argument("--top", type=int, default=1, metavar="K", help="classes for each image (default: 1)")
    predict.add_argument("--json", action="store_true", help="print JSON in place of tab-separated lines")
    tsne.add_argument("--bench", metavar="NAME|PATH", help="the run's data, unless it is a shipped benchmark")
    tsne.add_argument("--classes", type=int, default=10, metavar="N", help="spread over the tasks (default: 10)")
