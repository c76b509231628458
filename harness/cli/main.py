"""Runs a command, and turns its outcome into an exit status."""

import importlib
import os
import signal
import sys
import traceback
from collections.abc import Sequence

from harness.cli.parser import build_parser
from harness.errors import RunError, UsageError, method_file_error, public_entry
from harness.terminal import say, suit_any_encoding


def main(arguments: Sequence[str] | None = None) -> int:
    suit_any_encoding()
    options = build_parser().parse_args(arguments)
    module, function = options.handler
    try:
        with public_entry():
            status = getattr(importlib.import_module(f"harness.cli.{module}"), function)(options) or 0
        sys.stdout.flush()
        return status
    except UsageError as error:
        if cause := method_file_error(error):
            # The first frame is our loader's.
            traceback.print_exception(type(cause), cause, cause.__traceback__ and cause.__traceback__.tb_next)
        say(f"harness: {error}")
        return 2
    except RunError as error:
        say(f"\nharness: {error}" if sys.stderr.isatty() else f"harness: {error}")
        return 1
    except KeyboardInterrupt:
        say("\nInterrupted.")
        if function in ("run", "grid", "fetch", "tune", "extend"):
            say("Finished work is saved: run the same command to resume.")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
