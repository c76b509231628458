"""The marks that tell what each cell's settings rest on, and the notes that explain them."""

from harness.records import Description, Standing
from harness.reports.collect import Results
from harness.reports.formats import CAVEAT, NEAREST, OWN, TUNED, UNTUNED, Cell
from harness.reports.notes import cells_by, which
from harness.terminal import counted, listed, some

_SYMBOLS = {
    Standing.UNTUNED: UNTUNED,
    Standing.BORROWED: UNTUNED,
    Standing.NEAREST: NEAREST,
    Standing.TUNED: TUNED,
    Standing.OWN: OWN,
}
_MOST_SPELT_OUT = 2


def row_name(results: Results, row: str, column: str | None = None, mark: str = "") -> Cell:
    """A row's own LaTeX stands for its name alone, so swept values and caveats are never lost."""
    typed = results.manifest.rows[row]
    rest = results.row_title(row, column).removeprefix(typed.name)
    return Cell(typed.name, marks=rest + mark, latex=typed.latex)


class Marks:
    """A mark that a whole row shares stands at its name. One that the whole table shares is only a note."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._described = {key: pool.runs[0].description for key, pool in results.finished.items()}
        with_settings = {k: d for k, d in self._described.items() if d.settings_standing != Standing.NO_SETTINGS}
        budgets = list(dict.fromkeys(d.tuning for d in with_settings.values() if d.tuning))
        self._symbols = {
            key: TUNED * (1 + budgets.index(d.tuning)) if d.tuning else _SYMBOLS.get(d.settings_standing, "")
            for key, d in with_settings.items()
        }
        self._all_alike = len(set(self._symbols.values())) == 1

    def name(self, row: str) -> Cell:
        return row_name(self._results, row, mark=self._of_row(row))

    def of_cell(self, row: str, column: str) -> str:
        symbol = "" if self._all_alike or self._of_row(row) else self._symbols.get((row, column), "")
        return symbol + CAVEAT if self._has_own_caveat(row, column) else symbol

    def notes(self) -> list[str]:
        return [*self._basis_notes(), *self._profile_notes(), *self._change_notes(), *self._caveat_notes()]

    def optional_notes(self) -> list[str]:
        """Those that no printed mark points to."""
        return [*(self._basis_notes() if self._all_alike else []), *self._profile_notes(), *self._change_notes()]

    def _basis_notes(self) -> list[str]:
        notes = []
        for symbol in sorted(set(self._symbols.values())):
            lead = "Settings:" if self._all_alike else f"{symbol} Settings:" if symbol else "Settings with no mark:"
            notes.append(f"{lead} {_basis([self._described[k] for k, s in self._symbols.items() if s == symbol])}.")
        return notes

    def _of_row(self, row: str) -> str:
        symbols = {self._symbols.get((row, c), "") for c in self._results.columns if (row, c) in self._described}
        return symbols.pop() if len(symbols) == 1 and not self._all_alike else ""

    def _has_own_caveat(self, row: str, column: str) -> bool:
        differs = self._results.row_title(row, column) != self._results.row_title(row)
        return differs and (row, column) in self._described

    def _caveat_notes(self) -> list[str]:
        cells = cells_by(self._results, lambda key, pool: [pool.caveat or ""] if self._has_own_caveat(*key) else [])
        return [f"{CAVEAT} {which(self._results, keys)}: {caveat}." for caveat, keys in cells.items()]

    def _profile_notes(self) -> list[str]:
        shortened = [key for key in self._symbols if self._results.pools[key].profile == "cpu"]
        own = [key for key in shortened if self._described[key].settings_origin.profile]
        rates = f", and has settings of its own for {which(self._results, own)}" if own else ""
        return [f"The cpu profile shortens training{rates}."] if shortened else []

    def _change_notes(self) -> list[str]:
        """What the grid or a flag made of those settings."""
        cells = cells_by(self._results, lambda key, pool: [listed(self._described[key].settings_origin.changed)])
        if len(cells) <= _MOST_SPELT_OUT:
            return [f"Changed from those settings in {which(self._results, k)}: {text}." for text, k in cells.items()]
        keys = [key for key, description in self._described.items() if description.settings_origin.changed]
        names = list(dict.fromkeys(name for key in keys for name in self._described[key].settings_origin.changed))
        return [f"Changed from those settings in {which(self._results, keys)}: {some(names)}. The CSV has the values."]


def _basis(descriptions: list[Description]) -> str:
    """Of cells that share a mark."""
    if tuning := descriptions[0].tuning:
        return f"tuned here with {counted(tuning.trials, 'trial')}, for {tuning.rule_text}"
    match descriptions[0].settings_standing:
        case Standing.PUBLISHED:
            return "the published recipe"
        case Standing.NEAREST:
            return "the nearest published recipe, which is for another benchmark, split or setup"
        case Standing.OWN | Standing.TUNED:
            return "a recipe for this data that is not a published one"
    bases = list(dict.fromkeys(description.settings_origin.base for description in descriptions))
    return "untuned for this data" + (f", starting from {' or '.join(bases)}" if len(bases) <= _MOST_SPELT_OUT else "")
