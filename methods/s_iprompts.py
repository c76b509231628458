"""S-iPrompts (Wang et al., NeurIPS 2022): a prompt and a head for each domain, chosen by the nearest cluster centre."""

from typing import Annotated

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import (
    Attachment,
    Backbone,
    Count,
    Group,
    Hooks,
    Images,
    Method,
    NonNegative,
    Positive,
    PositiveCount,
    Settings,
    Task,
    Terms,
    added,
    k_means,
    train,
    uniform,
)


class SiPromptsSettings(Settings, frozen=True):
    epochs: Count = 30
    lr: Positive = 0.01
    weight_decay: NonNegative = 2e-4
    first_epochs: Count = 30
    first_lr: Positive = 0.01
    first_weight_decay: NonNegative = 5e-4
    batch_size: PositiveCount = 128
    length: PositiveCount = 10
    centres: PositiveCount = 5
    prompt_scale: Annotated[Positive, added(1.0)] = 1.0


class Prompt(Attachment):
    """Adds tokens to the first block's input after the class token, with no position embedding."""

    def __init__(self, backbone: Backbone, length: int, scale: float) -> None:
        super().__init__()
        self.depth, self.scale = backbone.depth, scale
        self.tokens = nn.Parameter(uniform(length, backbone.width, fan=backbone.width))

    def hooks(self) -> list[Hooks]:
        return [Hooks(before=self.insert)] + [Hooks()] * (self.depth - 1)

    def insert(self, tokens: Tensor) -> Tensor:
        prompt = (self.scale * self.tokens).expand(len(tokens), -1, -1)
        return torch.cat([tokens[:, :1], prompt, tokens[:, 1:]], 1)


def cluster_centres(rows: Tensor, count: int) -> Tensor:
    """Return `count` centres of k-means. With fewer distinct rows than that, some centres repeat."""
    centres, _ = k_means(rows, count)
    return centres[torch.arange(count) % len(centres)]


class SiPrompts(Method):
    """Each domain has its own block of labels, and so its own head."""

    title = "S-iPrompts"
    version = 1
    family = "Prompts"
    Settings = SiPromptsSettings
    settings: SiPromptsSettings
    centres: Tensor
    """The shape is [domains, centres, width]."""

    def __init__(self, settings: SiPromptsSettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        self.prompts, self.heads = nn.ModuleList(), nn.ModuleList()
        self.register_buffer("centres", torch.empty(0, settings.centres, backbone.width))

    def grow(self, classes: range) -> None:
        self.prompts.append(Prompt(self.backbone, self.settings.length, self.settings.prompt_scale))
        self.heads.append(nn.Linear(self.backbone.width, len(classes)))

    def learn(self, task: Task) -> None:
        self.train_prompt(task)
        self.centres = torch.cat([self.centres, cluster_centres(self.crop_features(task), self.settings.centres)[None]])

    def train_prompt(self, task: Task) -> None:
        s, prompt, head = self.settings, self._prompt(task.index), self.heads[task.index]

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            return {"cls": F.cross_entropy(head(self.backbone(pixels, prompt)), labels - task.classes.start)}

        first = task.index == 0
        rates = (s.first_lr, s.first_weight_decay) if first else (s.lr, s.weight_decay)
        groups, batches = [Group(prompt, *rates), Group(head, *rates)], task.images.batches(s.batch_size)
        train(task, "prompt", groups=groups, batches=batches, loss=loss, epochs=s.first_epochs if first else s.epochs)

    @torch.no_grad()
    def crop_features(self, task: Task) -> Tensor:
        """Return the plain features of one random crop of each image, at unit length."""
        batches = task.images.batches(self.settings.batch_size, stream="centres")
        return F.normalize(torch.cat([self.backbone(pixels) for pixels, _ in batches]))

    def distances(self, images: Images) -> Tensor:
        """Return each image's distance to each domain's nearest centre. As released it is L1, unlike the k-means."""
        queries = F.normalize(images.features())
        return torch.stack([torch.cdist(queries, centres, p=1).amin(1) for centres in self.centres], 1)

    def score(self, images: Images) -> Tensor:
        return self.score_in(images, self.distances(images).argmin(1))

    def score_in(self, images: Images, domains: Tensor) -> Tensor:
        """Each image is scored by one domain's prompt and head. All other labels rank below that head's."""
        scores = self.centres.new_empty(len(images), self.seen_classes)
        for domain in domains.unique().tolist():
            rows, labels = domains == domain, self.tasks[domain]
            logits = self.heads[domain](images.subset(rows).features(self._prompt(domain)))
            scores[rows] = logits.amin(1, keepdim=True) - 1
            scores[rows, labels.start : labels.stop] = logits
        return scores

    def _prompt(self, domain: int) -> Prompt:
        prompt = self.prompts[domain]
        assert isinstance(prompt, Prompt)
        return prompt
