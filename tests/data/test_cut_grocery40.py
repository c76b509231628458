import runpy
from pathlib import Path

from support import ROOT, picture

from benchmarks.dataset import read_dataset


def test_the_first_forty_classes_by_name_are_cut_from_the_official_lists():
    dataset = Path("checkout/dataset")
    for number, (split, size) in enumerate({"train": (348, 348), "test": (464, 348), "val": (9, 9)}.items()):
        paths = [f"{split}/{'Fruit/Apple' if n > 20 else 'Packages'}/Kind-{n:02}/1.jpg" for n in range(41, -1, -1)]
        for label, path in enumerate(paths):
            (dataset / path).parent.mkdir(parents=True)
            picture(label, number).resize(size).save(dataset / path)
        (dataset / f"{split}.txt").write_text("".join(f"{path}, {label}, 0\n" for label, path in enumerate(paths)))
    Path("checkout/LICENSE").write_text("MIT")
    cut = runpy.run_path(str(ROOT / "results/scripts/cut_grocery40.py"))["cut"]
    assert cut(Path("checkout"), Path("a.zip")) == {"train": 40, "test": 40}
    result = read_dataset("a.zip", Path("cache"))
    assert result.class_names == [f"Kind-{n:02}" for n in range(40)]
    assert {(sample.width, sample.height) for sample in result.train + result.test} == {(128, 128), (171, 128)}
