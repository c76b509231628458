"""`harness clean`: gives back disk space."""

from argparse import Namespace
from contextlib import suppress
from pathlib import Path

from benchmarks import cache
from benchmarks.library import Library
from benchmarks.locks import holding
from harness import records
from harness.engine.states import STATES
from harness.errors import Problems, UsageError
from harness.terminal import counted, size


def clean(arguments: Namespace) -> None:
    cache_dir, out, problems = Library(arguments.data_dir).cache_dir, Path(arguments.out).expanduser(), Problems()
    if arguments.checkpoints and not out.is_dir():
        raise UsageError(f"{out} is not a folder; say where the runs are with --out")
    verb = "Would remove" if arguments.dry_run else "Removed"
    if arguments.caches or not arguments.checkpoints:
        freed = sum(_remove(path, arguments.dry_run, problems) for path in cache.removable(cache_dir))
        print(f"{verb} {size(freed)} of caches in {cache_dir}")
    checkpoints = [path for path in sorted(out.rglob(records.CHECKPOINT)) if _is_finished(path.parent)]
    if arguments.checkpoints:
        sizes = [freed for path in checkpoints if (freed := _remove_checkpoint(path, arguments.dry_run, problems))]
        print(f"{verb} {size(sum(sizes))}: the checkpoints of {counted(len(sizes), 'finished run')} in {out}")
    elif checkpoints:
        taken = sum(cache.size_of(file) for path in checkpoints for file in _with_states(path))
        print(
            f"The checkpoints of {counted(len(checkpoints), 'finished run')} in {out} take "
            f"{size(taken)}. Add --checkpoints to remove them. Tables do not need them, "
            "but predict, tsne, extend and export do."
        )
    problems.raise_if_any()


def _with_states(checkpoint: Path) -> list[Path]:
    """Return a checkpoint, and the states that its run kept after each task."""
    return [*sorted((checkpoint.parent / STATES).glob("*.safetensors")), checkpoint]


def _is_finished(folder: Path) -> bool:
    """A damaged record does not count, because it is written again from the checkpoint."""
    with suppress(UsageError, OSError):
        return bool(records.read_record(folder))
    return False


def _remove_checkpoint(path: Path, dry_run: bool, problems: Problems) -> int:
    try:
        with holding(path.with_name(".lock"), say=None):
            if _is_finished(path.parent):
                return sum(_remove(file, dry_run, problems) for file in _with_states(path))
    except TimeoutError:
        print(f"Kept {path}: another process is working on that run")
    except OSError as error:
        print(f"Kept {path}: {error.strerror}")
    return 0


def _remove(path: Path, dry_run: bool, problems: Problems) -> int:
    """Remove a file, and return the bytes that this frees."""
    freed = cache.size_of(path)
    with problems.noting():
        try:
            if not dry_run:
                path.unlink(missing_ok=True)
        except OSError as error:
            raise UsageError(f"cannot remove {path}: {error.strerror}") from None
        return freed
    return 0
