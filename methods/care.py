"""CaRE (Lou, Fu and Yu, ICML 2026): an expert, a router and a probe for each task in every block, routed by entropy."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Literal, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from methods import (
    Attachment,
    Backbone,
    ClassGaussians,
    CosineHead,
    Fraction,
    Group,
    Hooks,
    Images,
    Method,
    PositiveCount,
    Schedule,
    SetupError,
    Task,
    Terms,
    cosine_schedule,
    elsewhere,
    margin_loss,
    merged,
    train,
    uniform,
)
from methods.tuna import AlignedSettings, align_head, entropy, surest

MOST_TASKS_IN_ENSEMBLE = 61


class CaRESettings(AlignedSettings, frozen=True):
    mean_scaling: Annotated[Literal["unscaled", "released", "ssiat"], elsewhere("unscaled")] = "released"
    shared_bottleneck: PositiveCount = 64
    shared_pull: Fraction = 0.999
    routers: PositiveCount = 2
    experts_per_router: PositiveCount = 3
    probe_loss: Literal["full", "plain"] = "full"
    two_phases: bool = True

    # Where the released code (these defaults) and the paper differ.
    single_pass: bool = False
    route_from: Literal["expert", "token"] = "expert"

    def phases(self, task_index: int) -> list[tuple[int, Schedule]]:
        """Return each phase's epochs and schedule. With two phases, the rate falls to a half and then to 0."""
        if task_index == 0 or not self.two_phases:
            return [(self.epochs, cosine_schedule)]
        half = 1 if self.epochs == 1 else self.epochs // 2
        return [(half, lambda *at: (1 + cosine_schedule(*at)) / 2), (half, lambda *at: cosine_schedule(*at) / 2)]

    def has_ensemble(self, tasks: int) -> bool:
        return not self.single_pass and 1 < tasks <= MOST_TASKS_IN_ENSEMBLE


class Affine(NamedTuple):
    weight: Tensor
    bias: Tensor


class NormedLinear(nn.Module):
    """Applies a LayerNorm and a linear layer. In these modules, each tensor is stacked over the blocks."""

    def __init__(self, depth: int, width: int, outputs: int) -> None:
        super().__init__()
        self.norm_weight = nn.Parameter(torch.ones(depth, width))
        self.norm_bias = nn.Parameter(torch.zeros(depth, width))
        self.weight = nn.Parameter(uniform(depth, outputs, width, fan=width))
        self.bias = nn.Parameter(torch.zeros(depth, outputs))

    def after_standardising(self) -> Affine:
        """Fold the LayerNorm's gain and offset into the layer, so that all experts can share one `standardised`."""
        offset = (self.weight * self.norm_bias[:, None]).sum(-1)
        return Affine(self.weight * self.norm_weight[:, None], self.bias + offset)


class GatedAdapter(nn.Module):
    """Maps u to gain ⊙ up(ReLU(down(u))), where `down` has its own LayerNorm and the gain starts at 0."""

    def __init__(self, depth: int, width: int, bottleneck: int) -> None:
        super().__init__()
        self.down = NormedLinear(depth, width, bottleneck)
        self.up_weight = nn.Parameter(uniform(depth, width, bottleneck, fan=bottleneck))
        self.up_bias = nn.Parameter(torch.zeros(depth, width))
        self.gain = nn.Parameter(torch.zeros(depth, width))

    def gated_up(self) -> Affine:
        return Affine(self.gain[..., None] * self.up_weight, self.gain * self.up_bias)


class Expert(nn.Module):
    """Holds one task's adapter, a probe for its classes, and a router over the experts so far."""

    def __init__(self, adapter: GatedAdapter, classes: int, experts: int) -> None:
        super().__init__()
        depth, width = adapter.gain.shape
        self.adapter = adapter
        self.probe = NormedLinear(depth, width, classes)
        # As released, the small initial values land on the LayerNorm's gain.
        self.probe.norm_weight.data.normal_(std=0.02)
        self.probe.bias.data = uniform(depth, classes, fan=width)
        self.router_weight = nn.Parameter(0.02 * torch.randn(depth, experts, width), requires_grad=experts > 1)
        self.router_bias = nn.Parameter(torch.zeros(depth, experts), requires_grad=experts > 1)


