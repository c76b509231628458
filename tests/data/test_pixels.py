"""Decoding and the views."""

import io
import struct
import zlib
from dataclasses import replace
from pathlib import Path
from random import Random

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps
from scipy.stats import ks_2samp
from support import picture, write_images
from torchvision import transforms
from torchvision.transforms import functional

import harness
from benchmarks.batched_view import pack, resize_windows, window_of
from benchmarks.dataset import read_dataset
from benchmarks.decode import Decoding, decode
from benchmarks.errors import DataError
from benchmarks.spec import Counts, Spec
from benchmarks.store import PixelStore
from benchmarks.strong_view import strong_view
from benchmarks.views import draw_crop, evaluation_view, train_view

SIZES = [(32, 32), (375, 500), (1201, 803), (90, 400)]


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def photograph(height, width):
    coarse = Image.fromarray(np.random.default_rng(0).integers(0, 256, (height // 6, width // 6, 3), np.uint8))
    return coarse.resize((width, height), Image.Resampling.BICUBIC)


@pytest.mark.parametrize(
    ("mode", "kind"), [("L", "PNG"), ("P", "GIF"), ("RGBA", "PNG"), ("LA", "PNG"), ("CMYK", "JPEG")]
)
def test_colour_modes(mode, kind):
    pixels = decode(encoded(Image.new("RGB", (9, 7), (102, 102, 102)).convert(mode), kind), Decoding())
    assert pixels.shape == (7, 9, 3)
    assert abs(pixels.astype(int) - 102).max() <= 1


def test_sixteen_bits_are_scaled_and_not_clipped():
    image = Image.fromarray(np.array([[0, 128 * 257, 65535]], np.uint16))
    assert decode(encoded(image), Decoding())[0, :, 0].tolist() == [0, 128, 255]


def orientation(number):
    exif = Image.Exif()
    exif[0x0112] = number
    return exif


def drawing(*inks, under=(0, 0, 0)):
    """A stroke in each ink, on a transparent ground."""
    image = Image.new("RGBA", (30, 20), (*under, 0))
    for number, ink in enumerate(inks):
        image.paste((*ink, 255), (3 + 8 * number, 4, 6 + 8 * number, 16))
    return image


def read_with(image, name="extra.png", spec=None, **options):
    """A small data set that holds this image, and the image's pixels."""
    if not Path("d").exists():
        write_images(Path("d"), 2, 2, 1)
    image.save(f"d/train/class0/{name}", **options)
    dataset = read_dataset("d", Path("cache"), spec)
    (sample,) = (sample for sample in dataset.train if name in sample.name)
    return dataset, PixelStore(dataset, Path("cache")).read(sample)


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "tif"])
@pytest.mark.parametrize("number", range(1, 9))
def test_exif_rotation_is_applied(suffix, number):
    _, pixels = read_with(picture(0, 9), f"extra.{suffix}", exif=orientation(number))
    with Path(f"d/train/class0/extra.{suffix}").open("rb") as file:
        assert np.array_equal(pixels, ImageOps.exif_transpose(Image.open(file)))
    assert pixels.shape == ((44, 36, 3) if number > 4 else (36, 44, 3))


def test_a_dark_sixteen_bit_image_is_turned_too():
    values = np.arange(81, dtype=np.uint16).reshape(9, 9)
    assert np.array_equal(read_with(Image.fromarray(values), exif=orientation(3))[1][:, :, 0], values[::-1, ::-1])


def test_damaged_exif_leaves_the_image_as_stored():
    assert np.array_equal(read_with(picture(0, 9), exif=b"Exif\0\0rubbish!")[1], picture(0, 9))


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
@pytest.mark.parametrize(("inks", "ground"), [([0], 255), ([128], 255), ([255], 0), ([240], 0), ([0, 255], 128)])
def test_ink_of_any_colour_shows_on_its_ground(mode, inks, ground):
    image = drawing(*((ink,) * 3 for ink in inks), under=(inks[0],) * 3).convert(mode)
    pixels = decode(encoded(image), Decoding())
    assert pixels[0, 0].tolist() == [ground] * 3
    assert [pixels[10, 4 + 8 * number, 0] for number in range(len(inks))] == inks


def test_white_inside_a_dark_outline_keeps_the_white_ground_and_half_transparency_blends():
    image = Image.new("RGBA", (20, 20), (0, 0, 0, 0))
    image.paste((0, 0, 0, 255), (2, 2, 18, 18))
    image.paste((255, 255, 255, 255), (4, 4, 16, 16))
    image.putpixel((1, 10), (0, 0, 0, 128))
    assert decode(encoded(image), Decoding())[10, :5, 0].tolist() == [255, 127, 0, 0, 255]


@pytest.mark.parametrize("alpha", [0, 255])
def test_an_unused_alpha_channel_changes_no_pixel_and_no_name(alpha):
    image = picture(0, 9).convert("RGBA")
    image.putalpha(alpha)
    dataset, pixels = read_with(image)
    assert np.array_equal(pixels, picture(0, 9))
    assert dataset.digest == replace(dataset, redrawn=frozenset()).digest


def test_only_a_published_split_keeps_the_authors_decoding_and_the_cache_follows():
    published, ink = Spec("shipped", counts=Counts(2, 5, 2)), drawing((0, 0, 0))
    theirs, black = read_with(ink, spec=published)
    ours, shown = read_with(ink, spec=Spec("shipped", counts=Counts(2, 500, 200)))
    assert (black.max(), shown.max(), read_with(ink, spec=published)[1].max()) == (0, 255, 0)
    assert theirs.digest == replace(ours, redrawn=frozenset()).digest != ours.digest


def test_a_finished_run_sees_images_as_they_are_shown(small):
    run, upright = harness.run("simplecil", **small)["run"], drawing((0, 0, 0), (200, 0, 0))
    Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB").save("plain.png")
    upright.transpose(Image.Transpose.ROTATE_90).save("turned.png", exif=orientation(6))
    plain, turned = harness.load(run).pixels([Image.open("plain.png"), Image.open("turned.png")])
    assert torch.equal(plain, turned)
    plain, turned = harness.predict(run, ["plain.png", "turned.png"])
    assert plain["scores"] == pytest.approx(turned["scores"])


def test_a_large_colour_profile_is_read():
    assert np.array_equal(read_with(picture(0, 9), icc_profile=bytes(3_000_000))[1], picture(0, 9))


@pytest.mark.parametrize(("hot", "images"), [(np.s_[3, 3], 12), (np.s_[:, 5], 12), (np.s_[:, :], 1)])
def test_hot_pixels_columns_and_one_white_frame_darken_nothing(hot, images):
    for number in range(12):
        values = np.full((9, 9), 1000 + number, np.uint16)
        values[hot] = 65535 if number < images else values[hot]
        Path(f"d/{number % 2}").mkdir(parents=True, exist_ok=True)
        Image.fromarray(values).save(f"d/{number % 2}/{number}.png")
    dataset = read_dataset("d", Path("cache"))
    (last,) = (sample for sample in dataset.train + dataset.test if sample.name.endswith("/11.png"))
    assert (dataset.pixel_bits, PixelStore(dataset, Path("cache")).read(last)[0, 0, 0]) == (10, 1011 // 4)


def test_a_huge_image_is_refused_from_its_header():
    with pytest.raises(ValueError, match="80 million"):
        decode(b"P5 9000 9000 255\n", Decoding())


def write_deep(root, kind, widen):
    for path in list(write_images(root, 2, 2, 1).rglob("*.png")):
        Image.fromarray(widen(np.array(Image.open(path).convert("L")).astype(kind))).save(path.with_suffix(".tif"))
        path.unlink()
    dataset = read_dataset(str(root), Path("cache"))
    store = PixelStore(dataset, Path("cache"))
    return dataset, {sample.name: store.read(sample).tolist() for sample in dataset.train + dataset.test}


@pytest.mark.parametrize(
    ("kind", "bits"), [(np.uint16, 8), (np.int32, 8), (np.uint16, 12), (np.uint16, 16), (np.int32, 24)]
)
def test_deep_images_are_scaled_by_the_range_that_the_data_uses(kind, bits):
    dataset, pixels = write_deep(Path("deep"), kind, lambda grey: grey << (bits - 8))
    assert pixels == write_deep(Path("plain"), np.uint8, lambda grey: grey)[1]
    assert (dataset.pixel_bits, f"{2**bits - 1:,} as white" in dataset.notes[0]) == (bits, True)
    assert (dataset.digest == replace(dataset, pixel_bits=16).digest) == (bits == 16)


def test_one_dark_image_among_deep_ones_stays_dark():
    write_deep(Path("deep"), np.uint16, lambda grey: grey << 8)
    Image.fromarray(np.full((9, 9), 229, np.uint16)).save("deep/train/class0/dark.png")
    dataset = read_dataset("deep", Path("cache"))
    (dark,) = (sample for sample in dataset.train if "dark" in sample.name)
    assert PixelStore(dataset, Path("cache")).read(dark).max() == 0


def test_deep_colour_that_would_be_black_is_refused():
    def chunk(body):
        return (len(body) - 4).to_bytes(4) + body + zlib.crc32(body).to_bytes(4)

    parts = (
        b"IHDR" + struct.pack(">2I5B", 1, 1, 16, 2, 0, 0, 0),
        b"IDAT" + zlib.compress(b"\0" + b"\0\xe5" * 3),
        b"IEND",
    )
    (write_images(Path("a"), 2) / "train/class0/deep.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, parts))
    )
    with pytest.raises(DataError, match=r"deep.png.*would be black"):
        PixelStore(read_dataset("a", Path("cache")), Path("cache"))


def assert_within_rounding(ours, image):
    """An exact half may be rounded the other way on each of the two axes, but neither way more often."""
    difference = ours.float() - functional.pil_to_tensor(image).float()
    assert difference.abs().max() <= 2
    assert difference.mean().abs() < 0.05


@pytest.mark.parametrize("shape", SIZES)
@pytest.mark.parametrize(("size", "short"), [(224, 256), (84, 96)])
def test_the_test_view_matches_pil(shape, size, short):
    image = photograph(*shape)
    resized = transforms.Resize(short, transforms.InterpolationMode.BICUBIC)(image)
    assert_within_rounding(evaluation_view(np.array(image), size), transforms.CenterCrop(size)(resized))


@pytest.mark.parametrize("shape", SIZES)
def test_both_train_views_match_pil(shape):
    image, random = photograph(*shape), Random(0)
    pixels, crops = np.array(image), [draw_crop(*shape, random) for _ in range(6)]
    batched = resize_windows(pack([window_of(pixels, crop, 224) for crop in crops], crops, pinned=False), 224)
    for crop, on_device in zip(crops, batched, strict=True):
        expected = functional.resized_crop(image, *crop[:4], [224, 224])
        expected = functional.hflip(expected) if crop.flip else expected
        assert_within_rounding(train_view(pixels, crop, 224), expected)
        assert_within_rounding(on_device, expected)


@pytest.mark.parametrize("shape", [*SIZES, (20, 1000)])
def test_crops_have_torchvisions_distribution(shape):
    torch.manual_seed(0)
    random, image = Random(0), torch.empty(1, *shape)
    ours = np.array([draw_crop(*shape, random) for _ in range(1500)])
    theirs = np.array([transforms.RandomResizedCrop.get_params(image, (0.05, 1), (3 / 4, 4 / 3)) for _ in range(1500)])
    assert min(ks_2samp(ours[:, axis], theirs[:, axis], method="asymp").pvalue for axis in range(4)) > 0.001
    assert 0.45 < ours[:, 4].mean() < 0.55


def test_the_strong_view_depends_on_its_seed_alone():
    view, state = evaluation_view(np.array(photograph(64, 64)), 32), torch.get_rng_state()
    assert torch.equal(strong_view(view, 1), strong_view(view, 1))
    assert not torch.equal(strong_view(view, 1), strong_view(view, 2))
    assert torch.equal(torch.get_rng_state(), state)
