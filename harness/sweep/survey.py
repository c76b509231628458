"""Checks every cell of a grid, and finds out what is still to do."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum

from msgspec.structs import asdict

from benchmarks.spec import spelling
from harness import records
from harness.engine.runner import finished_record
from harness.errors import Problems, UsageError, as_usage_error
from harness.spec.benches import Bench
from harness.spec.folders import Runs
from harness.spec.job import Job, make_job
from harness.spec.plan import Plan, Planner
from harness.spec.resources import Resources
from harness.spec.settings import build_settings, every_epoch_setting
from harness.sweep.definition import Cell
from harness.sweep.estimating.estimate import TaskSize
from methods.weights.loading import load_vit
from methods.weights.text_loading import load_text_tower


class State(StrEnum):
    DONE = "done"
    FAILED = "failed"
    STARTED = "started"
    MISSING = "missing"
    NEEDS_DATA = "needs data"
    NEEDS_WEIGHTS = "needs weights"
    NEEDS_BOTH = "needs data and weights"


def plan_cell(planner: Planner, cell: Cell) -> Plan:
    """Plan a cell. Refuse it if its `epochs` or preset would lose to a setting from a more general part of its grid."""
    plan = planner.plan(cell.options)
    broad = (
        ("epochs", every_epoch_setting(plan.entry, cell.options.epochs), cell.beneath_epochs),
        ("the preset", plan.layers.preset, cell.beneath_preset),
    )
    for title, values, beneath in broad:
        for name, value in values.items():
            if (
                spelling(name) in beneath
                and build_settings(plan.entry, asdict(plan.settings), {name: value}) != plan.settings
            ):
                raise UsageError(f"{title} would make {name} {value}, but the grid's `set` has {name} too; keep one")
    return plan


@dataclass(frozen=True)
class Surveyed:
    cell: Cell
    plan: Plan
    state: State
    job: Job | None = None
    """None while its data or weights are absent."""

    @property
    def key(self) -> str:
        """Equal for cells that share a run."""
        return self.job.hash if self.job else self.cell.request

    def sizes(self) -> list[TaskSize]:
        """Return the tasks' sizes from the data if it is here, and else from any counts in the benchmark's spec."""
        if self.job:
            return [TaskSize(task.labels, len(task.train), len(task.test)) for task in self.job.sequence.tasks]
        plan, spec = self.plan, self.plan.bench.spec
        if not (counts := spec.counts):
            return []
        cap = plan.options.max_per_class or counts.train + counts.test
        groups = counts.classes * (len(spec.domains) or 1)
        train, test = (min(cap, images / groups) for images in (counts.train, counts.test))
        later = min(train, plan.scenario.summary(counts.classes).shots or train)
        tasks = plan.scenario.tasks(counts.classes)
        return [TaskSize(task, (later if task.start else train) * len(task), test * len(task)) for task in tasks]


class Surveyor:
    def __init__(self, planner: Planner, resources: Resources, out: str) -> None:
        self._planner, self._resources, self._runs = planner, resources, Runs(out)
        self._answers: dict[tuple, bool | UsageError] = {}

    def survey(self, cells: list[Cell], *, fetch: bool, dry_run: bool = False) -> list[Surveyed]:
        """Check the cells, and raise one error with all that is wrong with their settings, data and weights."""
        problems, surveyed = Problems(), []
        for cell in cells:
            place = f"{cell.row} on {cell.column}"
            plan = data = weights = None
            with problems.noting(place):
                plan = plan_cell(self._planner, cell)
            with problems.noting(place):
                bench = self._planner.bench(cell.options.bench).over(cell.options.domain_names)
                data = self._once(self._data_is_here, bench, cell.options.max_per_class, fetch=fetch, dry_run=dry_run)
            with problems.noting(place):
                weights = self._once(
                    self._weights_are_here, cell.options.backbone_name, cell.options.image_side, fetch=fetch
                )
            if plan is None or data is None or weights is None:
                continue
            needs = State.NEEDS_WEIGHTS if data else State.NEEDS_DATA if weights else State.NEEDS_BOTH
            with problems.noting(place):
                item = self._with_job(cell, plan) if data and weights else Surveyed(cell, plan, needs)
                item.sizes()
                if item.state != State.DONE and item.job and item.job.identity.wording and not dry_run:
                    self._once(self._text_tower_loads, plan.backbone)
                surveyed.append(item)
        problems.raise_if_any()
        return surveyed

    def _once(self, check: Callable[..., bool], *arguments: object, **how: bool) -> bool:
        """Only what is absent is looked for again, so a failed download is not repeated for each cell."""
        if not self._answers.get((check, arguments)):
            try:
                with as_usage_error():
                    self._answers[check, arguments] = check(*arguments, **how)
            except UsageError as error:
                self._answers[check, arguments] = error
        if isinstance(answer := self._answers[check, arguments], UsageError):
            raise answer
        return answer

    def _data_is_here(self, bench: Bench, cap: int | None, fetch: bool, dry_run: bool) -> bool:
        resources = self._resources
        if not resources.has_data(bench) and (dry_run or (resources.can_fetch(bench) and not fetch)):
            return False
        if not dry_run:
            resources.pixels(resources.data(bench, cap).dataset)
        return True

    def _weights_are_here(self, name: str, image_size: int, fetch: bool) -> bool:
        backbone = self._planner.backbone(name, image_size)
        if not (fetch or self._resources.has_weights(backbone)):
            return False
        load_vit(self._resources.weights(backbone).files, image_size)
        return True

    def _text_tower_loads(self, backbone: str) -> bool:
        load_text_tower(self._resources.weights(backbone).files)
        return True

    def _with_job(self, cell: Cell, plan: Plan) -> Surveyed:
        job = make_job(plan, self._resources, self._runs)
        # A trial that diverged has its answer, and would only diverge again.
        if finished_record(job, job.folder) or (cell.is_trial and (job.folder / records.DIVERGED).exists()):
            return Surveyed(cell, plan, State.DONE, job)
        started = {State.FAILED: records.FAILURE, State.STARTED: records.CHECKPOINT}
        state = next((state for state, file in started.items() if (job.folder / file).exists()), State.MISSING)
        return Surveyed(cell, plan, state, job)
