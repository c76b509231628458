"""Keeps `--compile` compiling."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# A block is compiled anew for each kind of hook, batch shape and mode. Dynamo's own limit is 8.
MOST_VARIANTS = 128


@contextmanager
def compiling(note: Callable[[str], None]) -> Iterator[None]:
    """Forget earlier runs' variants, which would count against the limit, and say so if it is reached."""
    import torch._dynamo

    def watch(record: logging.LogRecord) -> bool:
        if "recompile_limit" in record.getMessage():
            note(f"--compile reached its limit of {MOST_VARIANTS} variants of a block; further ones ran uncompiled")
        return True

    log = logging.getLogger("torch._dynamo.convert_frame")
    torch.compiler.reset()
    log.addFilter(watch)
    try:
        with torch._dynamo.config.patch(recompile_limit=MOST_VARIANTS):
            yield
    finally:
        log.removeFilter(watch)
