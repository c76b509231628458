"""`harness check`."""

import textwrap
from argparse import Namespace

from harness import api
from harness.cli.flags.common import given


def check(arguments: Namespace) -> int:
    from harness.checking.contract import NOT_CHECKED

    outcomes = api.check(arguments.method, **given(arguments, ("set",)))
    for rule, problem in outcomes.items():
        print(f"{'ok' if problem is None else 'skipped' if problem == NOT_CHECKED else 'FAILED':8}{rule}")
        if problem:
            print(textwrap.indent(problem, " " * 10))
    return int(any(outcomes.values()))
