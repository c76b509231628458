"""One run in its folder: starts it, resumes it, or finds it finished."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from msgspec import to_builtins

from benchmarks.feature_files import FeatureFiles
from benchmarks.files import write_atomically
from harness import records
from harness.engine import costs, machine, states
from harness.engine.checkpoint import Checkpoint, load_checkpoint, save_checkpoint, state_bytes
from harness.engine.compiling import compiling
from harness.engine.guards import locked, noting_failure, saving
from harness.engine.history import History
from harness.engine.learner import Learner
from harness.engine.listening import Listener, RunInfo
from harness.engine.loader import Loader
from harness.engine.monitor import RunMonitor
from harness.engine.progress import Progress, remove_progress
from harness.engine.run_log import RunLog
from harness.engine.trackers import trackers
from harness.errors import DamagedFile, Problems
from harness.records import Record
from harness.scored_images import write_scored_images
from harness.spec.devices import DTYPES, find_device
from harness.spec.folders import Runs
from harness.spec.identity import PROTOCOL_VERSION
from harness.spec.job import Job, make_job
from harness.spec.method_copies import write_copy
from harness.spec.options import Options, Places
from harness.spec.plan import Planner
from harness.spec.resources import Resources
from harness.spec.seal import source_digest
from harness.stored_predictions import Predictions, outcome_of
from harness.terminal import first_few, say, silence
from methods import Backbone, TextTower
from methods.weights.loading import load_vit
from methods.weights.text_loading import load_text_tower


def run(
    options: Options,
    places: Places,
    quiet: bool = False,
    fresh: bool = False,
    listeners: Sequence[Listener] = (),
    method_class: object = None,
) -> Record:
    problems, device, tell = Problems(), find_device("cpu"), silence if quiet else say
    with problems.noting():
        device = find_device(places.device)
    with problems.noting():
        plan = Planner(device, method_class=method_class).plan(options)
    with problems.noting():
        tracking = trackers(options.track)
    problems.raise_if_any()
    resources = Resources(places.data_dir, tell)
    job = make_job(plan, resources, Runs(places.out))
    if not fresh and (record := finished_record(job, job.folder)):
        tell("This run had finished, so nothing was trained. To train it again, add --fresh.")
        tell_again(job, record, [*tracking, *listeners], tell)
        write_scored_images(job.folder, job.scored_images())
        return record
    return run_job(job, resources, job.folder, quiet, fresh, listeners)


def run_job(
    job: Job, resources: Resources, folder: Path, quiet: bool, fresh: bool = False, listeners: Sequence[Listener] = ()
) -> Record:
    plan, log = job.plan, RunLog(folder / records.LOG, quiet)
    listeners = [*trackers(plan.options.track), *listeners]
    machine.use_device(plan.device)
    machine.reset_peak_memory(plan.device)
    notes: list[str] = []
    vit = load_vit(job.weights.files, plan.options.image_side, notes.append)
    text = load_text_tower(job.weights.files) if job.identity.wording else None
    loader = Loader(job.pixels(resources), plan.options.image_side, plan.device, view=job.description.view)
    with locked(folder, log.say):
        if fresh:
            start_over(folder)
        elif _lacks_states(job, folder):
            log.say("This run did not keep the state after each task, so it is trained again from its first task.")
            start_over(folder)
        elif record := finished_record(job, folder):
            tell_again(job, record, listeners, log.say)
            return record
        with noting_failure(folder, plan), compiling(log.say) if plan.options.compile else nullcontext():
            return _learn(job, _backbone(job, vit, text), loader, _kept(job, resources), folder, log, listeners, notes)


def tell_again(job: Job, record: Record, listeners: Sequence[Listener], say: Callable[[str], None]) -> None:
    """Replay a finished run's results to the listeners."""
    info = _info(job, job.folder, len(record.measured.accuracy))
    with RunMonitor(torch.device("cpu"), History(), say).telling(listeners, info, record.measured):
        pass


def _info(job: Job, folder: Path, tasks_done: int) -> RunInfo:
    return RunInfo(folder.name, folder, job.description.to_dict() | to_builtins(job.identity), tasks_done)


def _backbone(job: Job, vit: Any, text: TextTower | None) -> Backbone:
    plan = job.plan
    options, dtype = plan.options, DTYPES[plan.precision]
    return Backbone(vit, plan.device, dtype, options.compile, options.save_memory, job.identity.normalise, text=text)


def _kept(job: Job, resources: Resources) -> FeatureFiles:
    computer = [machine.versions(), machine.hardware(job.plan.device), job.plan.options.compile]
    facts = [job.weights.digest, job.data.dataset.decoding, PROTOCOL_VERSION, job.plan.edits, *computer]
    return FeatureFiles(resources.library.cache_dir, facts)


def start_over(folder: Path) -> None:
    (folder / records.CHECKPOINT).unlink(missing_ok=True)
    remove_progress(folder)
    states.remove_states(folder)
    with suppress(FileNotFoundError):
        (folder / records.RECORD).replace(folder / records.EARLIER_RECORD)


def _lacks_states(job: Job, folder: Path) -> bool:
    return job.plan.options.keep_states and states.lacks_states(folder, len(job.sequence.tasks))


def finished_record(job: Job, folder: Path) -> Record | None:
    """A damaged record counts as absent: the last checkpoint holds all that is needed to write it again."""
    if _lacks_states(job, folder):
        return None
    with suppress(DamagedFile):
        if (folder / records.RECORD).exists() and (record := records.read_record(folder)).context.hash == job.hash:
            return replace(record, description=job.description).with_findings(job.data_findings())
    return None


