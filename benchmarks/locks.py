"""One lock for runs, caches and downloads, which works on any file system and does not outlive a killed holder."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import BaseFileLock, FileLock, SoftFileLease, Timeout

LEASE_SECONDS = 60.0
_NO_FLOCK = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


@contextmanager
def holding(path: Path, say: Callable[[str], None] | None) -> Iterator[None]:
    """Hold a lock. If another process has it, say so and wait, or raise TimeoutError if there is no `say`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lock: BaseFileLock = FileLock(path, fallback_to_soft=False)
    try:
        _acquire(lock, say)
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        # As on NFS without a lock daemon, or Lustre. A lease lapses when its holder stops renewing it.
        lock = SoftFileLease(f"{path}.lease", lease_duration=LEASE_SECONDS)
        _acquire(lock, say)
    try:
        yield
    finally:
        lock.release()


def _acquire(lock: BaseFileLock, say: Callable[[str], None] | None) -> None:
    try:
        lock.acquire(blocking=False)
    except Timeout:
        if say is None:
            raise
        say(f"Waiting for the process that holds {lock.lock_file}. If it was killed, that ends within a minute")
        lock.acquire()
