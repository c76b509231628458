"""What the name of a folder, a list or a split says about its images."""

import re
from typing import Literal

Role = Literal["train", "test", "val"]

# Where two folders could serve, the one with the earlier word does.
_ROLES: dict[str, Role] = {
    **dict.fromkeys(("train", "training", "trainset", "trainval", "trainlist"), "train"),
    **dict.fromkeys(("test", "testing", "testset", "testlist"), "test"),
    **dict.fromkeys(("val", "valid", "validation", "valset", "vallist", "eval", "evaluation"), "val"),
}
_FILLERS = {"image", "images", "img", "imgs", "set", "data", "dataset", "split", "list", "files", "folder", "labels"}
_FILLERS |= {"unknown", "unlabeled", "unlabelled"}


def words_of(name: str) -> list[str]:
    """`TrainImages_2017` is train, images, 2017."""
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def role_of(name: str) -> Role | None:
    roles = {_ROLES[word] for word in words_of(name) if word in _ROLES}
    return roles.pop() if len(roles) == 1 else None


def subject_of(name: str) -> tuple[str, ...]:
    """What `train2017` shares with `val2017`, and `train_station` does not share with `test_tube`."""
    return tuple(word for word in words_of(name) if word not in _ROLES and word not in _FILLERS)


def preference(name: str) -> tuple[int, int]:
    """Lowest for the name that is most plainly the training or the test split."""
    words = words_of(name)
    return min(rank for rank, word in enumerate(_ROLES) if word in words), len(words)
