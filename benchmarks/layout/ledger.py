"""Accounts for every image that a table does not use. An image that has no reason to be left out stops the run."""

import posixpath
from collections import defaultdict

from benchmarks.errors import DataError, quoted
from benchmarks.layout.contents import Contents
from benchmarks.layout.images import is_unread_picture
from benchmarks.layout.list_rows import UNLABELLED, VALIDATION
from benchmarks.layout.paths import folder_of
from benchmarks.layout.presets import split_folders
from benchmarks.layout.table import LeftOut, Table

NOT_NAMED = "the benchmark file does not name them"
UNLISTED = "no list names them"
_LOOSE = "they lie beside the data's folders and in none of them"
_UNREAD_FORMAT = "their format is not read"


def unused_images(table: Table, contents: Contents) -> list[str]:
    accounted = {row.image for row in table.rows} | table.set_aside
    return [image for image in contents.images.names if image not in accounted]


def stated_reasons(table: Table, contents: Contents) -> dict[str, str]:
    """Return the manual's reason for leaving out each image that a preset does not use, or refuse the preset."""
    unused = unused_images(table, contents)
    if not unused:
        return {}
    by_folder = _FolderReasons(table, contents)
    folder_reasons = {folder: by_folder.reason(folder) for folder in set(map(folder_of, unused))}
    list_reasons = _list_reasons(table, contents)
    reasons = {image: list_reasons.get(image) or folder_reasons[folder_of(image)] for image in unused}
    if unexplained := sorted(image for image, reason in reasons.items() if not reason):
        raise DataError(f"it leaves out {len(unexplained):,} of the images for no reason: {quoted(unexplained, 3)}")
    return reasons


def _list_reasons(table: Table, contents: Contents) -> dict[str, str]:
    """Return the reasons that lists such as val.txt give. Whether a test list has labels is checked with the lists."""
    reasons: dict[str, str] = {}
    for item in contents.side_files.lists:
        if item.split == "val" and table.has_split and not table.is_scored_on_validation:
            reasons |= dict.fromkeys(item.named_images, VALIDATION)
        elif item.split == "test" and item.name not in table.lists:
            reasons |= dict.fromkeys(item.named_images, UNLABELLED)
    return reasons


class _FolderReasons:
    def __init__(self, table: Table, contents: Contents) -> None:
        self._tree = tree = contents.tree
        self._has_test = table.has_split and not table.is_scored_on_validation
        # Lists that give the split also choose the images, unless train/<class>/ folders have chosen them.
        self._lists_choose = bool(table.lists) and table.has_split and not split_folders(tree)
        self._used = {folder_of(row.image) for row in table.rows}
        self._above_used = set()
        for folder in self._used:
            while folder:
                folder = folder_of(folder)
                self._above_used.add(folder)

    def reason(self, folder: str) -> str:
        """Return why the unused images in this folder are left out, or "" if there is no reason."""
        if folder in self._used:
            return UNLISTED if self._lists_choose else ""
        if folder not in self._tree.images_in:
            return ""  # the images are packed into a table
        if folder in self._above_used:
            return _LOOSE
        split = self._tree.split_of(folder)
        if split == "val" and self._has_test:
            return VALIDATION
        if split == "test" and not self._has_test and self._has_no_classes(folder):
            return UNLABELLED
        return ""

    def _has_no_classes(self, folder: str) -> bool:
        while self._tree.split_of(folder_of(folder)):
            folder = folder_of(folder)
        return not self._tree.has_classes(folder)


def close_ledger(table: Table, contents: Contents, reasons: dict[str, str]) -> None:
    """Enter the images in the table's ledger. `reasons` says why each unused image is left out."""
    ledger = table.ledger
    ledger.images = len(contents.images.names)
    ledger.images_used = len({row.image for row in table.rows})
    by_reason = defaultdict(list)
    for image, reason in reasons.items():
        by_reason[reason].append(image)
    for name in filter(is_unread_picture, contents.other_files):
        if posixpath.splitext(posixpath.basename(name))[0].lower() not in contents.images.stems:
            by_reason[_UNREAD_FORMAT].append(name)
    for reason, images in by_reason.items():
        ledger.left_out.append(LeftOut(len(images), "images", reason, min(images)))
