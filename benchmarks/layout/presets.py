"""The well-known layouts. Each gives the `train` and `test` of a benchmark file, and the ledger then judges it."""

import glob
import posixpath
import re
from collections import Counter
from collections.abc import Iterator

from benchmarks.layout.contents import Contents
from benchmarks.layout.folders import FolderTree
from benchmarks.layout.paths import folder_of
from benchmarks.layout.shards import shard_pattern
from benchmarks.layout.table import Keys
from benchmarks.spec import NO_COLUMN, Spec
from benchmarks.split_names import other_words, split_in, split_named

_DOMAIN = re.compile(r"[^/]+(?=[_/-](train|test|val)[a-z]*(-\*)?(\.\w+)?$)", re.IGNORECASE)
_MOST_TABLES = 4
Pair = tuple[str, str]


def presets(contents: Contents, spec: Spec) -> Iterator[Keys]:
    """Yield the layouts that the data could be in. Folders come first, so a list that repeats them is not needed."""
    tree = contents.tree
    needs_a_list = spec.label_column not in (None, NO_COLUMN) or spec.split_column not in (None, NO_COLUMN)
    if not needs_a_list:
        yield from _domain_folders(tree) if spec.domains else _class_folders(tree, spec)
    if spec.domains:
        yield from lists_by_domain(contents)
    yield from (_keys(*pair) for pair in _list_pairs(contents))
    yield from (_keys(name) for name in _tables(contents))


def _keys(train: str, test: str | None = None) -> Keys:
    return {"train": (train,), "test": () if test is None else (test,)}


def _split_of(folder: str) -> str:
    return split_in(posixpath.basename(folder))


def folder_pairs(tree: FolderTree) -> list[Pair]:
    """Return each training folder with the test folders beside it, and then with the validation folders."""
    pairs = []
    for train in sorted(folder for folder in tree.totals if _split_of(folder) == "train"):
        alike = ((), other_words(posixpath.basename(train)))
        beside = [name for name in tree.children(folder_of(train)) if other_words(posixpath.basename(name)) in alike]
        for split in ("test", "val"):
            pairs += [(train, folder) for folder in beside if _split_of(folder) == split]
    return pairs


def split_folders(tree: FolderTree) -> list[Keys]:
    """Return the layouts train/<class>/ beside test/<class>/."""
    return [_keys(*pair) for pair in folder_pairs(tree) if all(map(tree.has_classes, pair))]


def _class_folders(tree: FolderTree, spec: Spec) -> Iterator[Keys]:
    yield from split_folders(tree)
    pairs = folder_pairs(tree)
    # <class>/train/ beside <class>/test/
    inside_classes = [pair for pair in pairs if folder_of(pair[0]) != tree.top]
    if inside_classes and not any(tree.has_classes(train) for train, _ in inside_classes):
        yield from _in_each_folder(inside_classes, "{class}")
    # train/<class>/ beside test images that have no class folders
    for train in dict.fromkeys(train for train, test in pairs if not tree.has_classes(test)):
        if tree.has_classes(train):
            yield _keys(train)
    # With `class_depth`, the user says that folders such as train/ and test/, which hold only images, are classes.
    are_classes = spec.class_depth and not any(map(tree.has_classes, tree.children(tree.top)))
    if len(tree.children(tree.top)) > 1 and (are_classes or not pairs):
        yield _keys(tree.top)


def _in_each_folder(pairs: list[Pair], field: str) -> Iterator[Keys]:
    """Yield patterns such as {class}/train and {class}/test for split folders that lie in several folders."""
    patterns = []
    for train, test in pairs:
        above = glob.escape(folder_of(folder_of(train)))
        own = (glob.escape(posixpath.basename(folder)) for folder in (train, test))
        patterns.append(tuple(posixpath.join(above, field, name) for name in own))
    for train, test in sorted(set(patterns), key=lambda pair: (_split_of(pair[1]), pair)):
        yield _keys(train, test)


