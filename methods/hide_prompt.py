"""HiDe-Prompt (Wang et al., NeurIPS 2023): a prefix for each task, a trained router, and heads retrained on samples."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import (
    Attachment,
    Backbone,
    Count,
    Fraction,
    Group,
    Hooks,
    Images,
    Method,
    NonNegative,
    Positive,
    PositiveCount,
    Schedule,
    Settings,
    Task,
    TaskHeads,
    Terms,
    adam,
    constant_schedule,
    cosine_schedule,
    initial_head,
    initial_prompts,
    k_means,
    require_blocks,
    step_schedule,
    train,
)

TEMPERATURE = 0.8
JITTER = 1e-4
CLIP_NORM = 1.0


class HiDePromptSettings(Settings, frozen=True):
    batch_size: PositiveCount = 192

    router_epochs: Count = 20
    router_lr: Positive = 4.6875e-5

    epochs: Count = 50
    lr: Positive = 2.8125e-3
    head_lr_scale: Positive = 0.1
    schedule: Literal["step", "cosine"] = "step"
    decay_epochs: PositiveCount = 30
    final_lr: NonNegative = 1e-5
    blocks: PositiveCount = 5
    length: PositiveCount = 5
    ensemble_weight: Fraction = 0.01
    contrast_weight: NonNegative = 0.1
    contrast_group: PositiveCount = 24

    clusters: PositiveCount = 10
    head_epochs: Count = 30
    head_lr: Positive = 0.005
    head_samples: PositiveCount = 120
    router_replay_lr: Positive = 4.6875e-4
    router_samples: PositiveCount = 24


class Router(nn.Module):
    """Predicts an image's class from its plain feature. The class names the task whose prompt is used."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.up = initial_head("wide", width, 2 * width)
        self.down = initial_head("wide", 2 * width, width)
        self.norm = nn.LayerNorm(width)
        self.heads = TaskHeads()

    def hidden(self, features: Tensor) -> Tensor:
        return self.norm(features + self.down(F.gelu(self.up(features))))

    def forward(self, features: Tensor) -> Tensor:
        return self.heads(self.hidden(features))


class Prompt(Attachment):
    """Gives the attention of the first blocks extra keys and values."""

    def __init__(self, backbone: Backbone, settings: HiDePromptSettings) -> None:
        super().__init__()
        self.depth = backbone.depth
        self.prefixes = initial_prompts("wide", settings.blocks, 2, settings.length, backbone.width)

    def hooks(self) -> list[Hooks]:
        return self.hooks_with(self.prefixes)

    def hooks_with(self, prefixes: Tensor) -> list[Hooks]:
        prompted = [Hooks(prefix=(keys[None], values[None])) for keys, values in prefixes]
        return prompted + [Hooks()] * (self.depth - len(prompted))


class Ensemble(Attachment):
    """Blends the prompt that is being trained with the mean of the earlier tasks' prompts."""

    def __init__(self, prompt: Prompt, earlier: list[Prompt], weight: float) -> None:
        super().__init__()
        self.prompt, self.weight = prompt, weight
        self.earlier = torch.stack([old.prefixes.detach() for old in earlier]).mean(0) if earlier else None

    def prefixes(self) -> Tensor:
        return self.prompt.prefixes if self.earlier is None else self.prompt.prefixes.lerp(self.earlier, self.weight)

    def hooks(self) -> list[Hooks]:
        return self.prompt.hooks_with(self.prefixes())


