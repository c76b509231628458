"""`harness export`: a finished run as a program that plain PyTorch loads."""

import inspect
import io
import json
import logging
import traceback
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr, suppress
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.export import Dim, ExportedProgram

from benchmarks.files import replacing
from benchmarks.scenarios import TaskSequence
from harness.engine.batch import Batch
from harness.engine.learner import class_scores
from harness.engine.randomness import generators_kept
from harness.errors import UsageError, writing
from harness.output import refuse_to_replace
from harness.use.restoring import FinishedRun
from methods import Method

SUFFIX = ".pt2"
CLASS_NAMES = "class_names.json"
_FIXED_BATCH = "Constraints violated"
_TRACED_BATCH = 2
_CHECKED_BATCHES = (1, 3)


class _Scorer(nn.Module):
    """The method is not a submodule, so that a program holds just the tensors that scoring reads."""

    def __init__(self, method: Method, sequence: TaskSequence) -> None:
        super().__init__()
        self._score = lambda pixels: class_scores(method.score(Batch(method.backbone, pixels)), sequence)

    def forward(self, pixels: Tensor) -> Tensor:
        return self._score(pixels)


def export_run(run: FinishedRun, file: Path) -> None:
    """Write the program. It computes in fp32 on the CPU, whatever the run used, since every machine can do that."""
    if file.suffix != SUFFIX or file.is_dir():
        raise UsageError(f"torch.export.load expects a file whose name ends in {SUFFIX}, such as model{SUFFIX}")
    refuse_to_replace(file, "a program that was exported here", _is_exported)
    with generators_kept():
        method = run.method(run.backbone(torch.device("cpu"), portable=True)).requires_grad_(False)
        scorer = _Scorer(method, run.sequence())
        program = _traced(scorer, method, run.entry.title)
        _verify(program, scorer, method, run.entry.title)
    # Stack traces hold paths of this machine.
    for module in program.graph_module.modules():
        for node in module.graph.nodes if isinstance(module, torch.fx.GraphModule) else ():
            node.meta.pop("stack_trace", None)
    with writing(file, "Choose another file"), replacing(file) as temporary, temporary.open("wb") as stream:
        torch.export.save(program, stream, extra_files={CLASS_NAMES: json.dumps(run.class_names)})


def _is_exported(file: Path) -> bool:
    with suppress(OSError, zipfile.BadZipFile), zipfile.ZipFile(file) as archive:
        return any(name.endswith(CLASS_NAMES) for name in archive.namelist())
    return False


def _noise(method: Method, count: int) -> Tensor:
    return torch.rand(count, 3, method.backbone.image_size, method.backbone.image_size)


def _traced(scorer: _Scorer, method: Method, title: str) -> ExportedProgram:
    example, shapes = _noise(method, _TRACED_BATCH), {"pixels": {0: Dim("images")}}
    # What scoring computes only once, as a text tower does, then enters the program as a constant.
    scorer(example)
    try:
        with _quietly():
            return torch.export.export(scorer, (example,), dynamic_shapes=shapes, strict=False)
    # The tracer has many kinds of error, and a method's own code may raise any.
    except Exception as error:
        if _FIXED_BATCH in str(error):
            # Python's `len` fixes the batch size at the example's. The strict tracer is slower, but can follow it.
            with suppress(Exception), _quietly():
                return torch.export.export(scorer, (example,), dynamic_shapes=shapes, strict=True)
        raise UsageError(_refusal(title, _cause(error, method))) from error


def _cause(error: Exception, method: Method) -> str:
    own = {inspect.getfile(kind.score) for kind in type(method).__mro__ if hasattr(kind, "score")}
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in own]
    place = f", at `{frames[-1].line}` in {Path(frames[-1].filename).name}:{frames[-1].lineno}" if frames else ""
    if "DataDependent" in type(error).__name__:
        return f"the steps of its scoring depend on the images{place}, and a program has one fixed series of steps"
    if _FIXED_BATCH in str(error):
        return "it fixes the batch size when it is traced; write x.shape[0] for len(x), and gather for take_along_dim"
    summary = str(error).strip().partition("\n")[0]
    return f"torch.export cannot follow its scoring{place} ({type(error).__name__}: {summary})"


def _refusal(title: str, cause: str) -> str:
    return f"{title} cannot be exported: {cause}. Use harness.load or harness predict"


@torch.no_grad()
def _verify(program: ExportedProgram, scorer: _Scorer, method: Method, title: str) -> None:
    """Compare the program with the method, since a trace may have frozen a choice or a random draw."""
    spaces = {getattr(node.target, "namespace", "aten") for node in program.graph.nodes}
    if foreign := spaces - {"aten", "prims", "higher_order"}:
        raise UsageError(_refusal(title, f"it uses operators of {min(foreign)}, which plain PyTorch may lack"))
    exported = program.module()
    for count in _CHECKED_BATCHES:
        pixels = _noise(method, count)
        expected = scorer(pixels)
        if not (exported(pixels) - expected).abs().max() <= 1e-4 * expected.abs().max():
            raise UsageError(_refusal(title, f"its traced program gives other scores for a batch of {count}"))


@contextmanager
def _quietly() -> Iterator[None]:
    """Silence the tracer, which prints its whole graph when it fails."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        with redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)
