"""The official lists of few-shot learning, which name the training images of each task."""

from itertools import count, takewhile
from pathlib import Path

from benchmarks.errors import DataError, quoted
from benchmarks.files import decoded
from benchmarks.layout.paths import ImagePaths
from benchmarks.spec import Spec


def session_files(folder: str) -> list[Path]:
    return list(takewhile(Path.is_file, (Path(folder, f"session_{number}.txt") for number in count(1))))


def read_sessions(spec: Spec, train: list[str]) -> list[list[str]]:
    """Return each session's images. A line is a path, a file's name, or the number of a row in an array."""
    files = session_files(str(spec.sessions))
    if len(files) < 2:
        raise DataError(f"`sessions` must be the folder of session_1.txt, session_2.txt and so on: {spec.sessions}")
    images = ImagePaths(train)
    sessions = []
    for file in files:
        lines = [line.strip() for line in decoded(file.read_bytes()).splitlines() if line.strip()]
        dropped = images.folders_to_drop(lines[:100])
        found = {line: images.matches(line, dropped=dropped) for line in lines}
        if unclear := [line for line, matches in found.items() if len(matches) != 1]:
            raise DataError(f"{file} has lines that do not name one training image each: {quoted(unclear)}")
        sessions.append(list({matches[0] for matches in found.values()}))
    return sessions
