"""The two ways in which a command fails, and gathering several mistakes into one message."""

import importlib.util
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_MOST_SHOWN = 40
_USERS_MISTAKES = ("benchmarks.errors.DataError", "methods.core.errors.SetupError")


class UsageError(ValueError):
    """The user's mistake. The message names the cause and the fix."""

    def __init__(self, *problems: str) -> None:
        self.problems = problems
        listed = "".join(f"\n- {problem}" for problem in problems[:_MOST_SHOWN])
        super().__init__(problems[0] if len(problems) == 1 else f"{len(problems)} problems:{listed}")


class DamagedFile(UsageError):
    """A file of ours that cannot be read."""


class RunError(RuntimeError):
    """A run that started and could not finish."""


@contextmanager
def as_usage_error() -> Iterator[None]:
    """Turn the other two packages' errors into ours. They go by name, since importing them would load torch."""
    try:
        yield
    except ValueError as error:
        if any(_full_name(kind) in _USERS_MISTAKES for kind in type(error).__mro__):
            raise UsageError(str(error)) from error
        raise


def _full_name(kind: type) -> str:
    return f"{kind.__module__}.{kind.__name__}"


@contextmanager
def public_entry() -> Iterator[None]:
    """Wrap a command or a public function. It refuses to start if a user's folder hides one of our packages."""
    for name in ("methods", "benchmarks"):
        spec = importlib.util.find_spec(name)
        found = spec and Path(spec.origin or next(iter(spec.submodule_search_locations or ()))).resolve()
        if found and found != Path(__file__).resolve().parents[1] / name / "__init__.py":
            raise UsageError(
                f"{found.parent if found.stem == '__init__' else found} hides the harness's own package `{name}`. "
                f"Rename it, for example to my_{name}"
            )
    with as_usage_error():
        yield


@contextmanager
def writing(place: object, advice: str = "Choose another --out") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(f"cannot write to {place}: {error.strerror or error}. {advice}") from None


class Problems:
    def __init__(self) -> None:
        self._places: dict[str, list[str]] = {}
        self._cause: BaseException | None = None

    @contextmanager
    def noting(self, place: str = "") -> Iterator[None]:
        """Note a mistake and go on. The same one in several places is listed once."""
        try:
            with as_usage_error():
                yield
        except UsageError as error:
            for problem in error.problems:
                places = self._places.setdefault(problem, [])
                if place and place not in places:
                    places.append(place)
            if method_file_error(error):
                self._cause = error

    def raise_if_any(self) -> None:
        if self._places:
            raise UsageError(*(_placed(problem, places) for problem, places in self._places.items())) from self._cause


def _placed(problem: str, places: list[str]) -> str:
    more = f" and {len(places) - 1} more" if len(places) > 1 else ""
    return f"{places[0]}{more}: {problem}" if places else problem


def method_file_error(error: BaseException | None) -> BaseException | None:
    """Return what a user's method file raised while it was loaded, if that is behind `error`."""
    while error is not None and _full_name(type(error)) != "methods.core.errors.MethodFileError":
        error = error.__cause__
    return error and error.__cause__
