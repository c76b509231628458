"""What the cache serves is what a fresh pass gives."""

import os
import threading
from collections import deque
from dataclasses import dataclass
from functools import cache, partial
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from harness.engine.features import FeatureCache
from harness.engine.images import Lease, TrainingSet
from harness.engine.loader import Loader
from harness.sweep.estimating.miniature import IMAGE_SIZE, SyntheticImages, synthetic_sequence, tiny_vit
from methods import Attachment, Backbone, Hooks, QueriedAttachment

GLOBAL = {"size": 1}


class Plain:
    size = 1


@dataclass(slots=True)
class Slotted:
    size: int = 1


class Scaled(Attachment):
    def __init__(self, size):
        super().__init__()
        self.size = size

    def hooks(self):
        return [Hooks()] * 11 + [Hooks(read_out=lambda tokens: self.size() * tokens[:, 0, :5])]


@pytest.fixture
def images():
    backbone, samples = Backbone(tiny_vit()), synthetic_sequence([3]).train
    features = FeatureCache(samples, Loader(SyntheticImages(), IMAGE_SIZE, backbone.device), backbone)
    return TrainingSet(Lease(features), np.arange(18), cache(Random))


def of_attribute(holder):
    return lambda: holder.size, lambda: setattr(holder, "size", 2)


def of_length(items):
    return partial(len, items), lambda: items.append(0)


def of_lock(lock):
    return lambda: 1 + lock.locked(), lock.acquire


HIDDEN = {
    "a plain object": lambda: of_attribute(Plain()),
    "a class": lambda: of_attribute(type("Config", (), {"size": 1})),
    "slots": lambda: of_attribute(Slotted()),
    "a namespace": lambda: of_attribute(SimpleNamespace(size=1)),
    "a list": lambda: of_length([0]),
    "a deque": lambda: of_length(deque([0])),
    "a global": lambda: (lambda: GLOBAL["size"], lambda: GLOBAL.update(size=2)),
    "what cannot be looked into": lambda: of_lock(threading.Lock()),
    "the environment": lambda: (lambda: int(os.environ["SIZE"]), lambda: os.environ.update(SIZE="2")),
}


@pytest.mark.parametrize("kind", HIDDEN)
def test_a_change_that_an_attachment_reads_is_noticed(images, kind, monkeypatch):
    monkeypatch.setenv("SIZE", "1")
    size, double = HIDDEN[kind]()
    attachment, passes = Scaled(size), images._lease.cache.backbone.passes
    first, made = images.features(attachment), passes.images
    assert torch.equal(images.features(attachment), first)
    assert passes.images == made
    double()
    assert torch.equal(images.features(attachment), 2 * first)


def test_a_global_that_changes_one_images_features_is_noticed(images, monkeypatch):
    """The probe does not show this one."""
    plain = images.features()

    class OneImage(QueriedAttachment):
        def hooks_for(self, query):
            factor = torch.where((query == plain[7]).all(1, keepdim=True), GLOBAL["size"], 1)
            return [Hooks()] * 11 + [Hooks(read_out=lambda tokens: factor * query)]

    monkeypatch.setitem(GLOBAL, "size", 1)
    assert torch.equal(images.features(attachment := OneImage()), plain)
    GLOBAL["size"] = 2
    assert (images.features(attachment) != plain).any(1).nonzero().tolist() == [[7]]


def test_the_probe_stays_out_of_what_an_attachment_gathers(images):
    sizes = []
    images.features(Scaled(lambda: sizes.append(1) or 1))
    assert sizes == [1]


def test_queries_come_from_the_cache(images):
    class Echo(QueriedAttachment):
        def hooks_for(self, query):
            return [Hooks()] * 11 + [Hooks(read_out=lambda tokens: query)]

    plain, passes = images.features(), images._lease.cache.backbone.passes
    made = passes.images
    assert torch.equal(images.subset([7, 2]).features(Echo()), plain[[7, 2]])
    assert passes.images == 2 * made


def test_layer_inputs_have_no_padding_and_come_again(images):
    images.features()
    for _ in range(2):
        assert [[list(x.shape) for x in batch] for batch in images.layer_inputs()] == [[[18, 5, 48]] * 12]


@pytest.mark.parametrize(("size", "expected"), [(8, [8, 8]), (9, [9, 9]), (32, [18])])
def test_a_short_last_batch_is_dropped_unless_it_is_the_only_one(images, size, expected):
    batches = images.batches(size, drop_last=True)
    assert ([len(labels) for _, labels in batches], len(batches)) == (expected, len(expected))


def test_a_second_call_goes_on_with_the_stream(images):
    first, second = (next(iter(images.batches(18)))[0] for _ in range(2))
    assert not torch.equal(first, second)
