"""The page of evidence. Usage: python -m harness.reports.evidence > docs/evidence.md"""

from harness.inputs.benches import shipped_specs
from harness.inputs.recipes import read_recipes
from harness.inputs.shipped_code import ROOT
from harness.published import Evidence, MethodFile, method_files
from harness.reports.formats import markdown_text

_INTRODUCTION = """\
# Evidence

This page says what has been checked for each method, and what has not. It is generated from `harness/published/` and
the recipe files by `python -m harness.reports.evidence > docs/evidence.md`. [Checks](checks.md) describes the tests.

- **Step by step**: on a tiny model with no randomness, our losses, weights and scores match those of the reference
  code. The cell gives the test's main tolerance.
- **Whole runs**: runs on real images, with all randomness on, were [compared](../results/README.md) with a reference.
- **Published recipe**: which of the six benchmarks have the settings behind a published figure. A "nearest" recipe
  comes from a published config for another benchmark, split or setup. The rest are untuned.
- **Differences from its paper**: where our default, which follows the reference code, is known to depart from the
  paper. The method's page names the settings. Where the paper was not read in full, there may be more.
- **Reproduced**: a published figure that a full-size run of this harness has matched.

| Method | Reference code | Step by step | Whole runs | Published recipe | Differences from its paper | Reproduced |
|:--|:--|:--|:--|:--|:--|:--|
"""
_HOW_MUCH_READ = {"whole": "", "part": "the paper was read only in part", "no": "the paper was not read"}


def evidence_page() -> str:
    lines, family = [], None
    for name, file in method_files().items():
        if file.family != family:
            family = file.family
            lines.append(f"| *{family}* |{' |' * 6}")
        lines.append(f"| [{file.title}](methods/{name}.md) | {' | '.join(map(markdown_text, _cells(name, file)))} |")
    return _INTRODUCTION + "\n".join(lines) + "\n"


def _cells(name: str, file: MethodFile) -> list[str]:
    evidence, has_paper = file.evidence, file.year is not None
    return [
        evidence.reference or "none",
        evidence.steps or "not compared",
        evidence.whole_runs or "not compared",
        _recipes(name),
        _differences(evidence) if has_paper else "it has no paper",
        evidence.reproduced or ("no" if has_paper else "none is published"),
    ]


def _recipes(name: str) -> str:
    path = ROOT / "methods" / f"{name}.yaml"
    benches = [bench for bench, spec in shipped_specs().items() if spec.download]
    recipes = read_recipes(path).recipes if path.is_file() else {}
    sourced = {bench: recipes[bench] for bench in benches if bench in recipes and not recipes[bench].suggested}

    def titles(nearest: bool) -> str:
        names = [shipped_specs()[bench].title or bench for bench, r in sourced.items() if bool(r.nearest) == nearest]
        return "all six" if len(names) == len(benches) else ", ".join(names)

    return "; ".join(filter(None, [titles(False), titles(True) and f"nearest for {titles(True)}"])) or "none"


def _differences(evidence: Evidence) -> str:
    return "; ".join(filter(None, [*(evidence.differences or ["none known"]), _HOW_MUCH_READ[evidence.paper_read]]))


if __name__ == "__main__":
    print(evidence_page(), end="")
