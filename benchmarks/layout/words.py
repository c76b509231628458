"""What the name of a folder, a list or a split says about its images."""

import re
from functools import cache

_SPLIT = r"(?P<train>train(?:ing|[_-]?val)?)|(?P<test>test(?:ing)?)|(?P<val>val|valid|validation|eval|evaluation)"
_SPLIT_WORD = re.compile(rf"(?<![a-z])(?:{_SPLIT})(?:set|list)?(?![a-z])")
_FILLER = re.compile(r"(image|img|set|data|dataset|split|list|file|folder|label|annotation)s?|unknown|unlabell?ed")


def _plain(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower()


@cache
def role_of(name: str) -> str:
    """train, test, val, or nothing."""
    roles = {str(match.lastgroup) for match in _SPLIT_WORD.finditer(_plain(name))}
    return roles.pop() if len(roles) == 1 else ""


def subject_of(name: str) -> tuple[str, ...]:
    """What `train2017` shares with `val2017`, and `train_station` does not share with `test_tube`."""
    words = re.findall(r"[^\W\d_]+|\d+", _SPLIT_WORD.sub(" ", _plain(name)))
    return tuple(word for word in words if not _FILLER.fullmatch(word))


def split_named(word: str) -> str:
    """The role of a name that says nothing else."""
    return "" if subject_of(word) else role_of(word)


def folder_role(image: str) -> str:
    """That of the outermost folder that has one."""
    return next(filter(None, map(role_of, image.split("/")[:-1])), "")
