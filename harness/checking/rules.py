"""`harness check`: the contract's rules over classes and over domains, and then the placement of tensors."""

from collections.abc import Callable
from functools import partial
from typing import Any

from benchmarks import scenarios
from benchmarks.dataset import Dataset, Sample
from harness.checking.contract import NOT_CHECKED, SCORES, check_contract
from harness.checking.placement import try_placement
from harness.checking.resuming import try_resuming
from harness.engine.learner import Learner
from harness.spec.settings import find_method
from harness.sweep.estimating.miniature import miniature_learner, small_settings
from methods import Method
from methods.core.registry import load_class
from methods.weights.text_loading import require_text_tower

DOMAINS = "it keeps these rules when tasks are domains"
RESUME = "a run that is stopped within a task resumes to the same result"
PLACEMENT = "its tensors would be on the right device on a GPU"
_CLASSES_OF_DOMAIN = {"photo": (0, 1, 3), "sketch": (1, 2, 3)}


def check_method(method: str | type[Method], given: dict[str, Any], quick: bool = False) -> dict[str, str | None]:
    """Return, for each rule, how it was broken, or None. `quick` leaves out the rule that starts a process.

    `method` is the name of a shipped method, the path of a file, or a class.
    """
    entry = find_method(method) if isinstance(method, str) else load_class(method)
    if entry.method.reads_text:
        require_text_tower("", None)
    new_learner = partial(miniature_learner, entry, small_settings(entry, given))
    outcomes = check_contract(new_learner)
    is_broken = any(outcomes.values())
    outcomes[RESUME] = NOT_CHECKED if is_broken else try_resuming(new_learner)
    outcomes[DOMAINS] = NOT_CHECKED if is_broken else _check_domains(entry.method, new_learner)
    if not quick:
        outcomes[PLACEMENT] = try_placement(method, given) if outcomes[SCORES] is None else NOT_CHECKED
    return outcomes


def _check_domains(method: type[Method], new_learner: Callable[..., Learner]) -> str | None:
    """Try the contract under each form of labels that the method declares, on two domains that each lack a class."""

    def samples(numbers: range) -> list[Sample]:
        pairs = [(domain, label) for domain, labels in _CLASSES_OF_DOMAIN.items() for label in labels]
        made = []
        for position, (domain, label) in enumerate(pairs):
            made += [Sample(label, str(1000 * position + number), 40, 48, "", domain) for number in numbers]
        return made

    no_source: Any = None
    table = Dataset(no_source, ["dog", "giraffe", "guitar", "house"], samples(range(6)), samples(range(6, 8)))
    domains = list(_CLASSES_OF_DOMAIN)
    sequences = {"shared": scenarios.domains_at_once(table, domains)}
    if not method.all_at_once:
        forms = vars(method).get("domain_labels", Method.domain_labels)
        sequences = {form: scenarios.by_domain(table, domains, form) for form in forms}
    for form, sequence in sequences.items():
        for rule, problem in check_contract(partial(new_learner, sequence)).items():
            if problem:
                return f"with --domain-labels {form}, and a class that a domain lacks, it breaks '{rule}':\n{problem}"
    return None
