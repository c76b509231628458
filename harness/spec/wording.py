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
from harness.spec.name_files import WORDNET_ID, names_by_class, read_names, read_templates
from harness.spec.plan import Plan
from harness.spec.resources import Weights
from harness.terminal import first_few

_ADVICE = (
    "Give --names FILE, or `names:` in a benchmark file, with a line for each class such as `{}, golden retriever`"
)
_wordnet = cache(ImageNetInfo)


def wording_of(plan: Plan, weights: Weights, classes: Sequence[str], earlier: Wording | None = None) -> Wording | None:
    """Return what the method reads, or None if it reads no text. `earlier` is of a run that these classes extend."""
    method, options, spec = plan.entry.method, plan.options, plan.bench.spec
    if not method.reads_text:
        return None
    authors = method.published_templates if plan.bench.kind == "shipped" else ()
    given = earlier.templates if earlier else options.templates or authors or spec.templates or method.templates
    templates = templates_from(given)
    names = readable_names(classes, options.names or spec.names, earlier.names if earlier else {})
    return Wording(names, templates, weights.tokens_digest(names, templates))


def templates_from(given: str | Sequence[str]) -> list[str]:
    """Return the templates of one sentence, of a file, or of a list. Published lists write {c} for the name."""
    if isinstance(given, str):
        is_file = "{" not in given and (path := Path(given).expanduser()).is_file()
        given = read_templates(path) if is_file else [line.strip() for line in given.splitlines() if line.strip()]
    templates = [template.replace("{c}", "{}") for template in given]
    if faulty := [template for template in templates or [""] if "{}" not in template]:
        raise UsageError(
            f"{faulty[0]!r} is neither a file nor a template with {{}} for the name, like 'a photo of a {{}}.'"
        )
    return templates


def readable_names(
    classes: Sequence[str], given: str | Mapping[str, str] | Sequence[str] | None, earlier: Mapping[str, str] = {}
) -> dict[str, str]:
    """Return the words for each class. `earlier` has the classes of a run that these extend."""
    if given is None:
        texts = _from_the_data(classes, earlier)
    elif isinstance(given, str):
        texts = read_names(Path(given).expanduser(), classes)
    else:
        texts = names_by_class(given, classes, "`names`")
    names = {name: " ".join(texts.get(name, "").replace("_", " ").split()) for name in classes}
    # Names that the user gave stand as they are.
    if nameless := [name for name, text in names.items() if not (_is_words(text) if given is None else text)]:
        raise _refusal(nameless, "have no name in words")
    names = {**earlier, **names}
    if given is None and (repeated := repeated_names(names)):
        raise _refusal([name for name, text in names.items() if text.lower() in repeated], "would have the same name")
    return dict(sorted(names.items()))


def repeated_names(names: Mapping[str, str]) -> list[str]:
    return [text for text, count in Counter(text.lower() for text in names.values()).items() if count > 1]


def _refusal(classes: list[str], fault: str) -> UsageError:
    return UsageError(f"this method reads class names, and {first_few(classes)} {fault}. {_ADVICE.format(classes[0])}")


def _from_the_data(classes: Sequence[str], earlier: Mapping[str, str]) -> dict[str, str]:
    short = {name: _spelt_out(name, detailed=False) for name in classes}
    times = Counter([*short.values(), *earlier.values()])
    return {name: _spelt_out(name, detailed=True) if times[text] > 1 else text for name, text in short.items()}


def _is_words(text: str) -> bool:
    return bool(re.search(r"[^\W\d]", text)) and not re.fullmatch(WORDNET_ID, text)


def _spelt_out(name: str, detailed: bool) -> str:
    """A WordNet id becomes its first lemma, or its definition. Before words, it is dropped, as CUB's number is."""
    with suppress(KeyError):
        description = _wordnet().label_name_to_description(name, detailed)
        return description if detailed else description.partition(",")[0]
    return re.sub(r"^(\d{3}\.(?=\D)|n\d{8}[-_ ])", "", name)
