"""Plots a run's calibration, and how far its first classes' features drift, after each task.

Make the run with --keep-states, and give its folder: python calibration_and_drift.py RUN
"""

import sys

import matplotlib.pyplot as plt
import torch
from torch.nn import functional as F

import harness

SCALE = 20  # turns cosine scores into logits; use 1 for a method whose scores are logits already


def calibration_error(scores, labels, bins=10):
    """Return the expected calibration error in percent."""
    confidence, predicted = (SCALE * scores).softmax(1).max(1)
    gaps = (predicted == labels).double() - confidence
    bin_of_image = (confidence * bins).long().clamp(max=bins - 1)
    return 100 * torch.bincount(bin_of_image, gaps).abs().sum().item() / len(labels)


run = sys.argv[1]
tasks = range(1, harness.predictions(run)["task"].max() + 1)
first_images = harness.test_images(run, after=1)
first_features = harness.load(run, after=1).features(first_images)

errors, drifts = [], []
for after in tasks:
    model, images = harness.load(run, after=after), harness.test_images(run, after=after)
    errors.append(calibration_error(model.scores(images), torch.from_numpy(images.labels)))
    # A method with an adapter for each task puts its later features beside the first ones.
    features = model.features(first_images)[:, : first_features.shape[1]]
    drifts.append(1 - F.cosine_similarity(features, first_features).mean().item())
    print(f"after task {after}: calibration error {errors[-1]:.2f}%, drift {drifts[-1]:.4f}")

figure, (left, right) = plt.subplots(1, 2, figsize=(7, 2.6), layout="constrained")
left.plot(tasks, errors, marker="o")
left.set(xlabel="After task", ylabel="Calibration error (%)", xticks=tasks)
right.plot(tasks, drifts, marker="o")
right.set(xlabel="After task", ylabel="Drift of task 1 (1 − cosine)", xticks=tasks)
figure.savefig("calibration_and_drift.png", dpi=150)
