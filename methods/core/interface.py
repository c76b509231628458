"""What a method implements, and what it may ask of the harness."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, Literal, Protocol, Self

import torch
from torch import Tensor, nn

from methods.core.settings import Settings
from methods.vit.adapter import Attachment
from methods.vit.backbone import Backbone, Encoder


class Batches(Protocol):
    """(inputs, labels) pairs. Each iteration is a new epoch."""

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]: ...


class Images(Protocol):
    """Unlabelled images in the test view."""

    def __len__(self) -> int: ...

    def features(self, encoder: Encoder = None) -> Tensor:
        """Return cached features, [images, width], under an adapter, a tuned copy or the plain backbone."""

    def pixels(self, batch_size: int) -> Iterator[Tensor]:
        """Yield the images themselves, in order, for what `features` cannot express."""

    def layer_inputs(self, attachment: Attachment | None = None) -> Iterator[list[Tensor]]:
        """Yield `Backbone.layer_inputs` for each batch, in order and in eval mode. They are not cached."""

    def subset(self, rows: Tensor | Sequence[int]) -> Self:
        """Return the images at these row numbers, or where this mask is true."""


class TrainingImages(Images, Protocol):
    @property
    def labels(self) -> Tensor:
        """Return each image's position in the class order."""

    def batches(
        self, batch_size: int, *, stream: str = "train", views: int = 1, strong: bool = False, drop_last: bool = False
    ) -> Batches:
        """Return shuffled batches in the train view, drawn from the named random stream.

        A stream goes on from call to call, so no epoch is repeated.
        With several views a batch holds all first views, then all second views, with the labels repeated.
        `strong` adds brightness jitter and AutoAugment.
        `drop_last` leaves out a short last batch, unless it is the only one.
        """


class Monitor(Protocol):
    """Where the training loop reports."""

    def begin_phase(self, name: str, parameters: Sequence[Tensor], epochs: int, steps_per_epoch: int) -> None: ...

    def add_steps(self, terms: Sequence[str], losses: Tensor) -> None:
        """`losses` is [steps, terms], on the CPU."""

    def found_idle(self, parameters: Mapping[str, Tensor]) -> None:
        """Hear which parameters were to be trained, and got no gradient in the whole phase."""

    def note(self, text: str) -> None: ...

    def end_epoch(self) -> bool:
        """Hear that an epoch has ended, and return whether the phase should end there."""

    def end_phase(self) -> None: ...


class Task(Protocol):
    """One task's classes and training images. It offers no test image and no earlier task."""

    index: int
    classes: range
    names: list[str]
    """Of `classes`."""
    domain: str
    """Empty unless each task is a domain."""
    cuda_graphs: bool
    dtype: torch.dtype

    @property
    def images(self) -> TrainingImages: ...

    @property
    def monitor(self) -> Monitor: ...

    def with_exemplars(self) -> TrainingImages:
        """Return `images`, followed by the exemplars that were kept in earlier tasks."""

    def keep(self, rows: Tensor | Sequence[int]) -> None:
        """Put these rows of `images` in the memory, within the method's `exemplars_per_class`."""

    def generator(self, stream: str, device: torch.device | str = "cpu") -> torch.Generator:
        """Return a new generator at the start of this task's named random stream."""

    def report(self, name: str, value: float) -> None:
        """Put a number in the record."""

    def note(self, text: str) -> None:
        """Put a warning in the run's output, its record and its tables. A repeated one stands once."""


class Method(nn.Module):
    """A class-incremental learner. Its parameters and buffers are its state; the backbone is not part of it."""

    title: ClassVar[str] = ""
    version: ClassVar[int] = 1
    """Raised whenever a change to the code changes results."""
    Settings: ClassVar[type[Settings]] = Settings
    epoch_settings: ClassVar[tuple[str, ...]] = ("epochs", "first_epochs")
    """The settings that `--epochs` sets, where the method has them."""
    family: ClassVar[str] = "Others"
    bound: ClassVar[bool] = False
    """A reference row, which competes with no method."""
    all_at_once: ClassVar[bool] = False
    """It gets all classes as one task, whatever the split."""
    needs: ClassVar[tuple[Literal["total_tasks", "total_classes"], ...]] = ()
    """What it must know in advance. A finished run of such a method cannot be extended."""
    domain_labels: ClassVar[tuple[Literal["shared", "pairs"], ...]] = ("pairs",)
    """Its forms over domains, the default first. With `shared`, it can learn the same classes in every task."""
    reads_text: ClassVar[bool] = False
    """It uses `backbone.text`. Its class names are then made readable, and with its templates they name the run."""
    published_templates: ClassVar[tuple[str, ...]] = ()
    """Its authors' own, in place of those of the shipped benchmarks."""
    templates: Sequence[str] = ("a photo of a {}.",)
    """The run's, from the first `grow` on. This value is for data that has none."""
    total_tasks: int
    """Known from the first `grow` on."""

    def __init__(self, settings: Any, backbone: Backbone, total_classes: int) -> None:
        super().__init__()
        self.settings = settings
        self.backbone = backbone
        self.total_classes = total_classes
        self.tasks: list[range] = []
        self.class_names: list[str] = []
        """By label, of the classes seen so far."""

    def grow(self, classes: range) -> None:
        """Create the modules that a task adds. Called before `learn`, and again for each task before `restore`."""

    def learn(self, task: Task) -> None:
        raise NotImplementedError(f"{type(self).__name__} must define learn(self, task)")

    def score(self, images: Images) -> Tensor:
        """Return [images, seen classes], where the largest wins. Change nothing, and treat each image on its own."""
        raise NotImplementedError(f"{type(self).__name__} must define score(self, images)")

    def state(self) -> dict[str, Any]:
        """Return all that later tasks and scoring need, as tensors and JSON values."""
        return dict(self.state_dict())

    def restore(self, state: dict[str, Any]) -> None:
        """Take back what `state` gave. Buffers take their saved shapes, so `learn` may extend them."""
        for name, buffer in self.named_buffers():
            if name in state:
                buffer.data = torch.empty_like(state[name], device=buffer.device)
        self.load_state_dict(state)

    @classmethod
    def exemplars_per_class(cls, settings: Any) -> int:
        return 0

    @classmethod
    def caveat(cls, settings: Any) -> str | None:
        """Return a few words to show beside every result, where the method's name alone would mislead."""
        return None

    def begin_task(self, classes: range, names: Sequence[str] = ()) -> None:
        self.tasks.append(classes)
        self.class_names[classes.start :] = names or map(str, classes)
        self.grow(classes)
        self.to(self.backbone.device).eval()

    @property
    def seen_classes(self) -> int:
        return self.tasks[-1].stop if self.tasks else 0

    def task_of_class(self) -> Tensor:
        """Return, for each seen class, the index of the task that brought it."""
        return torch.tensor([t for t, classes in enumerate(self.tasks) for _ in classes], device=self.backbone.device)