class Bank(NamedTuple):
    """Holds one linear layer of every expert in a block, so that one product serves them all."""

    weight: Tensor
    """The shape is [experts, outputs, inputs]."""
    bias: Tensor

    def on_tokens(self, tokens: Tensor) -> Tensor:
        """Apply every expert's layer to the same tokens, which gives [images, tokens, experts, outputs]."""
        return F.linear(tokens, self.weight.flatten(0, 1), self.bias.flatten()).unflatten(-1, self.bias.shape)

    def on_own(self, inputs: Tensor) -> Tensor:
        """Apply each expert's layer to its own row of [images, experts, inputs]."""
        return torch.einsum("bei,eoi->beo", inputs, self.weight) + self.bias

    def gated_sum(self, inputs: Tensor, gates: Tensor) -> Tensor:
        """Return Σ gateᵢ · layerᵢ(inputᵢ), from inputs [images, tokens, experts, width] and gates [images, experts]."""
        gated = inputs * gates[:, None, :, None]
        return torch.einsum("btei,eoi->bto", gated, self.weight) + (gates @ self.bias)[:, None]


def banks(layers: Sequence[Affine]) -> list[Bank]:
    """Return a bank for each block. A layer with fewer outputs than the others gives the rest probability 0."""
    outputs = max(layer.bias.shape[1] for layer in layers)
    weights = [F.pad(weight, (0, 0, 0, outputs - bias.shape[1])) for weight, bias in layers]
    biases = [F.pad(bias, (0, outputs - bias.shape[1]), value=-torch.inf) for _, bias in layers]
    return list(map(Bank, torch.stack(weights, 1), torch.stack(biases, 1)))


class BlockLayers(NamedTuple):
    shared_down: Affine
    shared_up: Affine
    down: Bank
    up: Bank
    probes: Bank
    routers: Bank


def standardised(tokens: Tensor) -> Tensor:
    return F.layer_norm(tokens, tokens.shape[-1:])


class Mixture(Attachment):
    """Routes each image over the experts in two levels. A forced pass always uses the last expert's router."""

    def __init__(self, shared: GatedAdapter, experts: Sequence[Expert], settings: CaRESettings, forced: bool) -> None:
        super().__init__()
        self.shared, self.experts, self.settings = shared, nn.ModuleList(experts), settings
        # While every router is in use, forcing changes nothing, and the feature cache serves both passes with one.
        self.forced = forced and len(experts) > settings.routers
        self.probed: list[list[Tensor]] = [[] for _ in shared.gain]
        """In train mode, each block leaves the last probe's logits here."""
        self.eval()

    def hooks(self) -> list[Hooks]:
        experts = [expert for expert in self.experts if isinstance(expert, Expert)]
        blocks = map(
            BlockLayers,
            map(Affine, *self.shared.down.after_standardising()),
            map(Affine, *self.shared.gated_up()),
            banks([expert.adapter.down.after_standardising() for expert in experts]),
            banks([expert.adapter.gated_up() for expert in experts]),
            banks([expert.probe.after_standardising() for expert in experts]),
            banks([Affine(expert.router_weight, expert.router_bias) for expert in experts]),
        )
        return [Hooks(beside_mlp=partial(self.block, *own)) for own in zip(blocks, self.probed, strict=True)]

    def block(self, layers: BlockLayers, probed: list[Tensor], tokens: Tensor) -> Tensor:
        """Return Σ gateᵢ · expertᵢ(u) + shared(u). Task i's probe and router read expert i's class token."""
        normed = standardised(tokens)
        hidden = self._activate(layers.down.on_tokens(normed))
        if self.settings.route_from == "expert":
            summaries = layers.up.on_own(hidden[:, 0])
        else:
            summaries = tokens[:, :1].expand(-1, len(self.experts), -1)
        probe_logits = layers.probes.on_own(standardised(summaries))
        if self.training:
            probed[:] = [probe_logits[:, -1]]
        gates = self.gate_experts(layers.routers.on_own(summaries), self.select_routers(probe_logits))
        routed = layers.up.gated_sum(hidden, gates)
        return routed + F.linear(self._activate(F.linear(normed, *layers.shared_down)), *layers.shared_up)

    def select_routers(self, probe_logits: Tensor) -> Tensor:
        """Choose for each image the tasks whose probes have the lowest entropy. This is the first level."""
        # The entropies differ by as little as float32's resolution.
        doubt = entropy(probe_logits.detach().double().softmax(-1))
        if self.forced:
            doubt[:, -1].fill_(-1)
        return doubt.argsort(stable=True)[:, : self.settings.routers]

    def gate_experts(self, router_scores: Tensor, selected: Tensor) -> Tensor:
        """Sum each selected router's softmax over its best experts, as [images, experts]. This is the second level."""
        scores = router_scores.gather(1, selected[..., None].expand(-1, -1, len(self.experts)))
        best, experts = scores.topk(min(self.settings.experts_per_router, len(self.experts)))
        return torch.zeros_like(scores).scatter(-1, experts, best.softmax(-1)).sum(1)

    def _activate(self, narrow: Tensor) -> Tensor:
        return F.dropout(narrow.relu(), self.settings.dropout, self.training)


