"""`harness check`."""

import textwrap
from argparse import Namespace

from harness.cli.flags.common import given


def check(arguments: Namespace) -> int:
    from harness.checking.contract import NOT_CHECKED
    from harness.checking.rules import Skipped, check_method

    outcomes = check_method(arguments.method, given(arguments, ("set",)).get("set", {}), arguments.quick)
    for rule, problem in outcomes.items():
        skipped = problem == NOT_CHECKED or isinstance(problem, Skipped)
        print(f"{'ok' if problem is None else 'skipped' if skipped else 'FAILED':8}{rule}")
        if problem is not None:
            print(textwrap.indent(problem, " " * 10))
    return int(any(outcomes.values()))
