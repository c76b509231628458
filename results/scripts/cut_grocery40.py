"""Cuts grocery40 from the Grocery Store Dataset (Klasson, Zhang and Kjellström, WACV 2019; MIT licence).

git clone https://github.com/marcusklasson/GroceryStoreDataset
git -C GroceryStoreDataset checkout fc80ba9
python results/scripts/cut_grocery40.py GroceryStoreDataset grocery40.zip
"""

import argparse
import io
import sys
import zipfile
from pathlib import Path, PurePosixPath

from PIL import Image

CLASSES = 40
SHORT_SIDE = 128
JPEG_QUALITY = 88
EXPECTED_IMAGES = {"train": 1224, "test": 1114}


def listed_images(list_file: Path) -> list[PurePosixPath]:
    """Each line is `path, fine label, coarse label`. An image's folder has the name of its fine class."""
    lines = list_file.read_text(encoding="utf-8-sig").splitlines()
    return sorted(PurePosixPath(line.split(",")[0].strip()) for line in lines if line.strip())


def shrunk(path: Path) -> bytes:
    image, file = Image.open(path).convert("RGB"), io.BytesIO()
    scale = SHORT_SIDE / min(image.size)
    size = round(image.width * scale), round(image.height * scale)
    image.resize(size, Image.Resampling.LANCZOS).save(file, "JPEG", quality=JPEG_QUALITY)
    return file.getvalue()


def cut(checkout: Path, archive: Path) -> dict[str, int]:
    """Write the archive, and return the number of images in each split."""
    dataset = checkout / "dataset"
    listed = {split: listed_images(dataset / f"{split}.txt") for split in EXPECTED_IMAGES}
    classes = sorted({path.parent.name for path in listed["train"]})[:CLASSES]
    kept = {split: [path for path in paths if path.parent.name in classes] for split, paths in listed.items()}
    files = {"LICENSE": (checkout / "LICENSE").read_bytes()}
    for split, paths in kept.items():
        files |= {f"{split}/{path.parent.name}/{path.name}": shrunk(dataset / path) for path in paths}
    with zipfile.ZipFile(archive, "x") as zipped:
        for name, content in files.items():
            zipped.writestr(zipfile.ZipInfo(f"grocery40/{name}", (2020, 1, 1, 0, 0, 0)), content)
    return {split: len(paths) for split, paths in kept.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("checkout", type=Path, help="the folder that git clone made")
    parser.add_argument("archive", type=Path, nargs="?", default=Path("grocery40.zip"), help="default: grocery40.zip")
    arguments = parser.parse_args()
    if arguments.archive.exists():
        parser.error(f"{arguments.archive} exists; remove it, or give another name")
    if not (arguments.checkout / "dataset/train.txt").is_file():
        parser.error(f"{arguments.checkout} has no dataset/train.txt; give a checkout of GroceryStoreDataset")
    try:
        counts = cut(arguments.checkout, arguments.archive)
    except OSError as error:
        parser.error(str(error))
    print(f"Wrote {arguments.archive}, with {counts['train']:,} training and {counts['test']:,} test images.")
    if counts != EXPECTED_IMAGES:
        sys.exit(
            "That is not grocery40, which has {train:,} and {test:,}. Check out fc80ba9.".format(**EXPECTED_IMAGES)
        )


if __name__ == "__main__":
    main()
