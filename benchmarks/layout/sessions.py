"""The official lists of few-shot learning, which name the training images of each task."""

import re
from itertools import count, takewhile
from pathlib import Path

from benchmarks.errors import DataError, quoted
from benchmarks.layout.paths import ImagePaths
from benchmarks.spec import Spec


def read_sessions(spec: Spec, train: list[str]) -> list[list[str]]:
    """A line is a path, a file's name, or the number of a row, which is the name of an image from an array."""
    files = list(takewhile(Path.is_file, (Path(str(spec.sessions), f"session_{k}.txt") for k in count(1))))
    if len(files) < 2:
        raise DataError(f"`sessions` must be the folder of session_1.txt, session_2.txt and so on: {spec.sessions}")
    images, sessions = ImagePaths(train), []
    for file in files:
        lines = re.findall(r"\S.*\S|\S", file.read_text("utf-8-sig", errors="backslashreplace"))
        _, dropped = images.fit(lines[:100])
        found = {line: images.matches(line, dropped=dropped) for line in lines}
        if unclear := [line for line, matches in found.items() if len(matches) != 1]:
            raise DataError(f"{file} has lines that do not name one training image each: {quoted(unclear)}")
        sessions.append(list({matches[0] for matches in found.values()}))
    return sessions
