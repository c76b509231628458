"""Tables and figures of runs over domains, and of few-shot runs."""

import json
from pathlib import Path

import pytest
from report_support import data, rows, table
from support import picture

import harness
from harness.reports.figures import FIGURES
from harness.reports.figures.scene import Scene
from harness.reports.gather import gather
from harness.sweep.file import Overrides


def over_domains(cell):
    """Domain b lacks a class, so under pairs the tasks' sizes follow the order."""
    order, form = ["a", "b", "c"][:: 1 if cell.options.order_seed == 1 else -1], cell.options.domain_labels or "pairs"
    last = 60 + cell.options.order_seed + 10 * (form == "shared")
    return {
        **{"domains": order, "domain_labels": form, "scenario": {"domain_labels": form}, "split": "3 domains"},
        "task_sizes": [5 if form == "pairs" and name == "a" else 6 for name in order],
        **{"class_order": [0], "last_accuracy": last, "domain_mean_accuracy": [90, 80, last - 5]},
    }


DOMAINS = {
    "rows": {"A": {"method": "ease"}, "B": {"method": "ranpac", "domain_labels": "shared"}},
    "common": {"domains": ["a", "b", "c"]},
    "order_seeds": [1, 2],
}


def test_orders_of_domains_are_pooled_and_rows_name_their_form(fill):
    fill(DOMAINS | {"against": "A"}, over_domains)
    assert "| A (pairs) | 61.50 ± 0.71 |\n| B (shared) | **71.50 ± 0.71** |" in table("last.md")
    assert "n = 2, 2 domain orders" in table("last.md")
    assert "CUB: domain-incremental, a, b and c, pooled over the domains so far" in table("last.md")
    assert "| B (shared) | +0.00 ± 0.00 | +10.00 ± 0.00 |" in table("paired.md")
    assert "| B (shared) | 71.50 ± 0.71 | 66.50 ± 0.71 | 30.00 ± 0.00 |" in table("domains.md")
    assert "class-incremental" not in table("report.md") and "Old classes" not in table("report.md")
    (plot,) = FIGURES["accuracy_by_task"](Scene(gather("grid.yaml", Overrides(), "runs"))).figure.axes
    assert (plot.get_xlabel(), list(plot.lines[0].get_xdata())) == ("Domains seen", [1, 2, 3])


def test_a_fixed_test_set_has_no_figures_by_domain(fill):
    fill(DOMAINS, lambda cell: over_domains(cell) | {"accuracy_matrix": [[None], [None] * 2, [None] * 3]})
    assert "on one fixed test set" in table("last.md") and "Mean over domains" not in table("report.md")
    assert FIGURES["accuracy_matrix"](Scene(gather("grid.yaml", Overrides(), "runs"))) is None


def test_two_protocols_share_no_column_and_no_mean(fill):
    with pytest.raises(harness.UsageError, match="the rows of 'CUB' differ in `domains`"):
        fill({"rows": {"A": {"method": "ease"}, "B": {"method": "ease", "domains": "a,b"}}})
    benches = ["cub", {"bench": "cub", "domains": ["a", "b", "c"], "title": "By domain"}]
    fill({"rows": rows("A"), "benches": benches}, lambda cell: over_domains(cell) if cell.options.domains else {})
    assert "|  | CUB | By domain |\n" in table("last.md")
    assert [[line["bench"] for line in data(name)] for name in ("forgetting", "domains")] == [["CUB"], ["By domain"]]


def test_few_shot_figures_are_tabulated(fill):
    figures = {"base_accuracy": [90, 85, 80], "new_accuracy": [None, 30, 20], "harmonic_accuracy": [None, 44, 32]}
    fill({"rows": rows("A")}, lambda cell: figures | {"drop": 20, "shots": 5, "scenario": {"shots": 5}})
    assert "| Base | New | Harmonic | Drop |" in table("few_shot.md")
    assert "| A | 80.00 | 20.00 | 32.00 | 20.00 |" in table("few_shot.md")
    fill({"rows": rows("A")})
    assert not (harness.report("grid.yaml", figures=False) / "few_shot.md").exists()


def test_a_real_grid_over_domains_is_tuned_and_reported(small, started):
    for domain, label, number in ((d, c, n) for d in range(2) for c in range(3) for n in range(10)):
        Path(f"photos/d{domain}/c{label}").mkdir(parents=True, exist_ok=True)
        picture(label + domain, number + 10 * domain).save(f"photos/d{domain}/c{label}/{number}.png")
    common = {key: str(small[key]) for key in ("backbone", "image_size", "precision", "epochs")}
    tuned = {"method": "aper", "search": {"lr": {"choices": [0.1]}}}
    own = {"Mean": {"method": "simplecil", "domain_labels": "pairs"}, "APER": tuned}
    Path("grid.yaml").write_text(json.dumps({"benches": ["photos"], "common": common, "rows": own}))
    frame = harness.tune("grid.yaml", trials=2, domains=["d1", "d0"], quiet=True)
    assert (frame["domains"].tolist(), frame["standing"][1], len(started)) == ([["d1", "d0"]] * 2, "tuned", 4)
    assert "photos: domain-incremental, d1 → d0" in table("last.md")
    assert float(data("domains")[0]["domain_mean_accuracy"]) == pytest.approx(frame["domain_mean_accuracy"][0][-1])


def test_a_column_for_each_session(fill):
    fill({"rows": rows("A")}, lambda cell: {"shots": 5, "scenario": {"shots": 5}})
    assert "|  | 0 | 1 | 2 | Ā |" in table("sessions.md") and "| A | 90.00 | 80.00 | 70.00 | 80.00 |" in table(
        "sessions.md"
    )


def test_a_column_for_each_domain_follows_it_through_the_orders(fill):
    def fields(cell):
        record = over_domains(cell)
        return record | {"accuracy_matrix": [[1], [1, 1], [{"a": 10, "b": 20, "c": 30}[d] for d in record["domains"]]]}

    fill(DOMAINS, fields)
    assert "|  | a | b | c | A\\_B |" in table("by_domain.md")
    assert "| A (pairs) | 10.00 ± 0.00 | 20.00 ± 0.00 | 30.00 ± 0.00 | 61.50 ± 0.71 |" in table("by_domain.md")
