"""MOS's first task under the parity protocol, as we train it and as a loop of stock parts does, over many seeds.

The stock loop takes none of our random draws: it has torchvision's crops on PIL images, a DataLoader's order, and
the initial weights and dropout of torch's own layers. Usage: python -m results.scripts.first_task GROCERY.zip SEEDS
"""

import sys
import tempfile
import zipfile
from statistics import fmean, stdev
from typing import Any

import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.data import DataLoader, Dataset
from torchvision import transforms as T

import harness
from methods import class_means, cosines
from methods.mos import separation_loss
from methods.weights.loading import load_vit
from methods.weights.sources import locate

SIDE, EPOCHS, BATCH, LR, WEIGHT_DECAY, BOTTLENECK, ALL_CLASSES = 84, 5, 32, 0.05, 5e-3, 16, 40
TRAIN_VIEW = T.Compose([T.RandomResizedCrop(SIDE, scale=(0.05, 1.0)), T.RandomHorizontalFlip(), T.ToTensor()])
TEST_VIEW = T.Compose([T.Resize(96, T.InterpolationMode.BICUBIC), T.CenterCrop(SIDE), T.ToTensor()])


class Photographs(Dataset):
    def __init__(self, archive: str, split: str, classes: list[str], view: T.Compose) -> None:
        self.view, self.images = view, []
        with zipfile.ZipFile(archive) as files:
            for label, name in enumerate(classes):
                paths = [path for path in files.namelist() if f"{split}/{name}/" in path and not path.endswith("/")]
                self.images += [(Image.open(files.open(path)).convert("RGB"), label) for path in paths]

    def __len__(self) -> int:
        return len(self.images)

    def __getitem__(self, index: int) -> tuple[Tensor, int]:
        image, label = self.images[index]
        return self.view(image), label


class AdaptedBlock(nn.Module):
    def __init__(self, block: Any, width: int) -> None:
        super().__init__()
        down, up = nn.Linear(width, BOTTLENECK), nn.Linear(BOTTLENECK, width)
        for zeroed in (down.bias, up.weight, up.bias):
            nn.init.zeros_(zeroed)
        self.block, self.adapter = block, nn.Sequential(down, nn.ReLU(), nn.Dropout(0.1), up)

    def forward(self, tokens: Tensor) -> Tensor:
        block = self.block
        tokens = tokens + block.ls1(block.attn(block.norm1(tokens)))
        return tokens + block.ls2(block.mlp(block.norm2(tokens))) + 0.1 * self.adapter(tokens)


def stock_accuracy(archive: str, classes: list[str], seed: int) -> float:
    torch.manual_seed(seed)
    vit = load_vit(locate("facebook/dinov2-small"), SIDE).requires_grad_(False)
    vit.blocks = nn.Sequential(*(AdaptedBlock(block, vit.embed_dim) for block in vit.blocks))
    head = nn.Linear(vit.embed_dim, ALL_CLASSES)
    nn.init.trunc_normal_(head.weight, std=0.02)
    nn.init.zeros_(head.bias)

    adapters = [parameter for parameter in vit.parameters() if parameter.requires_grad]
    groups: list[dict[str, Any]] = [{"params": adapters}, {"params": head.parameters(), "lr": 0.1 * LR}]
    optimizer = torch.optim.SGD(groups, LR, momentum=0.9, weight_decay=WEIGHT_DECAY)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, EPOCHS)
    batches = DataLoader(Photographs(archive, "train", classes, TRAIN_VIEW), BATCH, shuffle=True)
    vit.train()
    for _ in range(EPOCHS):
        for pixels, labels in batches:
            features = vit(pixels)
            loss = F.cross_entropy(head(features)[:, : len(classes)], labels)
            optimizer.zero_grad()
            (loss + 0.1 * separation_loss(features[:0], features)).backward()
            optimizer.step()
        schedule.step()

    prototypes = class_means(*_features(vit, Photographs(archive, "train", classes, TEST_VIEW)), range(len(classes)))
    features, labels = _features(vit, Photographs(archive, "test", classes, TEST_VIEW))
    scores = head(features)[:, : len(classes)].softmax(1) + cosines(features, prototypes).softmax(1)
    return 100 * (scores.argmax(1) == labels).double().mean().item()


@torch.no_grad()
def _features(vit: nn.Module, images: Photographs) -> tuple[Tensor, Tensor]:
    features, labels = zip(*((vit.eval()(pixels), labels) for pixels, labels in DataLoader(images, BATCH)), strict=True)
    return torch.cat(features), torch.cat(labels)


def our_record(archive: str, seed: int) -> dict[str, Any]:
    protocol = {"profile": "cpu", "recipe": "imagenet-a", "split": "B0I10", "normalise": "none", "precision": "fp32"}
    with tempfile.TemporaryDirectory() as out:
        return harness.run(method="mos", bench=archive, seed=seed, first_tasks=1, out=out, quiet=True, **protocol)


def compare(archive: str, seeds: int) -> None:
    ours, stock = [], []
    for seed in range(1, seeds + 1):
        record = our_record(archive, seed)
        ours.append(record["accuracy"][0])
        stock.append(stock_accuracy(archive, record["class_names"][:10], seed))
        print(f"seed {seed}: ours {ours[-1]:.2f}, stock {stock[-1]:.2f}", flush=True)
    for name, values in (("ours", ours), ("stock", stock)):
        print(f"{name}: mean {fmean(values):.2f}, standard deviation {stdev(values):.2f}")


if __name__ == "__main__":
    compare(sys.argv[1], int(sys.argv[2]))
