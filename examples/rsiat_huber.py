"""RSIAT with one loss changed: a Huber loss, in place of the squared error, aligns each task with the last."""

from torch.nn import functional as F

from methods import Positive
from methods.rsiat import RSIAT, RSIATSettings


class HuberSettings(RSIATSettings, frozen=True):
    huber_delta: Positive = 0.5


class RSIATHuber(RSIAT):
    title = "RSIAT, Huber"
    Settings = HuberSettings

    def alignment_loss(self, features, projected):
        # Doubled, so that it equals the squared error for differences below the delta.
        return 2 * F.huber_loss(features, projected, delta=self.settings.huber_delta)
