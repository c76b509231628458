"""The package's shape, and its life outside the checkout."""

import ast
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, flags

import harness

PACKAGES = {"benchmarks", "methods", "harness"}


def imports_of(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    names = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return names + [f"{n.module}.{alias.name}" for n in nodes if isinstance(n, ast.ImportFrom) for alias in n.names]


@pytest.mark.parametrize("package", ["benchmarks", "methods"])
def test_imports_go_one_way(package):
    for path in (ROOT / package).rglob("*.py"):
        assert {name.split(".")[0] for name in imports_of(path)} & PACKAGES <= {package}, path


# The files at the top, such as records.py and migrate.py, share the first layer with `spec`.
LAYERS = ["spec", "engine", "sweep", "reports", "use", "checking", "api", "cli"]


def layer_of(name):
    return LAYERS.index(name) if name in LAYERS else 0


def test_inside_the_harness_each_layer_imports_only_earlier_ones():
    for path in (ROOT / "harness").rglob("[!_]*.py"):
        own = layer_of(path.relative_to(ROOT / "harness").parts[0].removesuffix(".py"))
        used = {name.split(".")[1] for name in imports_of(path) if name.startswith("harness.")}
        assert {layer for layer in used if layer_of(layer) > own} == set(), path


def test_the_harness_has_seven_folders():
    folders = {path.parent.name for path in (ROOT / "harness").glob("*/__init__.py")}
    assert folders == set(LAYERS) - {"api"}


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "harness", "run", "--help"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    assert "--order-seed" in done.stdout
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & {"torch", "numpy", "pandas", "matplotlib"}


@pytest.mark.install
@pytest.mark.parametrize("through", ["wheel", "git"])
def test_installed_outside_the_checkout(through, small):
    """The dependencies are this environment's; our packages are the installed ones alone."""
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    source = f"git+{ROOT.as_uri()}"
    if through == "wheel":
        subprocess.run(["git", "clone", "--quiet", ROOT, "clone"], check=True)
        subprocess.run([*pip, "wheel", "--no-deps", "./clone"], check=True)
        (source,) = Path().glob("*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--target", "site", source], check=True)

    def installed(*arguments):
        environment = os.environ | {"PYTHONPATH": str(Path("site").resolve())}
        return subprocess.run(["site/bin/harness", *arguments], env=environment, capture_output=True, check=True).stdout

    for package in PACKAGES:
        shipped = {p.relative_to(ROOT) for p in (ROOT / package).rglob("*") if p.suffix in (".py", ".yaml")}
        assert [path for path in shipped if not Path("site", path).is_file()] == []
    record = json.loads(installed("run", "--method", "rsiat", *flags(small), "--recipe", "cub", "--json"))
    assert record["settings"]["lr"] == 0.0377386
    assert b"93.99" in installed("published")
    for method in ("aper", "l2p", "inflora", "slca", "joint"):
        assert json.loads(installed("run", "--method", method, *flags(small), "--json"))["method"] == method
    Path("mine.yaml").write_text(f"benches: [{small['bench']}]\nrows: {{APER: {{method: aper}}}}\n")
    installed("tune", "mine.yaml", "--trials", "2", "--no-figures", *flags(small))
    assert len(list(Path("runs/tuned").glob("*/APER.yaml"))) == 1


def test_no_module_hides_a_public_function():
    """Importing harness/x.py would put that module in the place of the function `harness.x`."""
    assert {path.stem for path in (ROOT / "harness").iterdir()}.isdisjoint(harness.__all__)
