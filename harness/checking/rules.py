"""`harness check`: the contract's rules in this process, and then the placement of tensors in another."""

from functools import partial
from typing import Any

from harness.checking.contract import NOT_CHECKED, SCORES, check_contract
from harness.checking.miniature import miniature_learner, small_settings
from harness.checking.placement import try_placement
from harness.planning.settings import find_method

PLACEMENT = "its tensors would be on the right device on a GPU"


def check_method(reference: str, given: dict[str, Any], quick: bool = False) -> dict[str, str | None]:
    """For each rule, how it was broken, or None. `quick` leaves out the one that starts a process."""
    entry = find_method(reference)
    settings = small_settings(entry, given)
    outcomes = check_contract(partial(miniature_learner, entry, settings))
    if quick:
        return outcomes
    return outcomes | {PLACEMENT: try_placement(reference, given) if outcomes[SCORES] is None else NOT_CHECKED}
