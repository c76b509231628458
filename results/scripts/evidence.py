"""The page of evidence. Usage: python -m results.scripts.evidence > docs/evidence.md"""

from pathlib import Path

from harness.records import Record
from harness.reports.formats import markdown_text
from harness.reports.tables import signed
from harness.spec.benches import shipped_specs
from harness.spec.published import Evidence, MethodFile, method_files
from harness.spec.recipes import read_recipes
from harness.terminal import counted
from results.scripts.parity import DETERMINISTIC, Parity, parities
from results.scripts.reproduced import reproduced

ROOT = Path(__file__).parents[2]
_INTRODUCTION = """\
# Evidence

`make reports` generates this page from `harness/spec/published/`, the recipes and the records in `results/`.

| Column | Meaning |
|:--|:--|
| Step by step | Our losses, weights and scores match the reference code's on a tiny model with no randomness, to this tolerance. See [Checks](checks.md). |
| Whole runs | Our mean minus the reference code's, in points, on [real images](../results/README.md#parity-with-the-authors-code). Within 3 is a match. |
| Published recipe | The benchmarks that have the settings behind a published figure. A "nearest" recipe is from a config for another setup. The rest are untuned. |
| Differences from its paper | Where our default, which follows the reference code, is known to depart from the paper. The method's page names the settings. |
| Reproduced | A full-size run whose Ā and A_B are within 0.5 points of the published ones. |

| Method | Reference code | Step by step | Whole runs | Published recipe | Differences from its paper | Reproduced |
|:--|:--|:--|:--|:--|:--|:--|
"""  # noqa: E501
_HOW_MUCH_READ = {"whole": "", "part": "the paper was read only in part", "no": "the paper was not read"}


def evidence_page(out: Path = ROOT / "results/runs") -> str:
    compared = {parity.row: parity for parity in parities(str(out)) if parity.pool.runs}
    matched, lines, family = reproduced(out), [], None
    for name, file in method_files().items():
        if file.family != family:
            family = file.family
            lines.append(f"| *{family}* |{' |' * 6}")
        cells = _cells(name, file, compared.get(file.title), [run for run in matched if run.identity.method == name])
        lines.append(f"| [{file.title}](methods/{name}.md) | {' | '.join(map(markdown_text, cells))} |")
    return _INTRODUCTION + "\n".join(lines) + "\n"


def _cells(name: str, file: MethodFile, parity: Parity | None, matched: list[Record]) -> list[str]:
    evidence, has_paper = file.evidence, file.year is not None
    return [
        evidence.reference or "none",
        evidence.steps or "not compared",
        "; ".join(filter(None, [parity and _whole_runs(parity), evidence.whole_runs])) or "not compared",
        _recipes(name),
        _differences(evidence) if has_paper else "it has no paper",
        "; ".join(map(_reproduction, matched)) or ("no" if has_paper else "none is published"),
    ]


def _whole_runs(parity: Parity) -> str:
    verdict = "match" if parity.inside else "no match"
    if parity.row == DETERMINISTIC:
        return f"{verdict} with a direct nearest-mean computation"
    average, last = (signed(ours - theirs) for ours, theirs in parity.means)
    runs = f"{counted(len(parity.pool.runs), 'run')} against {len(parity.curves)}"
    return f"{verdict}: Ā {average}, A_B {last}; {runs}" + (", which is weak evidence" if parity.is_weak else "")


def _reproduction(run: Record) -> str:
    described = run.description
    figures = f"Ā {run.measured.average_accuracy:.2f} against {described.published.average_accuracy:.2f}"
    return f"{described.bench_title} {described.split}: {figures}"


def _recipes(name: str) -> str:
    path = ROOT / "methods" / f"{name}.yaml"
    specs = {bench: spec for bench, spec in shipped_specs().items() if spec.download}
    six = [bench for bench, spec in specs.items() if not spec.domains]
    recipes = read_recipes(path).recipes if path.is_file() else {}
    sourced = {bench: recipes[bench] for bench in specs if bench in recipes and not recipes[bench].suggested}

    def titles(nearest: bool) -> str:
        benches = [bench for bench, recipe in sourced.items() if bool(recipe.nearest) == nearest]
        together = six if set(six) <= set(benches) else []
        others = [specs[bench].title or bench for bench in benches if bench not in together]
        return ", ".join(["all six", *others] if together else others)

    return "; ".join(filter(None, [titles(False), titles(True) and f"nearest for {titles(True)}"])) or "none"


def _differences(evidence: Evidence) -> str:
    return "; ".join(filter(None, [*(evidence.differences or ["none known"]), _HOW_MUCH_READ[evidence.paper_read]]))


if __name__ == "__main__":
    print(evidence_page(), end="")