def _learn(
    job: Job,
    backbone: Backbone,
    loader: Loader,
    kept: FeatureFiles,
    folder: Path,
    log: RunLog,
    listeners: Sequence[Listener],
    notes: list[str],
) -> Record:
    plan, sequence, checkpoint = job.plan, job.sequence, folder / records.CHECKPOINT
    _announce(job, folder, log)
    method, options = plan.entry.method, plan.options
    learner = Learner(
        method, plan.settings, backbone, sequence, loader, options.seed, options.cuda_graphs, kept, job.identity.wording
    )
    history = _resume(learner, checkpoint, job.hash, log) if checkpoint.exists() else History()
    kept.rows_read = history.cached_features
    predictions = Predictions.resumed(folder, sequence, learner.tasks_done)
    with saving(folder):
        write_copy(folder, job.name.method_text)
        write_scored_images(folder, job.scored_images())
        if (trained := job.training_side()) is not None:
            write_atomically(folder / records.TRAINING_SIDE, "\n".join(sorted(trained)).encode())

    stored = history.measurements(learner.budget) if learner.tasks_done else None
    monitor = RunMonitor(plan.device, history, log.say, log.show)
    log.start([len(task.train) for task in sequence.tasks])
    with monitor.telling(listeners, _info(job, folder, learner.tasks_done), stored):
        for index, task in list(enumerate(sequence.tasks))[learner.tasks_done :]:
            log.begin_task(index)
            monitor.begin_task(index)
            for note in notes:
                monitor.note(note)
            progress = Progress(folder, index, options.save_every, monitor, log.say)
            history.reported.append(learner.learn_next_task(monitor, progress))
            costs.add_learning_costs(history, learner, kept)
            monitor.time_as("score")
            scored = learner.score_seen_classes()
            outcome, scores = outcome_of(scored.scores[scored.rows.argsort()].numpy(), sequence, index)
            history.add_outcome(outcome, classes=scored.scores.shape[1])
            history.passes_per_test_image = scored.passes_per_image
            history.runs_on_device = max(history.runs_on_device, machine.runs_on_device())
            history.cached_features = kept.rows_read
            costs.add_scoring_costs(history, learner, kept, monitor)
            monitor.time_as("save")
            learner.require_complete_state()
            with saving(folder):
                predictions.add(index, outcome)
                predictions.write(folder)
                scores.write(folder, index)
                _save(learner, history, checkpoint, job.hash, options.keep_states)
            monitor.end_task(history.measurements(learner.budget), index)
            reach = f"after {task.domain}" if task.domain else f"on {task.labels.stop} classes"
            log.end_task(f"accuracy {history.accuracy[-1]:.2f}% {reach}")
        monitor.time_as("save")
        context = _context(job, folder, predictions)
        record = Record(context, job.description, job.name.identity, history.measurements(learner.budget), folder)
        with saving(folder):
            records.write_record(record)
    return record


def _context(job: Job, folder: Path, predictions: Predictions) -> records.Context:
    plan, sequence = job.plan, job.sequence
    return records.Context(
        format=records.FORMAT,
        run=folder.name,
        hash=job.hash,
        class_names=list(sequence.class_names),
        task_classes=[list(task.classes) for task in sequence.tasks if task.domain],
        train_images=len(sequence.train),
        test_images=len(sequence.test),
        data_notes=job.data_notes(),
        data_findings=job.data_findings(),
        pixel_bits=job.data.dataset.pixel_bits,
        versions=machine.versions(),
        source_digest=source_digest(),
        hardware=machine.hardware(plan.device),
        commit=machine.commit(),
        predictions=predictions.digest if predictions.kept else None,
        predicted_tasks=len(predictions.kept),
    )


def _announce(job: Job, folder: Path, log: RunLog) -> None:
    description, plan = job.description, job.plan
    log.say(
        f"{description.headline}: {len(job.sequence.train):,} training images, "
        f"{description.backbone} at {plan.options.image_side} px, {plan.precision} on {plan.device}\nFolder: {folder}"
    )
    for note in job.data_notes():
        log.say(f"Data: {note}")
    for finding in job.data_findings():
        log.say(f"Warning: {finding.text}")
    if plan.edits:
        log.say(f"Edited since their release, so this is a run of its own: {first_few(list(plan.edits))}")


def _resume(learner: Learner, path: Path, run_hash: str, log: RunLog) -> History:
    _, state, history = load_checkpoint(path, run_hash)
    learner.restore(len(history.accuracy), state, history.memory, history.learned_values)
    log.say(f"Resuming after task {learner.tasks_done}")
    return history


def _save(learner: Learner, history: History, path: Path, run_hash: str, keep_states: bool) -> None:
    state = learner.method.state()
    history.learned_values = learner.learned_values
    history.memory = learner.memory
    history.exemplar_bytes = sum(learner.sequence.train[row].pixel_bytes for row in learner.memory)
    history.kept_bytes = state_bytes(state) + history.exemplar_bytes
    history.peak_memory_bytes = max(history.peak_memory_bytes, machine.peak_memory(learner.backbone.device))
    if keep_states or states.keeps_states(path.parent):
        save_checkpoint(states.state_path(path.parent, learner.tasks_done), Checkpoint(run_hash, state, history))
    save_checkpoint(path, Checkpoint(run_hash, state, history))
    remove_progress(path.parent)