def pull_towards(anchor: GatedAdapter, adapter: GatedAdapter, share: float) -> None:
    """Take one step of the shared adapter's moving average, outside autograd."""
    for own, start in zip(adapter.parameters(), anchor.parameters(), strict=True):
        own.data.lerp_(start.data, share)


def distil_loss(similarities: Tensor, probe_logits: Tensor) -> Tensor:
    """Distil the head's cosines into each block's probe, at temperature 1 in the first half of the blocks, then 2."""
    depth = len(probe_logits)
    temperatures = 1.0 + (torch.arange(depth, device=probe_logits.device) >= depth // 2)[:, None, None]
    teacher, student = ((logits / temperatures).log_softmax(-1) for logits in (similarities.detach(), probe_logits))
    return (temperatures.square() * teacher.exp() * (teacher - student)).sum(-1).mean()


class CaRE(Method):
    title = "CaRE"
    version = 1
    family = "Adapters"
    Settings = CaRESettings
    settings: CaRESettings

    def __init__(self, settings: CaRESettings, backbone: Backbone, total_classes: int) -> None:
        super().__init__(settings, backbone, total_classes)
        if not backbone.prefix_tokens:
            raise SetupError("CaRE routes by the class token, and this backbone has none; use a plain ViT or DINOv2")
        self.shared = GatedAdapter(backbone.depth, backbone.width, settings.shared_bottleneck)
        self.experts = nn.ModuleList()
        self.head = CosineHead(backbone.width)
        self.gaussians = ClassGaussians(backbone.width, jitter=1e-4, diagonal=settings.covariance == "diagonal")

    def grow(self, classes: range) -> None:
        self.experts.requires_grad_(False)
        # As released, the mean leaves out the newest expert.
        if earlier := [expert.adapter for expert in self._experts()[:-1]]:
            adapter = merged(earlier).requires_grad_(True)
        else:
            adapter = GatedAdapter(self.backbone.depth, self.backbone.width, self.settings.bottleneck)
        self.experts.append(Expert(adapter, len(classes), len(self.tasks)))
        self.head.add_classes(len(classes))
        # The pass forced to each task, then the free one. A plain list keeps them out of the state.
        experts = self._experts()
        self.passes = [Mixture(self.shared, experts[: t + 1], self.settings, forced=True) for t in range(len(experts))]
        self.passes.append(Mixture(self.shared, experts, self.settings, forced=False))

    def learn(self, task: Task) -> None:
        for phase, (epochs, schedule) in enumerate(self.settings.phases(task.index), 1):
            self.train_expert(task, f"phase {phase}", epochs, schedule)
            self.gaussians.keep_first(task.classes.start)
            self.gaussians.add_classes(task.images.features(self.passes[task.index]), task.images.labels, task.classes)
            if task.index > 0:
                align_head(task, self.head, self.gaussians, self.task_of_class(), self.settings, f"replay {phase}")

    def train_expert(self, task: Task, phase: str, epochs: int, schedule: Schedule) -> None:
        s, first, depth = self.settings, task.classes.start, self.backbone.depth
        mixture, anchor = Mixture(self.shared, self._experts(), s, forced=True), copy.deepcopy(self.shared)

        def loss(pixels: Tensor, labels: Tensor) -> Terms:
            if task.index > 0:
                pull_towards(anchor, self.shared, s.shared_pull)
            similarities, targets = self.head(self.backbone(pixels, mixture))[:, first:], labels - first
            probed = torch.stack([logits.pop() for logits in mixture.probed])[..., : len(task.classes)]
            cls = margin_loss(similarities, targets, s.scale, s.margin)
            if s.probe_loss == "plain":
                return {"cls": cls, "probe": F.cross_entropy(probed.flatten(0, 1), targets.repeat(depth))}
            probe = margin_loss(probed.flatten(0, 1), targets.repeat(depth), s.scale, s.margin)
            return {"cls": cls, "probe": (0.5, probe), "distil": (0.5, distil_loss(similarities, probed))}

        groups = [Group(mixture, s.lr, s.weight_decay), Group(self.head, s.lr, s.weight_decay)]
        batches = task.images.batches(s.batch_size)
        train(task, phase, groups=groups, batches=batches, loss=loss, epochs=epochs, schedule=schedule)

    def score(self, images: Images) -> Tensor:
        *forced, free = self.passes
        if not self.settings.has_ensemble(len(self.tasks)):
            return self.head(images.features(free))

        def probabilities(mixture: Mixture) -> Tensor:
            return (self.settings.scale * self.head(images.features(mixture))).softmax(1)

        return surest(map(probabilities, forced)) + probabilities(free)

    def _experts(self) -> list[Expert]:
        return [expert for expert in self.experts if isinstance(expert, Expert)]
