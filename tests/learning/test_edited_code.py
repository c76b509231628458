"""An edit to any code that a run uses makes it another run."""

import os
import py_compile
from pathlib import Path

import pytest
from support import write_method

import harness
from harness.migrate import is_made_of
from harness.records import read_record
from harness.spec.code import code_digest
from harness.spec.method_copies import read_copy
from methods.core.registry import load_file

pytestmark = pytest.mark.slow

SIGNED = "def score(self, images): return SIGN * super().score(images)"
IMPORTS = {
    "tools/signs.py": "from tools.signs import SIGN",
    "../elsewhere/signs.py": "import sys\nsys.path.insert(0, os.path.abspath('elsewhere'))\nfrom signs import SIGN",
    "signs.py": "from signs import SIGN",
    "by/path.py": """
        from importlib.util import module_from_spec, spec_from_file_location
        spec = spec_from_file_location("any", os.path.dirname(__file__) + "/by/path.py")
        spec.loader.exec_module(signs := module_from_spec(spec))
        SIGN = signs.SIGN
        """,
}


@pytest.mark.parametrize("place", IMPORTS)
def test_a_helper_counts_wherever_it_is_and_whatever_its_pyc_says(small, images, place):
    helper = Path("project", place)
    Path("project").mkdir()
    helper.parent.mkdir(exist_ok=True)
    helper.write_text("SIGN = +1\n")
    py_compile.compile(helper)
    method, stamp = write_method("project/mine.py", SIGNED, top=IMPORTS[place]), helper.stat().st_mtime_ns
    first = harness.run(method, **small)
    helper.write_text("SIGN = -1\n")
    os.utime(helper, ns=(stamp, stamp))
    second = harness.run(method, **small)
    assert first["hash"] != second["hash"]
    assert first["last_accuracy"] > second["last_accuracy"]
    predictions = harness.predict(first["run"], images / "test")
    assert 100 * sum(p["classes"][0] in p["image"] for p in predictions) / 18 == first["last_accuracy"]


def test_a_helper_that_is_saved_while_it_is_imported_counts_as_it_ran():
    text = "SIGN = 1\nopen(__file__, 'w').write('SIGN = -1')\n"
    Path("signs.py").write_text(text)
    assert load_file(write_method("mine.py", top="import signs")).sources["signs.py"] == text.encode()


def test_a_linked_method_file_counts_by_what_it_points_to(small):
    Path("real").mkdir()
    Path("link.py").symlink_to("real/mine.py")
    accuracies = []
    for sign in (1, -1):
        write_method("real/mine.py", SIGNED, top=f"SIGN = {sign}")
        accuracies.append(harness.run("link.py", **small)["last_accuracy"])
    assert accuracies[0] > accuracies[1]


def test_only_what_code_does_counts():
    plain = code_digest(b"from methods import a, b\ndef f(x):\n    return a(x) + 1\n")
    dressed = b'"Mine"\r\nfrom methods import b\r\nfrom methods import a\r\ndef f(x):  # why\r\n  return (a(x)+1)'
    assert code_digest(dressed) == plain
    assert code_digest(b"from methods import a, b\ndef f(x):\n    return a(x) + 1.0\n") != plain


def test_where_an_import_stands_and_what_it_names_count():
    assert code_digest(b"from a import SIGN\nSIGN = 1") != code_digest(b"SIGN = 1\nfrom a import SIGN")
    assert code_digest(b"from methods.tuna import loss") != code_digest(b"from methods.l2p import loss")


def test_a_name_depends_on_the_code_alone(small):
    Path("tools").mkdir()
    Path("other").mkdir()
    Path("tools/signs.py").write_text("SIGN = 1\n")
    top = f"import sys\nsys.path.insert(0, {str(Path('tools').resolve())!r})\nfrom signs import SIGN"
    first = harness.run(write_method("mine.py", SIGNED, top=top), **small)
    moved = write_method("other/renamed.py", SIGNED, top=f"{top}  # a comment")
    assert harness.run(moved, **small) == first
    assert harness.run(moved, **small, out="empty")["hash"] == first["hash"]
    assert is_made_of(read_record(Path("runs", first["run"])).identity, read_copy(Path("runs", first["run"])))


def test_how_fast_a_run_was_computed_is_in_its_record_and_not_in_its_name(small, monkeypatch):
    monkeypatch.setattr("torch.compile", lambda function: function)
    compiled, plain = harness.run("simplecil", **small, compile=True), harness.run("simplecil", **small, out="plain")
    assert (compiled["run"], compiled["compile"], plain["compile"]) == (plain["run"], True, False)
    assert harness.run("simplecil", **small) == compiled


def test_a_method_that_writes_into_the_frozen_weights_is_stopped(small):
    body = "def learn(self, task):\n    self.backbone.vit.blocks[0].attn.qkv.weight.data += 1"
    with pytest.raises(harness.UsageError, match=r"backbone\.copy\(\)"):
        harness.run(write_method("mine.py", body), **small)


def test_a_folder_named_as_our_package_is_named(small):
    Path("methods").mkdir()
    Path("methods/tools.py").write_text("SIGN = 1\n")
    with pytest.raises(harness.UsageError, match=r"methods.*rename it"):
        harness.run(write_method("mine.py", SIGNED, top="from methods.tools import SIGN"), **small)
