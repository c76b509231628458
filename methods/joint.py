"""The upper reference: Finetune's adapter and head, trained on all classes at once."""

from methods.finetune import Finetune


class Joint(Finetune):
    title = "Joint"
    version = 1
    all_at_once = True