class Clusters(nn.Module):
    """Keeps a diagonal Gaussian for each k-means cluster of each class's features."""

    means: Tensor
    variances: Tensor
    labels: Tensor

    def __init__(self, width: int, per_class: int) -> None:
        super().__init__()
        self.per_class = per_class
        self.register_buffer("means", torch.empty(0, width))
        self.register_buffer("variances", torch.empty(0, width))
        self.register_buffer("labels", torch.empty(0, dtype=torch.int64))

    def add_classes(self, features: Tensor, labels: Tensor, classes: range) -> None:
        for label in classes:
            rows = features[labels == label]
            # A small class gets fewer clusters, since those of one image are not replayed.
            _, cluster_of_row = k_means(rows, max(1, min(self.per_class, len(rows) // 2)))
            clusters = [rows[cluster_of_row == number].double() for number in dict.fromkeys(cluster_of_row.tolist())]
            means = torch.stack([members.mean(0) for members in clusters])
            variances = torch.stack([members.var(0, correction=0) for members in clusters])
            self.means = torch.cat([self.means, means.float()])
            self.variances = torch.cat([self.variances, variances.float()])
            self.labels = F.pad(self.labels, (0, len(clusters)), value=label)

    def replayed(self) -> Tensor:
        """Return the numbers of the clusters that have some spread, and of all those whose class has no such one."""
        has_spread = self.variances.any(1)
        return (has_spread | ~torch.isin(self.labels, self.labels[has_spread])).nonzero()[:, 0]


@dataclass(frozen=True)
class Replay:
    """Each epoch shuffles `size` samples of every cluster, and serves only the first `steps` batches of that size."""

    clusters: Clusters
    size: int
    steps: int
    generator: torch.Generator

    def __len__(self) -> int:
        return self.steps

    def __iter__(self) -> Iterator[tuple[Tensor, Tensor]]:
        chosen, noise = self.draw()
        samples = self.clusters.means[chosen] + (self.clusters.variances[chosen] + JITTER).sqrt() * noise
        return zip(samples.split(self.size), self.clusters.labels[chosen].split(self.size), strict=True)

    def draw(self) -> tuple[Tensor, Tensor]:
        """Return the cluster and the standard normal noise of each sample that is served."""
        replayed, device = self.clusters.replayed(), self.generator.device
        order = torch.randperm(len(replayed) * self.size, generator=self.generator, device=device)
        chosen = replayed[order[: self.steps * self.size] // self.size]
        return chosen, torch.randn(len(chosen), self.clusters.means.shape[1], generator=self.generator, device=device)


def contrastive_loss(old_means: Tensor, features: Tensor, group: int) -> Tensor:
    """Push the features apart from each other and from the old means, within each group as on one of several GPUs."""
    losses = []
    for part in features.split(group):
        rows = torch.cat([old_means, part])
        losses.append(F.cross_entropy(rows @ rows.T / TEMPERATURE, torch.arange(len(rows), device=rows.device)))
    return torch.stack(losses).mean()


def lagging_schedule(settings: HiDePromptSettings) -> Schedule:
    """The released code sets each epoch's rate from the number of the epoch before."""
    falls = range(settings.decay_epochs, settings.epochs, settings.decay_epochs)
    schedule = cosine_schedule if settings.schedule == "cosine" else step_schedule(falls)
    return lambda epoch, epochs: schedule(max(epoch - 1, 0), epochs)


class HiDePrompt(Method):
    title = "HiDe-Prompt"
    version = 1
    family = "Prompts"
    epoch_settings = ("epochs", "router_epochs")
    Settings = HiDePromptSettings
    settings: HiDePromptSettings

    def __init__(self, settings: HiDePromptSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        require_blocks(backbone, settings.blocks, "blocks")
        self.router, self.prompts, self.heads = Router(backbone.width), nn.ModuleList(), TaskHeads()
        self.plain_clusters = Clusters(backbone.width, settings.clusters)
        self.prompted_clusters = Clusters(backbone.width, settings.clusters)

    def grow(self, classes: range) -> None:
        self.prompts.append(Prompt(self.backbone, self.settings))
        self.heads.append(initial_head("wide", self.backbone.width, len(classes)))
        self.router.heads.append(initial_head("wide", self.backbone.width, len(classes)))

    def learn(self, task: Task) -> None:
        s, images = self.settings, task.images
        # Task-identity inference.
        self.train_router(task)
        self.plain_clusters.add_classes(images.features(), images.labels, task.classes)
        self.replay(task, "router replay", self.router, self.plain_clusters, s.router_replay_lr, s.router_samples)
        # Within-task prediction.
        self.train_prompt(task)
        self.prompted_clusters.add_classes(images.features(self._prompts()[-1]), images.labels, task.classes)
        # Task-adaptive prediction.
        self.replay(task, "head", self.heads, self.prompted_clusters, s.head_lr, s.head_samples)

    def train_router(self, task: Task) -> None:
        s, router, head = self.settings, self.router, self.router.heads[-1]

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            return {"cls": F.cross_entropy(head(router.hidden(self.backbone(pixels))), labels - task.classes.start)}

        train(
            task,
            "router",
            groups=[Group(layer, s.router_lr) for layer in (router.up, router.down, router.norm, head)],
            batches=task.images.batches(s.batch_size, stream="router"),
            loss=loss,
            epochs=s.router_epochs,
            schedule=constant_schedule,
            optimizer=adam,
            clip_norm=CLIP_NORM,
        )

    def train_prompt(self, task: Task) -> None:
        s, head = self.settings, self.heads[-1]
        *earlier, prompt = self._prompts()
        if earlier:
            prompt.load_state_dict(earlier[-1].state_dict())
        ensemble = Ensemble(prompt, earlier, s.ensemble_weight)

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            features = self.backbone(pixels, ensemble)
            contrast = contrastive_loss(self.prompted_clusters.means, features, s.contrast_group)
            classification = F.cross_entropy(head(features), labels - task.classes.start)
            return {"cls": classification, "contrast": (s.contrast_weight, contrast)}

        floor = s.final_lr if s.schedule == "cosine" else 0.0
        train(
            task,
            "prompt",
            groups=[Group(prompt, s.lr, final_lr=floor), Group(head, s.head_lr_scale * s.lr, final_lr=floor)],
            batches=task.images.batches(s.batch_size),
            loss=loss,
            epochs=s.epochs,
            schedule=lagging_schedule(s),
            optimizer=adam,
            clip_norm=CLIP_NORM,
        )
        with torch.no_grad():
            prompt.prefixes.copy_(ensemble.prefixes())

    def replay(self, task: Task, phase: str, classifier: nn.Module, clusters: Clusters, lr: float, size: int) -> None:
        """Retrain a classifier over all seen classes, with one step in each epoch for every earlier class."""
        if task.index == 0:
            return

        def loss(features: Tensor, labels: Tensor) -> Terms:
            return {"cls": F.cross_entropy(classifier(features), labels)}

        batches = Replay(clusters, size, task.classes.start, task.generator(phase, self.backbone.device))
        train(task, phase, groups=[Group(classifier, lr)], batches=batches, loss=loss, epochs=self.settings.head_epochs)

    def choose_tasks(self, images: Images) -> Tensor:
        return self.task_of_class()[self.router(images.features()).argmax(1)]

    def score(self, images: Images) -> Tensor:
        chosen, prompts = self.choose_tasks(images), self._prompts()
        scores = self.plain_clusters.means.new_empty(len(images), self.seen_classes)
        for index in chosen.unique().tolist():
            rows = chosen == index
            scores[rows] = self.heads(images.subset(rows).features(prompts[index]))
        return scores

    @classmethod
    def caveat(cls, settings: HiDePromptSettings) -> str:
        return "no test-batch mixing"

    def _prompts(self) -> list[Prompt]:
        return [prompt for prompt in self.prompts if isinstance(prompt, Prompt)]
