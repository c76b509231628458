"""Names and templates, from a user's files to a method, and all that is done with such a run."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from support import ROOT, flags, write_images, write_method

import harness
from benchmarks.views import evaluation_view
from harness.engine.features import FeatureCache
from harness.errors import UsageError
from harness.spec.benches import shipped_specs
from harness.spec.wording import readable_names, templates_from
from methods import Backbone
from methods.weights import text_loading

pytestmark = pytest.mark.slow

FRUIT = ["apple", "maple_tree", "pear", "plum"]


@pytest.fixture
def named(clip):
    bench = write_images(Path("fruit"), FRUIT, train=4, test=2)
    return {"bench": bench, "backbone": clip, "image_size": 32, "precision": "fp32", "split": "B0I2"}


def test_names_are_made_readable():
    folders = ["001.Black_footed_Albatross", "n01443537", "n02085620-Chihuahua", "maple_tree", "747.400 jet", "狐"]
    expected = ["Black footed Albatross", "goldfish", "Chihuahua", "maple tree", "747.400 jet", "狐"]
    assert readable_names(folders, None) == dict(zip(folders, expected, strict=True))
    bird, machine = readable_names(["n02012849", "n03126707"], None).values()
    assert "wading bird" in bird and "lifts" in machine


@pytest.mark.parametrize(
    ("classes", "message"),
    [(["7", "cat"], "7 have no name"), (["n99999999"], "no name"), (["a_b", "A b"], "the same name")],
)
def test_what_is_no_name_is_refused(classes, message):
    with pytest.raises(UsageError, match=f"{message}.*--names"):
        readable_names(classes, None)


@pytest.mark.parametrize(
    ("file", "text", "encoding"),
    [
        ("n.txt", "1 tabby cat\n\n10 dog, large\n", "utf-8"),
        ("n.csv", 'My names\r\nfolder;name\r\n10;"dog, large";;\r\n"1";tabby_cat\r\n;\r\n', "utf-8-sig"),
        ("n.tsv", "1\ttabby cat\n10\tdog, large\n11\tunused\n", "utf-16"),
        ("n.json", '{"1": "tabby cat", "10": "dog, large"}', "utf-8"),
        ("n.YAML", "1: tabby cat\n10: dog, large\n", "utf-8"),
    ],
)
def test_a_file_of_names_as_people_save_it(file, text, encoding):
    Path(file).write_bytes(text.encode(encoding))
    assert readable_names(["1", "10"], file) == {"1": "tabby cat", "10": "dog, large"}
    with pytest.raises(UsageError, match="fox have no name"):
        readable_names(["1", "10", "fox"], file)


def test_templates():
    Path("t.txt").write_text("a {}.\n\n a drawing of a {} \n")
    assert templates_from("t.txt") == ["a {}.", "a drawing of a {}"]
    for faulty in ("a photo of a {name}", ("a {}", "a cat"), "a photo"):
        with pytest.raises(UsageError, match=r"\{\}"):
            templates_from(faulty)
    counts = {name: len(templates_from(spec.templates)) for name, spec in shipped_specs().items() if spec.templates}
    assert counts.items() >= {"cifar100": 18, "imagenet-r": 7, "imagenet-a": 7, "cub": 1}.items()


@pytest.mark.parametrize("view", ["centre", "squash"])
def test_the_views_are_pillows(view):
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (5, 8, 3), np.uint8)).resize((90, 60))
    expected = image.resize((48, 32), Image.BICUBIC).crop((8, 0, 40, 32))
    expected = expected if view == "centre" else image.resize((32, 32), Image.BICUBIC)
    ours = evaluation_view(np.array(image), 32, view).permute(1, 2, 0).int()
    assert (ours - torch.tensor(np.array(expected))).abs().max() <= 1


def test_words_name_a_run_only_if_its_method_reads_them(named):
    Path("n.txt").write_text("".join(f"{name}, ripe {name}\n" for name in FRUIT))
    given = [{}, {"names": "n.txt"}, {"templates": "a bad photo of a {}."}]
    plain, renamed, _ = records = [harness.run("zero-shot", **named, **more) for more in given]
    assert len({record["hash"] for record in records}) == 3
    assert len({harness.run("simplecil", **named, **more)["hash"] for more in given}) == 1
    assert (plain["wording"]["names"]["maple_tree"], plain["wording"]["templates"]) == (
        "maple tree",
        ["a photo of a {}."],
    )
    Path("sub").mkdir()
    Path("sub/b.yaml").write_text("name: fruit\npath: ../fruit\nnames: ../n.txt\ntemplates: ['a photo of a {}.']\n")
    assert harness.run("zero-shot", **named | {"bench": "sub/b.yaml"})["hash"] == renamed["hash"]


def test_another_tokenizer_makes_another_run(named):
    named["backbone"] = shutil.copytree(named["backbone"], Path("own-clip").resolve())
    first = harness.run("zero-shot", **named)
    vocabulary = json.loads((file := named["backbone"] / "vocab.json").read_text())
    file.write_text(json.dumps(vocabulary | {"a</w>": vocabulary["o</w>"], "o</w>": vocabulary["a</w>"]}))
    second = harness.run("zero-shot", **named)
    assert first["weights_digest"] == second["weights_digest"]
    assert first["hash"] != second["hash"]
    with pytest.raises(UsageError, match="another tokenizer"):
        harness.load(first["run"])


def test_shipped_benchmarks_have_names_and_the_authors_templates(named):
    options = named | {"bench": "digits", "max_per_class": 2, "first_tasks": 1}
    zero_shot, rapf = (harness.run(method, **options) for method in ("zero-shot", "rapf"))
    assert (zero_shot["wording"]["names"]["7"], zero_shot["wording"]["templates"]) == (
        "seven",
        list(shipped_specs()["digits"].templates),
    )
    assert rapf["wording"]["templates"] == ["a good photo of a {}."]


def test_a_method_cannot_reach_a_later_tasks_names(named):
    body = """
    def learn(self, task):
        super().learn(task)
        found, pending, seen = set(), [self, task], set()
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                found.add(item)
            elif id(item) not in seen and not isinstance(item, type | types.ModuleType | types.FunctionType):
                seen.add(id(item))
                public = [value for name, value in getattr(item, "__dict__", {}).items() if name[0] != "_"]
                pending += public if hasattr(item, "__dict__") else gc.get_referents(item)
        task.report("names", sum(any(name in text for text in found) for name in ("apple", "maple", "pear", "plum")))
    """
    spy = write_method("spy.py", body, "methods.zero_shot.ZeroShot", "import gc, types")
    assert harness.run(spy, **named | {"split": "B0I1"})["reported"]["names"] == [1, 2, 3, 4]


def test_rapf_sends_each_image_through_the_tower_once(named, monkeypatch):
    counted, call = [], Backbone.__call__
    monkeypatch.setattr(FeatureCache, "_padded", lambda cache, batch: batch)
    monkeypatch.setattr(Backbone, "__call__", lambda self, x, *more: counted.extend(x) or call(self, x, *more))
    monkeypatch.setattr("harness.engine.costs.cost_of_one_image", lambda learner: (0, 0.0))
    record = harness.run("rapf", **named)
    assert record["settings"]["epochs"] == 15
    passes = Counter(pixels.numpy().tobytes() for pixels in counted)
    # The other image is the fixed probe, by which the cache on disk knows the backbone.
    assert sorted(passes.values())[:-1] == [1] * (record["train_images"] + record["test_images"]) == [1] * 24


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda backbone: {"backbone": backbone}, "has no text tower"),
        (lambda backbone: {"backbone": "vit_base_patch16_clip_224.laion400m_e32"}, "open_clip:timm/vit_base"),
        (lambda backbone: {"bench": write_images(Path("numbered"), ["1", "2"])}, "--names FILE"),
        (lambda backbone: {"templates": "very " * 80 + "{}"}, "the limit is 77"),
    ],
)
def test_mistakes_are_refused_before_any_compute(named, backbone, cli, change, message):
    status, _, err = cli("run", "--method", "rapf", *flags(named | change(backbone)))
    assert (status, message in " ".join(err.split()), list(Path("runs").glob("*"))) == (2, True, [])


def test_without_transformers_only_text_is_missing(named, monkeypatch):
    monkeypatch.setattr(text_loading, "find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"cil-harness\[language\]"):
        harness.run("zero-shot", **named)
    assert harness.run("simplecil", **named)["normalise"][0] == pytest.approx([0.48145466, 0.4578275, 0.40821073])


@pytest.mark.parametrize("method", ["zero-shot", "rapf", "mg-clip", ROOT / "examples/named_means.py"], ids=str)
def test_an_extension_keeps_the_templates_and_names_the_new_classes(named, method):
    first = harness.run(method, **named, templates="a bad photo of a {}.", epochs=1)
    Path("n.txt").write_text("8, wolf\n9, fox\n")
    new = write_images(Path("new"), ["8", "9"], train=4, test=2)
    with pytest.raises(UsageError, match="--names"):
        harness.extend(first["run"], new)
    record = harness.extend(first["run"], new, names="n.txt", old_test=[named["bench"]])
    assert (record["wording"]["names"], record["wording"]["templates"]) == (
        first["wording"]["names"] | {"8": "wolf", "9": "fox"},
        first["wording"]["templates"],
    )
    model, paths = harness.load(record["run"]), sorted([*Path("fruit/test").glob("*/*"), *Path("new/test").glob("*/*")])
    right = [
        name == path.parent.name for name, path in zip(model.predict([*map(Image.open, paths)]), paths, strict=True)
    ]
    assert 100 * np.mean(right) == pytest.approx(record["last_accuracy"])


def test_a_grid_finds_its_files_of_words_and_can_be_tuned(named):
    Path("sub").mkdir()
    Path("sub/t.txt").write_text("a bad photo of a {}.\n")
    common = {"backbone": str(named["backbone"]), "image_size": 32, "split": "B0I2", "templates": "t.txt", "epochs": 1}
    rows = {"Zero-shot": {"method": "zero-shot", "templates": "a {}"}, "RAPF": {"method": "rapf"}}
    Path("sub/g.yaml").write_text(json.dumps({"benches": ["../fruit"], "common": common, "rows": rows}))
    harness.tune("sub/g.yaml", trials=2)
    records = [json.loads(path.read_text()) for path in Path("runs").glob("*/record.json")]
    assert sorted((r["method"], r["scored_on"], *r["wording"]["templates"]) for r in records) == [
        ("rapf", "test", "a bad photo of a {}."),
        *[("rapf", "validation", "a bad photo of a {}.")] * 2,
        ("zero_shot", "test", "a {}"),
    ]


def test_check_says_what_to_install(cli, monkeypatch):
    monkeypatch.setattr(text_loading, "find_spec", lambda name: None)
    status, out, err = cli("check", "zero-shot")
    assert (status, "cil-harness[language]" in err, "FAILED" in out) == (2, True, False)


def test_a_method_may_embed_its_names_while_it_scores(named):
    body = """
    def learn(self, task):
        pass

    def score(self, images):
        text = self.backbone.text
        return cosines(text.project(images.features()), text.class_embeddings(self.class_names, self.templates))
    """
    lazy = write_method("lazy.py", body, "methods.zero_shot.ZeroShot")
    assert not any(harness.check(lazy, quick=True).values())
    record = harness.run(lazy, **named)
    assert record["accuracy_matrix"] == harness.run("zero-shot", **named)["accuracy_matrix"]
    pixels, program = torch.rand(3, 3, 32, 32), torch.export.load(harness.export(record["run"], "lazy.pt2")).module()
    assert torch.allclose(program(pixels), harness.load(record["run"]).scores(pixels), atol=1e-5)


def test_the_summary_shows_what_was_read(named, cli):
    status, out, _ = cli("run", "--method", "zero-shot", *flags(named))
    assert (status, "Names: apple, maple tree, pear, plum; read in “a photo of a {}.”" in out) == (0, True)


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("n.txt", "".join(f"{number}, name {number}\n" for number in range(12))),
        ("n.txt", "".join(f"name {number}\r\n\r\n" for number in range(12))),
        ("n.csv", ",0\n" + "".join(f"{number},name {number}\n" for number in reversed(range(12)))),
        ("n.json", json.dumps([f"name {number}" for number in range(12)])),
        ("n.yaml", json.dumps({number: f"name {number}" for number in range(12)})),
    ],
)
def test_names_find_the_classes_that_were_padded(file, text):
    Path(file).write_text(text)
    assert readable_names([f"{number:02}" for number in range(12)], file) == {f"{n:02}": f"name {n}" for n in range(12)}


@pytest.mark.parametrize(
    ("classes", "text", "cause"),
    [
        ("012", ",label,name\n0,2,fox\n1,0,cat\n2,1,dog\n", "more than two columns"),
        ("012", "label,name,count\n0,cat,5\n1,dog,5\n2,fox,5\n", "more than two columns"),
        ("012", "cat,0\ndog,1\nfox,2\n", "put each class first"),
        ("012", "Names\ncat\ndog\nfox\n", "4 names, and there are 3"),
        ("012", "1 cat\n2 dog\n3 fox\n", "0 have no name"),
        ("xyz", "cat\ndog\nfox\n", "which name is whose"),
    ],
)
def test_names_that_cannot_be_placed_are_refused(classes, text, cause):
    Path("n.csv").write_text(text)
    with pytest.raises(UsageError, match=cause):
        readable_names(list(classes), "n.csv")


def test_given_names_stand_and_a_repeated_one_is_a_finding(named):
    Path("n.txt").write_text("apple, 737-300\nmaple_tree, crane\npear, Crane\nplum, 7\n")
    record = harness.run("zero-shot", **named, names="n.txt")
    assert list(record["wording"]["names"].values()) == ["737-300", "crane", "Crane", "7"]
    assert record["findings"] == [{"kind": "class names", "text": "several classes are read under one name: crane"}]


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("t.json", '["one {}.", "two, of {c}."]'),
        ("t.yaml", "templates:\n- one {}.\n- two, of {c}.\n"),
        ("t.txt", "- one {}.\n- two, of {}.\n"),
        ("t.txt", "'one {}.',\n'two, of {}.',\n"),
        ("t.csv", '"one {}."\r\n"two, of {}."\r\n'),
        ("t.py", "templates = [\n    'one {c}.',\n    'two, of {c}.'\n]\n"),
    ],
)
def test_templates_as_people_save_them(file, text):
    Path(file).write_text(text)
    assert templates_from(file) == ["one {}.", "two, of {}."]
