"""Writes the page of evidence. Usage: python -m results.scripts.evidence > docs/evidence.md"""

from pathlib import Path

from harness.reports.formats import markdown_text
from harness.spec.benches import shipped_specs
from harness.spec.published import Evidence, MethodFile, method_files
from harness.spec.recipes import recipes_beside
from results.scripts.parity import DETERMINISTIC, Parity, parities
from results.scripts.reproduced import MOST_POINTS, reproduced

ROOT = Path(__file__).parents[2]
_PAGE = """\
# Evidence

This page says what has been checked for each method. `make reports` generates it from `harness/spec/published/`, the
recipes and the records in `results/`.

## Published figures that we reproduce

A figure counts as reproduced when a full-size run of ours is within {most_points} points of it.

{reproduced}

## Checks against the reference code

A method that matches *step by step* gives the reference code's losses, weights and scores on a tiny model with no
randomness, as [Checks](checks.md) describes. *Whole runs* are compared on
[real images](../results/README.md#parity-with-the-authors-code). Each gap there is our mean minus theirs in points,
with its standard error, and a gap beyond two standard errors is a miss.

A *published recipe* holds the settings behind a published figure, and a *nearest* one comes from a config for another
setup. A method is untuned on every other benchmark. "All six" are CIFAR-100, ImageNet-R, ImageNet-A, OmniBenchmark, CUB
and VTAB.

| Method | Reference code | Step by step | Whole runs | Published recipe |
|:--|:--|:--|:--|:--|
{checks}

## Where the code differs from the paper

Our defaults follow the reference code, and each method's page names the settings that follow the paper instead. We did
not read every paper in full, so there may be more differences than these.

{differences}
"""
_HOW_MUCH_READ = {"whole": "", "part": " We read the paper only in part.", "no": " We did not read the paper."}


def evidence_page(out: Path = ROOT / "results/runs") -> str:
    compared, checks, differences, family = parities(out), [], [], None
    for name, file in method_files().items():
        link = f"[{file.title}](methods/{name}.md)"
        if file.family != family:
            family = file.family
            checks.append(f"| *{family}* | | | | |")
        checks.append(f"| {link} | {' | '.join(map(markdown_text, _cells(name, file, compared)))} |")
        if file.year is not None:
            differences.append(f"- {link}: {markdown_text(_differences(file.evidence))}")
    return _PAGE.format(
        most_points=MOST_POINTS,
        reproduced="\n".join(f"- {markdown_text(str(each))}." for each in reproduced(out)),
        checks="\n".join(checks),
        differences="\n".join(differences),
    )


def _cells(name: str, file: MethodFile, compared: list[Parity]) -> list[str]:
    evidence = file.evidence
    whole_runs = [_whole_runs(parity) for parity in compared if parity.method == file.title and parity.ours]
    return [
        evidence.reference or "none",
        evidence.steps or "not compared",
        "; ".join(filter(None, [*whole_runs, evidence.whole_runs])) or "not compared",
        _recipes(name),
    ]


def _whole_runs(parity: Parity) -> str:
    if parity.method == DETERMINISTIC:
        return f"{parity.verdict} with a direct nearest-mean computation"
    text = f"{parity.verdict} (Ā {parity.average}, A_B {parity.last})"
    return f"{parity.authors_set}: {text}" if parity.authors_set else text


def _recipes(name: str) -> str:
    recipes = recipes_beside(ROOT / "methods" / f"{name}.py").recipes
    sourced = {bench: recipe for bench, recipe in recipes.items() if not recipe.suggested}
    published = _titles({bench for bench, recipe in sourced.items() if not recipe.nearest})
    nearest = _titles({bench for bench, recipe in sourced.items() if recipe.nearest})
    return "; ".join(filter(None, [published, nearest and f"nearest for {nearest}"])) or "none"


def _titles(benches: set[str]) -> str:
    """Name those of the benchmarks that papers report on."""
    specs = {bench: spec for bench, spec in shipped_specs().items() if spec.download}
    six = {bench for bench, spec in specs.items() if not spec.domains}
    titles = []
    if six <= benches:
        titles, benches = ["all six"], benches - six
    return ", ".join(titles + [spec.title or bench for bench, spec in specs.items() if bench in benches])


def _differences(evidence: Evidence) -> str:
    return f"{'; '.join(evidence.differences) or 'we know of none'}.{_HOW_MUCH_READ[evidence.paper_read]}"


if __name__ == "__main__":
    print(evidence_page(), end="")
