"""The usual names of splits, as they occur in the names of folders, lists and arrays."""

import re
from functools import cache

_SPLIT = r"(?P<train>train(?:ing|[_-]?val)?)|(?P<test>test(?:ing)?)|(?P<val>val|valid|validation|eval|evaluation)"
_SPLIT_WORD = re.compile(rf"(?<![a-z])[xy]?(?:{_SPLIT})(?:set|list|data|images|imgs)?(?![a-z])")
_FILLER = re.compile(r"(image|img|set|data|dataset|split|list|file|folder|label|annotation)s?|unknown|unlabell?ed")


def _lower_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()


@cache
def split_in(name: str) -> str:
    """Return "train", "test" or "val" if the name has the word of exactly one split, and otherwise ""."""
    splits = {str(match.lastgroup) for match in _SPLIT_WORD.finditer(_lower_case(name))}
    return splits.pop() if len(splits) == 1 else ""


def other_words(name: str) -> tuple[str, ...]:
    """Return what a name says besides its split. `train2017` and `val2017` both say "2017"."""
    words = re.findall(r"[^\W\d_]+|\d+", _SPLIT_WORD.sub(" ", _lower_case(name)))
    return tuple(word for word in words if not _FILLER.fullmatch(word))


def split_named(name: str) -> str:
    """Return the split of a name that says nothing else, such as `Test_images`. For `test_tube` it is ""."""
    return "" if other_words(name) else split_in(name)
