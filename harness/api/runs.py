"""The functions that train, check or time a method."""

from collections.abc import Sequence
from typing import Any

from harness.api import PathLike
from harness.engine.listening import Listener
from harness.errors import entering
from harness.terminal import say, silence


@entering()
def run(
    method: PathLike,
    bench: PathLike,
    *,
    quiet: bool = False,
    fresh: bool = False,
    listeners: Sequence[Listener] = (),
    **options: Any,
) -> dict[str, Any]:
    """Runs, resumes or looks up one run, and returns its record. `options` are the flags of `harness run`."""
    from harness.engine import runner
    from harness.inputs.options import Options, Places
    from harness.inputs.values import convert

    places = Places(**_take_places(options))
    chosen = convert({"method": method, "bench": bench, **options}, Options, "", noun="option")
    return runner.run(chosen, places, quiet, fresh, listeners)[0].to_dict()


@entering()
def extend(
    run: PathLike, bench: PathLike, *, quiet: bool = False, fresh: bool = False, **options: Any
) -> dict[str, Any]:
    """Learns the new classes of `bench` from a finished run, and returns the new record. `options` are the flags."""
    from harness.finished import extending
    from harness.inputs.options import Places
    from harness.inputs.values import convert
    from harness.records import run_folder

    places = Places(**_take_places(options))
    chosen = convert({"bench": bench, **options}, extending.ExtendOptions, "", noun="option")
    return extending.extend(run_folder(run, places.out), chosen, places, quiet, fresh)[0].to_dict()


@entering()
def check(method: PathLike, *, set: dict[str, Any] | None = None, quick: bool = False) -> dict[str, str | None]:
    """For each rule of the contract, how the method broke it, or None. `quick` leaves out device placement."""
    from harness.checking.rules import check_method

    return check_method(str(method), set or {}, quick)


@entering()
def speed(*, quiet: bool = False, **options: Any) -> dict[str, Any]:
    """The figures of `harness speed`. `options` are its flags."""
    from harness.inputs.values import convert
    from harness.measuring.benchmark import SpeedOptions, measure_speed

    return measure_speed(convert(options, SpeedOptions, "", noun="option"), silence if quiet else say)


def _take_places(options: dict[str, Any]) -> dict[str, str]:
    given = {name: options.pop(name, None) for name in ("device", "data_dir", "out")}
    return {name: str(value) for name, value in given.items() if value is not None}
