"""`harness check`."""

import textwrap
from argparse import Namespace

from harness.cli.flags.common import given


def check(arguments: Namespace) -> int:
    from harness.checking.rules import check_method

    outcomes = check_method(arguments.method, given(arguments, ("set",)).get("set", {}), arguments.quick)
    for rule, problem in outcomes.items():
        print(f"{'ok' if problem is None else 'FAILED' if problem else 'skipped':8}{rule}")
        if problem is not None:
            print(textwrap.indent(problem, " " * 10))
    return int(any(outcomes.values()))
