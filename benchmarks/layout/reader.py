"""The one reader of data. It reads the folders, patterns and lists that a benchmark file or a preset names."""

import posixpath

from benchmarks.errors import DataError, quoted
from benchmarks.layout.columns import ask_about_flags, choose_columns
from benchmarks.layout.contents import Contents
from benchmarks.layout.folders import as_classes, from_common_folder
from benchmarks.layout.images import is_unread_picture
from benchmarks.layout.labels import check_labels, own_folders, padded_numbers
from benchmarks.layout.list_rows import ListReader
from benchmarks.layout.lists import Column, ImageList
from benchmarks.layout.paths import folder_of
from benchmarks.layout.places import Place, image_pattern, places_of
from benchmarks.layout.table import LeftOut, Question, Row, Table, relabelled
from benchmarks.spec import NO_COLUMN, Spec
from benchmarks.split_names import split_in


class Reader:
    """Reads one benchmark file. With `untrained_ok` a class may have only test images, as when a run is extended."""

    def __init__(self, contents: Contents, spec: Spec, untrained_ok: bool) -> None:
        self.contents = contents
        self.spec = spec
        self.untrained_ok = untrained_ok
        self.table = Table()
        self.list_readers: list[ListReader] = []
        self._label_places: dict[str, str] = {}
        """Where each label of a list occurs first."""
        self._empty_folders: list[str] = []

    def read(self) -> Table:
        places = places_of(self.spec, self.contents)
        in_folders: list[Row] = []
        for place in places:
            if "{class" in place.name:
                in_folders += self._read_pattern(place)
            elif not self._is_list(place):
                in_folders += self._read_folder(place)
        listed = self._read_lists([place for place in places if self._is_list(place)], in_folders)
        if listed and not self.list_readers[0].choice.label:
            in_folders += self._labelled_by_folders(listed)
            listed = []
        rows = listed + self._as_classes(in_folders)
        self._check_labels(rows)
        self.table.rows = self._without_repeats(self._with_class_names(rows) if listed else rows)
        if not self.untrained_ok:
            self._check_classes()
        self._describe_lists()
        self._describe_test_images(places)
        return self.table

    def _is_list(self, place: Place) -> bool:
        source = self.contents.source
        return place.name in source.files or place.name in source.sheets or place.name.startswith("/")

    def _read_pattern(self, place: Place) -> list[Row]:
        images = self.contents.images.names
        matches = filter(None, map(image_pattern(place.name).fullmatch, images))
        rows = [Row(match[0], match["class"], place.split, match.groupdict().get("domain", "")) for match in matches]
        if not rows:
            raise DataError(f"{place.name!r} fits no image in {self.contents.source.location}, such as {images[0]}")
        return rows

    def _read_folder(self, place: Place) -> list[Row]:
        """Read a folder of classes. Each image is labelled with the path of its own folder from there."""
        tree = self.contents.tree
        is_one_of_several = self.spec.test or place.domain
        root = tree.past_wrappers(place.name) if is_one_of_several else tree.past_lone_folders(place.name)
        if not tree.children(root):
            raise DataError(f"{self.contents.source.describe(root)} has no class folders with images")
        self._empty_folders += self._empty_classes(root)
        if self.spec.test and (packed := self.contents.archives_in(root)):
            raise DataError(f"{packed[0]} lies among the class folders, and is not unpacked; unpack or remove it")
        rows = []
        for folder in tree.below(root):
            label = folder.removeprefix(root).lstrip("/")
            rows += [Row(image, label, place.split, place.domain) for image in tree.images_in[folder]]
        return rows

    def _empty_classes(self, root: str) -> list[str]:
        """Return the folders in `root` that have no image, apart from those that hold only stray files."""
        source = self.contents.source
        empty = [name for name in source.folders if folder_of(name) == root and name not in self.contents.tree.totals]
        found = []
        for folder in empty:
            files = [name for name in self.contents.other_files if name.startswith(f"{folder}/")]
            if not files or any(map(is_unread_picture, files)):
                found.append(posixpath.basename(folder))
        return found

    def _read_lists(self, places: list[Place], in_folders: list[Row]) -> list[Row]:
        if not places:
            return []
        lists = [self._open(place.name) for place in places]
        choices = choose_columns(lists, self.spec, {row.label.partition("/")[0] for row in in_folders})
        rows: list[Row] = []
        for item, choice, place in zip(lists, choices, places, strict=True):
            self.list_readers.append(reader := ListReader(item, choice, place, self.spec))
            self.table.ledger.rows += len(item)
            for index, row in reader.rows(self._splits(reader), self.table).items():
                if choice.label and row.label not in self._label_places:
                    self._label_places[row.label] = f"{item.place(index)}: {choice.path.cells[index]}"
                rows.append(row)
        self.table.ledger.rows_used = len(rows)
        if not self.spec.split_column and not any(row.split == "test" for row in rows + in_folders):
            ask_about_flags(lists[0], choices[0])
        if self.spec.domains and not (places[0].domain or choices[0].domain):
            # The images lie in <domain>/<class>/.
            rows = [row._replace(domain="".join(row.image.split("/")[-3:-2])) for row in rows]
        return rows

    def _open(self, name: str) -> ImageList:
        if found := self.contents.open_list(name):
            return found
        example = self.contents.images.names[0]
        raise DataError(f"{name} lists no images of the data, such as {example}; expected lines of a path and a label")

    def _splits(self, reader: ListReader) -> list[str]:
        """Return each row's split, which a column gives, or else its image's folder, or else the list's place."""
        if reader.choice.split:
            return reader.splits_by_column(reader.choice.split)
        by_place = [reader.place.split] * len(reader.item)
        if self.spec.test or reader.item.sheet.image_columns:
            return by_place
        # A row whose image is absent is refused later.
        by_folder = [self.contents.tree.split_of(folder_of(found[0])) if found else "train" for found in reader.matches]
        if not {"train"} < set(by_folder):
            return by_place
        if "" not in by_folder:
            return by_folder
        trained = {label for label, split in zip(reader.labels, by_folder, strict=True) if split == "train"}
        if len(trained) > 1 and all(reader.matches) and not self.spec.split_column:
            image = reader.matches[by_folder.index("")][0]
            problem = f"some images of {reader.item.shown} lie in a training folder, but {image} lies in no split's"
            raise Question(f"{problem}; add a column of splits", [{"split_column": NO_COLUMN}])
        return by_place

    def _labelled_by_folders(self, rows: list[Row]) -> list[Row]:
        first = self.list_readers[0].item
        if first.sheet.image_columns:
            raise DataError(f"{first.shown} has no column of labels")
        if loose := next((row.image for row in rows if "/" not in row.image), None):
            raise DataError(f"{loose} has no label in {first.shown} and no class folder; set `label_column`")
        return from_common_folder(rows)

    def _as_classes(self, rows: list[Row]) -> list[Row]:
        classes = as_classes(rows, self.spec.class_depth)
        inner = [before for before, after in zip(rows, classes, strict=True) if before.label != after.label]
        if inner and not self.spec.class_depth:
            self.table.notes.append(f"folders inside a class's folder count as that class, such as {inner[0].label}/")
        return classes

    def _check_labels(self, rows: list[Row]) -> None:
        labels = dict(self._label_places)
        domains: dict[str, str] = {}
        for row in rows:
            labels.setdefault(row.label, row.image)
            domains.setdefault(row.domain, row.image)
        check_labels(labels, "label", self.spec.exact_labels)
        if self.spec.domains and any(domains):
            check_labels(domains, "domain", self.spec.exact_labels)

    def _with_class_names(self, rows: list[Row]) -> list[Row]:
        """Name the classes that lists give as numbers: by their own folders, or else by their padded numbers."""
        sheet = self.list_readers[0].item.sheet
        padded = padded_numbers(rows) if sheet.pads_numbers else {}
        if not padded:
            return rows
        if any(label != name for label, name in padded.items()):
            rows = relabelled(rows, padded)
        folders = {} if sheet.image_columns else own_folders(rows)
        if not folders:
            return rows
        check_labels({name: f"{name}/" for name in folders.values()}, "label", self.spec.exact_labels)
        if sorted(folders.values()) != [folders[number] for number in sorted(folders)]:
            note = "classes are ranked by their folders' names, which is not the order of the lists' numbers"
            self.table.notes.append(note)
        return relabelled(rows, folders)

    def _without_repeats(self, rows: list[Row]) -> list[Row]:
        first: dict[tuple[str, str], Row] = {}
        repeats = []
        for row in rows:
            earlier = first.setdefault((row.image, row.split), row)
            if earlier is row:
                continue
            if earlier != row:
                raise DataError(f"the image {row.image} is listed as both {_class_of(earlier)} and {_class_of(row)}")
            repeats.append(row.image)
        if repeats and self.list_readers:
            self.table.ledger.rows_used -= len(repeats)
            self.table.ledger.left_out.append(LeftOut(len(repeats), "rows", "they repeat an image", repeats[0]))
        return list(first.values())

    def _check_classes(self) -> None:
        location = self.contents.source.location
        trained = {row.label for row in self.table.rows if row.split == "train"}
        tested = {row.label for row in self.table.rows if row.split == "test"}
        if not trained:
            raise DataError(f"{location} has no training images")
        if len(trained) < 2:
            raise DataError(f"{location} holds only the class {quoted(trained)}, so every score would be 100")
        if unknown := sorted(tested - trained):
            raise DataError(
                f"the class {quoted(unknown)} is among the test images of {location} but not among the training "
                "images; a class must have the same name in both"
            )
        if empty := sorted(set(self._empty_folders) - trained):
            raise DataError(f"the class {quoted(empty)} in {location} has no training image; fill or remove it")

    def _describe_lists(self) -> None:
        table = self.table
        for reader in self.list_readers:
            table.lists.append(reader.item.name)
            unused = [column.key for column in reader.item.others if column not in reader.choice and _is_told(column)]
            table.unused_columns += [key for key in unused if key not in table.unused_columns]
        if self.list_readers:
            names = [reader.item.shown for reader in self.list_readers]
            what = "split is that" if table.has_split else "labels are those"
            table.notes.insert(0, f"the {what} of {' and '.join(names) if len(names) < 3 else quoted(names, 2)}")

    def _describe_test_images(self, places: list[Place]) -> None:
        table = self.table
        if self.spec.test:
            tested = next(place.name for place in places if place.split == "test")
            names = tested.split("/")[-1:] if tested.startswith("/") else tested.split("/")
            table.is_scored_on_validation = [split for split in map(split_in, names) if split][-1:] == ["val"]
        if table.is_scored_on_validation:
            table.notes.append("the data's validation images are the test images")


def _is_told(column: Column) -> bool:
    """Return whether an unused column is worth a mention. A nameless index and a constant are not."""
    is_index = not column.title and len(column.values) == len(column.cells)
    return len(column.values) > 1 and not is_index


def _class_of(row: Row) -> str:
    return f"{row.label!r} in {row.domain!r}" if row.domain else repr(row.label)
