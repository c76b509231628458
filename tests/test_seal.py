"""Which of our own files name a run when they are edited."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, flags, result_of, write_method
from test_package import imports_of

import harness
from harness.spec import seal
from harness.spec.settings import edits_of, find_method
from methods.core.registry import registered_names

# The public faces, and the drawings of a finished run, which no run calls.
FACES = ("harness/__init__.py", "harness/__main__.py", "harness/api", "harness/use/embedding", "harness/use/mistakes")


@pytest.mark.slow
def test_the_seal_is_current():
    assert json.loads(seal.SEAL.read_bytes()) == seal.current_digests(), "run `make seal` before you land"


@pytest.fixture
def checkout():
    for package in ("benchmarks", "methods", "harness"):
        shutil.copytree(ROOT / package, f"checkout/{package}", ignore=shutil.ignore_patterns("__pycache__"))
    return Path("checkout").resolve()


@pytest.fixture
def edit(checkout, monkeypatch):
    """Adds a line to a file of the checkout, as a new process would find it."""
    monkeypatch.setattr(seal, "ROOT", checkout)
    monkeypatch.setattr(seal, "_refuse_if_outdated", lambda name, source: None)
    monkeypatch.setattr(seal, "_as_imported", {})

    def add(name, line="EDITED = 1"):
        (checkout / name).parent.mkdir(exist_ok=True)
        with (checkout / name).open("a") as file:
            file.write(f"\n{line}\n")

    return add


def python(checkout, program):
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    return subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)


def test_every_shared_file_counts_and_so_does_a_new_one(edit):
    counting = ["benchmarks/__init__.py", "benchmarks/new.py", "harness/engine/history.py", "harness/new/thing.py"]
    counting += ["methods/__init__.py", "methods/weights/loading.py"]
    for name in [*counting, "harness/reports/new.py", "harness/metrics.py"]:
        edit(name)
    edit("harness/engine/runner.py", "# a comment")
    assert list(edits_of(find_method("simplecil"))) == counting


def test_an_edit_to_a_method_renames_its_runs_and_its_heirs_alone(edit):
    edit("methods/ssiat.py")
    mine = write_method("mine.py", base="methods.rsiat.RSIAT")
    entries = [*map(find_method, [*registered_names(), str(mine)])]
    heirs = {entry.name for entry in entries if issubclass(entry.method, find_method("ssiat").method)}
    edited = {entry.name for entry in entries if edits_of(entry)}
    assert {"ssiat", "rsiat", "mine"} <= heirs <= edited
    assert not edited & {"simplecil", "ease", "ranpac", "l2p", "finetune"}


def test_shared_files_import_no_method_and_no_folder_that_is_left_out():
    outside = [f"harness.{name[:-1]}." for name in seal.DECIDING_NOTHING if name.endswith("/")]
    outside += [f"methods.{name}." for name in registered_names()]
    for name in seal.our_sources():
        if not (name.startswith(FACES) or seal.is_a_method(name)):
            assert [used for used in imports_of(ROOT / name) if f"{used}.".startswith(tuple(outside))] == [], name


@pytest.mark.parametrize("package", ["benchmarks", "methods", "harness"])
def test_the_product_mocks_nothing_and_leaves_the_importer_and_bytecode_alone(package):
    forbidden = r"meta_path|path_hooks|__import__|\w*FileLoader|get_code|\.co_(code|names|consts)"
    for path in (ROOT / package).rglob("*.py"):
        assert not {name.split(".")[0] for name in imports_of(path)} & {"unittest", "mock", "dis", "marshal"}, path
        assert not re.search(forbidden, path.read_text()), path


@pytest.mark.slow
def test_a_run_is_the_same_without_the_folders_that_are_left_out(checkout, small, cli):
    for folder in seal.DECIDING_NOTHING:
        shutil.rmtree(checkout / "harness" / folder, ignore_errors=True)
    options = json.loads(json.dumps(small | {"set": {"head_epochs": 1}}, default=str))
    done = python(checkout, f"import harness, json; print(json.dumps(harness.run('rsiat', out='bare', **{options})))")
    assert done.returncode == 0, done.stderr
    typed = cli("run", "--method", "rsiat", *flags(small), "--set", "head_epochs=1", "--json")
    grid = {"benches": [options.pop("bench")], "rows": {"RSIAT": {"method": "rsiat"}}, "common": options}
    Path("grid.yaml").write_text(json.dumps(grid))
    assert cli("grid", "grid.yaml", "--out", "grid", "--no-figures").status == 0
    (cell,) = Path("grid").glob("*/record.json")
    assert result_of(json.loads(done.stdout)) == result_of(json.loads(typed.out))
    assert result_of(json.loads(done.stdout)) == result_of(json.loads(cell.read_text()))


@pytest.mark.slow
def test_an_edited_method_is_a_run_of_its_own_and_old_code_never_runs_under_its_name(checkout, small):
    released, options = harness.run("simplecil", **small), json.loads(json.dumps(small, default=str))
    program = f"""
import harness, json, pathlib
path = pathlib.Path("checkout/methods/simplecil.py")
path.write_text(path.read_text().replace("return cosines", "return -cosines"))
print(json.dumps(harness.run("simplecil", **{options})))
path.write_text(path.read_text().replace("return -cosines", "return cosines"))
harness.run("simplecil", **{options})
"""
    done = python(checkout, program)
    edited = json.loads(done.stdout)
    assert (list(edited["edits"]), edited["hash"] == released["hash"]) == (["methods/simplecil.py"], False)
    assert edited["last_accuracy"] < released["last_accuracy"]
    assert "start Python again" in done.stderr
