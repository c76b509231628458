"""The words that a text tower reads: a readable name for each class, and the sentences that it is put into."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from timm.data import ImageNetInfo

from harness.errors import UsageError
from harness.spec.identity import Wording
from harness.spec.plan import Plan
from harness.spec.resources import Weights
from harness.spec.text import read_text
from harness.spec.yamlfile import SUFFIXES, read_yaml
from harness.terminal import first_few

_ADVICE = (
    "Give --names FILE, or `names:` in a benchmark file, with a line for each class such as `{}, golden retriever`"
)
_wordnet = cache(ImageNetInfo)


def wording_of(plan: Plan, weights: Weights, classes: Sequence[str], earlier: Wording | None = None) -> Wording | None:
    """None unless the method reads text. `earlier` is of a run that these classes extend."""
    method, options, spec = plan.entry.method, plan.options, plan.bench.spec
    if not method.reads_text:
        return None
    authors = method.published_templates if plan.bench.kind == "shipped" else ()
    given = earlier.templates if earlier else options.templates or authors or spec.templates or method.templates
    templates = templates_from(given)
    names = readable_names(classes, options.names or spec.names, earlier.names if earlier else {})
    return Wording(names, templates, weights.tokens_digest(names, templates))


def templates_from(given: str | Sequence[str]) -> list[str]:
    """`given` is one template, a file with one a line, or several."""
    if isinstance(given, str):
        is_file = "{" not in given and (path := Path(given).expanduser()).is_file()
        text = read_text(path) if is_file else given
        given = [line.strip() for line in text.splitlines() if line.strip()]
    if faulty := [template for template in given or [""] if "{}" not in template]:
        raise UsageError(
            f"{faulty[0]!r} is neither a file nor a template with {{}} for the name, like 'a photo of a {{}}.'"
        )
    return list(given)


def readable_names(
    classes: Sequence[str], given: str | Mapping[str, str] | None, earlier: Mapping[str, str] = {}
) -> dict[str, str]:
    """By each class's name in the data. `earlier` has the classes of a run that these extend."""
    if given is None:
        short = {name: _spelt_out(name, detailed=False) for name in classes}
        times = Counter([*short.values(), *earlier.values()])
        given = {name: _spelt_out(name, detailed=True) if times[text] > 1 else text for name, text in short.items()}
    elif isinstance(given, str):
        given = _read_names(Path(given).expanduser(), classes)
    names = {**earlier, **{name: " ".join(given.get(name, "").replace("_", " ").split()) for name in classes}}
    times = Counter(text.lower() for text in names.values())
    faults = {
        "have no name in words": [name for name, text in names.items() if not _is_words(text)],
        "would have the same name": [name for name, text in names.items() if times[text.lower()] > 1],
    }
    for fault, found in faults.items():
        if found:
            raise UsageError(
                f"this method reads class names, and {first_few(found)} {fault}. {_ADVICE.format(found[0])}"
            )
    return dict(sorted(names.items()))


def _is_words(text: str) -> bool:
    return bool(re.search(r"[^\W\d]", text)) and not re.fullmatch(r"n\d{8}", text)


def _spelt_out(name: str, detailed: bool) -> str:
    """A WordNet id becomes its first lemma, or its definition. Before words, it is dropped, as CUB's number is."""
    with suppress(KeyError):
        description = _wordnet().label_name_to_description(name, detailed)
        return description if detailed else description.partition(",")[0]
    return re.sub(r"^(\d{3}\.(?=\D)|n\d{8}[-_ ])", "", name)


def _read_names(path: Path, classes: Sequence[str]) -> dict[str, str]:
    """A mapping, or lines that start with a class. Other lines, such as a header, are passed over."""
    if path.suffix.lower() in (*SUFFIXES, ".json"):
        return read_yaml(path, dict[str, str])
    longest_first = "|".join(map(re.escape, sorted(classes, key=len, reverse=True)))
    line = rf'(?m)^[ "]*({longest_first})"?[ ,;:=\t]+"?(.*?)[ ",;\t\r]*$'
    pairs = re.findall(line, read_text(path))
    if repeated := [name for name, count in Counter(name for name, _ in set(pairs)).items() if count > 1]:
        raise UsageError(f"{path} gives more than one name to {first_few(repeated)}")
    return dict(pairs)
