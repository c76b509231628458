"""The golden fixture of three domains, whose train view is the test view rolled by a pixel."""

import torch
from golden_support import StoredImages, golden
from watched_task import WatchedTask


class RolledImages(StoredImages):
    def batches(self, batch_size, stream="train"):
        return [(torch.roll(pixels, 1, -1), labels) for pixels, labels in super().batches(batch_size)]


def held_out(domains):
    """The test images of that many domains."""
    fixture = golden("domains-fixture")
    return StoredImages(fixture["test.images"][: 24 * domains] / 255, fixture["test.labels"][: 24 * domains])


class DomainTask(WatchedTask):
    def __init__(self, method, index, shared=False):
        super().__init__(method, index)
        fixture, rows = golden("domains-fixture"), slice(48 * index, 48 * index + 48)
        self.domain, self.reported = f"domain {index}", {}
        self.classes = range(4) if shared else self.classes
        self.images = RolledImages(
            fixture["train.images"][rows] / 255, fixture["train.labels"][rows] + self.classes.start
        )

    def report(self, name, value):
        self.reported[name] = value


def by_class(scores):
    """A class's best score over its labels."""
    return scores.unflatten(1, (-1, 4)).amax(1)
