"""The marks that tell what each cell's settings rest on, and the notes that explain them."""

from harness.reports.formats import CAVEAT, NEAREST, OWN, TUNED, UNTUNED, TableCell
from harness.reports.notes import cells_by, cells_in_words
from harness.reports.results import Key, Results
from harness.spec.description import Origin, Standing
from harness.terminal import counted, first_few, listed

_SYMBOLS = {
    Standing.UNTUNED: UNTUNED,
    Standing.BORROWED: UNTUNED,
    Standing.NEAREST: NEAREST,
    Standing.TUNED: TUNED,
    Standing.OWN: OWN,
}
_MOST_SPELT_OUT = 2


def row_name(results: Results, row: str, column: str | None = None, mark: str = "") -> TableCell:
    """Return a row's first entry. Its own LaTeX stands for its name alone, so swept values and caveats are kept."""
    shown = results.manifest.rows[row]
    if shown.latex:
        return TableCell(shown.name, marks=results.row_suffix(row, column) + mark, latex=shown.latex)
    return TableCell(results.row_title(row, column), marks=mark)


class Marks:
    """A mark that a whole row shares stands at its name. One that the whole table shares is only a note."""

    def __init__(self, results: Results) -> None:
        self._results = results
        self._origins = {key: pool.runs[0].description.origin for key, pool in results.finished.items()}
        budgets = list(dict.fromkeys(origin.tuning for origin in self._origins.values() if origin.tuning))
        self._symbols: dict[Key, str] = {}
        for key, origin in self._origins.items():
            if origin.tuning:
                self._symbols[key] = TUNED * (1 + budgets.index(origin.tuning))
            elif origin.standing != Standing.NO_SETTINGS:
                self._symbols[key] = _SYMBOLS.get(origin.standing, "")
        self._all_alike = len(set(self._symbols.values())) == 1

    def name(self, row: str) -> TableCell:
        return row_name(self._results, row, mark=self._of_row(row))

    def of_cell(self, row: str, column: str) -> str:
        symbol = "" if self._all_alike or self._of_row(row) else self._symbols.get((row, column), "")
        return symbol + CAVEAT if self._has_own_caveat(row, column) else symbol

    def notes(self) -> list[str]:
        return [*self._basis_notes(), *self._notes_without_marks(), *self._caveat_notes()]

    def optional_notes(self) -> list[str]:
        """Return the notes that no printed mark points to."""
        return [*(self._basis_notes() if self._all_alike else []), *self._notes_without_marks()]

    def _notes_without_marks(self) -> list[str]:
        changed = {key: origin.changed for key, origin in self._origins.items()}
        fixed = {key: origin.fixed for key, origin in self._origins.items()}
        return [
            *self._profile_notes(),
            *self._value_notes("Fixed while the others were tuned", fixed),
            *self._value_notes("Changed from those settings", changed),
        ]

    def _basis_notes(self) -> list[str]:
        notes = []
        for symbol in sorted(set(self._symbols.values())):
            lead = f"{symbol} Settings:" if symbol else "Settings with no mark:"
            origins = [self._origins[key] for key, its_symbol in self._symbols.items() if its_symbol == symbol]
            notes.append(f"{'Settings:' if self._all_alike else lead} {_basis(origins)}.")
        return notes

    def _of_row(self, row: str) -> str:
        symbols = {self._symbols.get(key, "") for key in self._origins if key[0] == row}
        return symbols.pop() if len(symbols) == 1 and not self._all_alike else ""

    def _has_own_caveat(self, row: str, column: str) -> bool:
        differs = self._results.row_title(row, column) != self._results.row_title(row)
        return differs and (row, column) in self._origins

    def _caveat_notes(self) -> list[str]:
        cells = cells_by(self._results, lambda key, pool: [pool.caveat or ""] if self._has_own_caveat(*key) else [])
        return [f"{CAVEAT} {cells_in_words(self._results, keys)}: {caveat}." for caveat, keys in cells.items()]

    def _profile_notes(self) -> list[str]:
        shortened = [key for key in self._symbols if self._results.pools[key].asked.profile == "cpu"]
        own = [key for key in shortened if self._origins[key].profile]
        rates = f", and has settings of its own for {cells_in_words(self._results, own)}" if own else ""
        return [f"The cpu profile shortens training{rates}."] if shortened else []

    def _value_notes(self, lead: str, values: dict[Key, dict[str, object]]) -> list[str]:
        """Return notes on some settings of each cell. Where the values are many, only the names are given."""
        cells = cells_by(self._results, lambda key, pool: [listed(values[key])])
        if len(cells) <= _MOST_SPELT_OUT:
            return [f"{lead} in {cells_in_words(self._results, keys)}: {text}." for text, keys in cells.items()]
        keys = [key for key in values if values[key]]
        names = list(dict.fromkeys(name for key in keys for name in values[key]))
        return [f"{lead} in {cells_in_words(self._results, keys)}: {first_few(names)}. The CSV has the values."]


def _basis(origins: list[Origin]) -> str:
    """Return what the settings of cells that share a mark rest on."""
    if tuning := origins[0].tuning:
        return f"tuned here with {counted(tuning.trials, 'trial')}, for {tuning.rule_text}"
    match origins[0].standing:
        case Standing.PUBLISHED:
            return "the published recipe"
        case Standing.NEAREST:
            return "the nearest published recipe, which is for another benchmark, split or setup"
        case Standing.OWN | Standing.TUNED:
            return "a recipe for this data that is not a published one"
    bases = list(dict.fromkeys(origin.base for origin in origins))
    return "untuned for this data" + (f", starting from {' or '.join(bases)}" if len(bases) <= _MOST_SPELT_OUT else "")