def _domains_in(folder: str) -> str:
    return posixpath.join(glob.escape(folder), "{domain}")


def _domain_folders(tree: FolderTree) -> Iterator[Keys]:
    pairs = [pair for pair in folder_pairs(tree) if all(map(tree.has_classes, pair))]
    for pair in pairs:
        if folder_of(pair[0]) == tree.top:
            yield _keys(*(_domains_in(tree.past_wrappers(folder)) for folder in pair))
    yield from _in_each_folder([pair for pair in pairs if folder_of(pair[0]) != tree.top], "{domain}")
    if not pairs and any(map(tree.children, tree.children(tree.top))):
        yield _keys(_domains_in(tree.top))


def _named_by_split(contents: Contents) -> dict[str, str]:
    """Return the split of each list and each folder of classes whose name gives one. Shards count as one list."""
    tree = contents.tree
    places = {shard_pattern(item.name): item.split for item in contents.side_files.lists if item.split}
    for folder in sorted(tree.totals):
        if split_named(posixpath.basename(folder)) and tree.has_classes(folder):
            places[folder] = _split_of(folder)
    return places


def _list_pairs(contents: Contents, any_name: bool = False) -> list[Pair]:
    """Return pairs such as train.txt and test.txt, in which one side may also be a folder of classes."""
    places = _named_by_split(contents)
    words = {name: other_words(posixpath.splitext(name)[0]) for name in places}
    pairs = []
    for split in ("test", "val"):
        for train in (name for name in places if places[name] == "train"):
            tests = [name for name in places if places[name] == split and (any_name or words[name] == words[train])]
            pairs += [(train, test) for test in tests]
    folders = contents.tree.totals
    pairs = [(train, test) for train, test in pairs if train not in folders or test not in folders]
    # Lists of one format belong together, as train.txt does with test.txt, and train.json with test.json.
    return sorted(pairs, key=lambda pair: len({posixpath.splitext(name)[1] for name in pair}))


def _by_domain(pairs: list[Pair]) -> list[Pair]:
    """Return patterns such as {domain}_train.txt and {domain}_test.txt that fit several pairs."""
    patterns = Counter((_DOMAIN.sub("{domain}", train), _DOMAIN.sub("{domain}", test)) for train, test in pairs)
    return [pair for pair, count in patterns.items() if count > 1]


def _tables(contents: Contents) -> list[str]:
    """Return the lists that could be the data's one table, with the longest first."""
    lists = contents.side_files.lists
    if any(item.split == "train" for item in lists):
        lists = [item for item in lists if item.split in ("", "train")]
    rows: Counter[str] = Counter()
    for item in lists:
        rows[shard_pattern(item.name)] += len(item)
    return [name for name, _ in rows.most_common(_MOST_TABLES)]


def lists_by_domain(contents: Contents) -> list[Keys]:
    """Return the layouts such as {domain}_train.txt beside {domain}_test.txt."""
    return [_keys(*pair) for pair in _by_domain(_list_pairs(contents))]


def suggestions(contents: Contents, spec: Spec) -> Iterator[Keys]:
    """Yield further ways to read the data, which a refusal may offer but which are never taken unasked."""
    tree = contents.tree
    for train in tree.children(tree.top):
        if _split_of(train) == "train" and tree.has_classes(train):
            yield from (_keys(train, other) for other in tree.children(tree.top) if other != train)
    if spec.domains:
        for keys in _domain_folders(tree):
            yield {key: tuple(f"{place}/**/{{class}}/*" for place in places) for key, places in keys.items()}
    else:
        yield from _domain_folders(tree)
    yield from (_keys(*pair) for pair in _list_pairs(contents, any_name=True))
    if all(f"{folder}/images" in tree.totals for folder in tree.children(tree.top)):  # masks may lie beside these
        yield _keys(posixpath.join(glob.escape(tree.top), "{class}/images"))
    for folder in tree.children(tree.top):
        if tree.has_classes(folder) and (_split_of(folder) == "train" or not folder_pairs(tree)):
            yield _keys(folder)
