"""The listeners behind `--track`. Each keeps its files in a subfolder of the run, named as it is."""

import importlib.util
import os
import uuid
from collections import Counter
from pathlib import Path

from harness.engine.listening import Listener, RunInfo
from harness.errors import UsageError
from harness.spec.matching import choose

_SENT = "sent"
"""An empty file in a tracker's subfolder, once it has the whole run."""


class Tracker(Listener):
    name: str

    def start(self, run: RunInfo) -> None:
        self._folder, self._epochs = run.folder / self.name, Counter[str]()
        self._folder.mkdir(exist_ok=True)
        (self._folder / _SENT).unlink(missing_ok=True)

    def close(self, finished: bool) -> None:
        if finished:
            (self._folder / _SENT).touch()

    def has_run(self, folder: Path) -> bool:
        return (folder / self.name / _SENT).exists()


class TensorBoard(Tracker):
    name = "tensorboard"

    def start(self, run: RunInfo) -> None:
        from torch.utils.tensorboard import SummaryWriter

        super().start(run)
        # An earlier file may hold epochs of a task that was never saved. All that counts is told again.
        for earlier in self._folder.glob("events.out.tfevents.*"):
            earlier.unlink()
        self._writer = SummaryWriter(str(self._folder), flush_secs=10)

    def epoch_ended(self, task: int, phase: str, epoch: int, losses: dict[str, float]) -> None:
        self._epochs[phase] += 1
        for term, loss in losses.items():
            self._writer.add_scalar(f"loss/{phase}/{term}", loss, self._epochs[phase])

    def task_ended(self, task: int, scores: dict[str, float]) -> None:
        for name, score in scores.items():
            self._writer.add_scalar(name, score, task)
        self._writer.flush()

    def close(self, finished: bool) -> None:
        self._writer.close()
        super().close(finished)


class WeightsAndBiases(Tracker):
    name = "wandb"

    def start(self, run: RunInfo) -> None:
        import wandb

        super().start(run)
        id_file = self._folder / "id.txt"
        if not (run.tasks_done and id_file.exists()):
            id_file.write_text(uuid.uuid4().hex)
        self._run = wandb.init(
            project=os.environ.get("WANDB_PROJECT", "cil-harness"),
            id=id_file.read_text(),
            resume="allow",
            reinit="create_new",
            name=run.name,
            config=run.config,
            dir=run.folder,
            settings=wandb.Settings(console="off", quiet=True),
        )
        for name in ("accuracy", "top5_accuracy", "average_accuracy", "reported/*"):
            self._run.define_metric(name, step_metric="task")
        self._step, self._steps_it_has = 0, self._run.step

    def epoch_ended(self, task: int, phase: str, epoch: int, losses: dict[str, float]) -> None:
        if phase not in self._epochs:
            self._run.define_metric(f"loss/{phase}/*", step_metric=f"epochs/{phase}")
        self._epochs[phase] += 1
        named = {f"loss/{phase}/{term}": loss for term, loss in losses.items()}
        self._log({f"epochs/{phase}": self._epochs[phase], "task": task, **named})

    def task_ended(self, task: int, scores: dict[str, float]) -> None:
        self._log({"task": task, **scores})

    def _log(self, values: dict[str, float]) -> None:
        """W&B only appends, so what it has from before an interruption is passed over."""
        if self._step >= self._steps_it_has:
            self._run.log(values, step=self._step, commit=True)
        self._step += 1

    def close(self, finished: bool) -> None:
        self._run.finish(exit_code=int(not finished))
        super().close(finished)


TRACKERS: dict[str, type[Tracker]] = {tracker.name: tracker for tracker in (TensorBoard, WeightsAndBiases)}


def trackers(track: str | None) -> list[Tracker]:
    """Return the trackers that `--track` names. Refuse one that is unknown or not installed."""
    names = [choose("tracker", name, TRACKERS) for name in (track or "").split(",") if name.strip()]
    for name in names:
        # A folder of logs, such as ./wandb, is found as a package with no origin.
        if not ((spec := importlib.util.find_spec(name)) and spec.origin):
            raise UsageError(f"--track {name} needs its package: run `pip install {name}`")
    return [TRACKERS[name]() for name in dict.fromkeys(names)]
