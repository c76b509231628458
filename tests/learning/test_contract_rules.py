"""The rules on cached features, gradients and devices."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, write_method

from harness import children
from harness.checking import contract, rules
from methods.core.registry import registered_names

pytestmark = pytest.mark.slow

SHIFT = """
class Shift(Attachment):
    def hooks(self):
        return [Hooks(before=lambda tokens: tokens + float(os.environ["SHIFT"]) * tokens.roll(1, -1))] * 12
"""
STALE_IN_LEARNING = """
def learn(self, task):
    shift = Shift()
    for os.environ["SHIFT"] in "01":
        task.images.features(shift)
    super().learn(task)
"""
TRAINS_A_HEAD = """
def learn(self, task):
    super().learn(task)
    head = {head}
    def loss(pixels, labels, epoch):
        logits = head(self.backbone(pixels))
        return {{"cls": torch.nn.functional.cross_entropy(logits, labels), "extra": {extra}}}
    train(task, "head", groups=[Group(head, 0.1)], batches=task.images.batches(8), loss=loss, epochs=1)
"""
HEAD = "torch.nn.Linear(self.backbone.width, self.seen_classes)"
MOVED = f"{HEAD}.to(self.backbone.device)"


def learning(line):
    return f"def learn(self, task):\n    super().learn(task)\n    features = task.images.features()\n    {line}"


def broken_rules(*method):
    outcomes = rules.check_method(str(write_method("mine.py", *method)), {}, quick=True)
    return {rule: problem for rule, problem in outcomes.items() if problem not in (None, contract.NOT_CHECKED)}


@pytest.mark.parametrize("place", ["os.environ", "VALUES"])
def test_an_attachment_that_reads_what_it_does_not_hold_is_named_even_if_only_learning_sees_it(monkeypatch, place):
    monkeypatch.setenv("SHIFT", "0")
    body, top = (text.replace("os.environ", place) for text in (STALE_IN_LEARNING, f"VALUES = {{}}{SHIFT}"))
    ((rule, problem),) = broken_rules(body, "methods.simplecil.SimpleCIL", top).items()
    assert (rule, "Shift differ from fresh ones" in problem) == (contract.CACHE, True)


TRANSPOSED = """
def __init__(self, *arguments):
    super().__init__(*arguments)
    self.register_buffer("columns", torch.empty(48, 0))
def learn(self, task):
    self.columns = torch.cat([self.columns.T, class_means(task.images.features(), task.images.labels, task.classes)]).T
def score(self, images):
    return images.features() @ self.columns
"""


def test_a_buffer_need_not_be_contiguous():
    assert broken_rules(TRANSPOSED, "methods.Method") == {}


def test_a_declared_form_of_domains_is_tried():
    ((rule, problem),) = broken_rules(f"domain_labels = ('pairs', 'shared'){TRANSPOSED}", "methods.Method").items()
    assert (rule, "--domain-labels shared" in problem, contract.SCORES in problem) == (rules.DOMAINS, True, True)


def test_a_parameter_that_gets_no_gradient_is_named():
    head = f"{HEAD}; head.forgotten = torch.nn.Parameter(torch.ones(1))"
    ((rule, problem),) = broken_rules(TRAINS_A_HEAD.format(head=head, extra="logits.mean()")).items()
    assert (rule, "forgotten" in problem) == (contract.GRADIENTS, True)


RECOMPUTED = """
def learn(self, task):
    noisy = Noisy(task.generator("noise"))
    loss = lambda pixels, labels, epoch: self.backbone(pixels, noisy)[:, 0].mean()
    train(task, "noise", groups=[Group(noisy, 0.1)], batches=task.images.batches(8), loss=loss, epochs=1)
    super().learn(task)
    self.prototypes += noisy.scale.detach()
"""
NOISY = """
class Noisy(Attachment):
    def __init__(self, generator):
        super().__init__()
        self.scale, self.generator = torch.nn.Parameter(torch.ones(1)), generator
    def hooks(self):
        return [Hooks(beside_mlp=lambda tokens: self.scale * torch.randn(tokens.shape, generator=self.generator))] * 12
"""


def test_a_hook_that_draws_anew_when_it_is_recomputed_is_named():
    assert list(broken_rules(RECOMPUTED, "methods.simplecil.SimpleCIL", NOISY)) == [contract.SAVE_MEMORY]


def test_a_hook_on_the_frozen_vit_breaks_the_backbones_rule():
    assert list(broken_rules(learning("self.backbone.vit.blocks[0].register_forward_hook(print)"))) == [
        contract.BACKBONE
    ]


MISPLACED = {
    "unmoved": (TRAINS_A_HEAD.format(head=HEAD, extra="logits.mean()"), "logits = head(", "linear got a tensor"),
    "numpy": (learning("features.numpy()"), "features.numpy()", "call .cpu() first"),
    "generator": (
        learning("torch.randn(3, device=features.device, generator=task.generator('noise'))"),
        "torch.randn(3",
        "generator of randn is on the CPU",
    ),
    "constant": (learning("features + torch.ones(48)"), "torch.ones(48)", "shape [48] on the CPU"),
    "indexed": (learning("torch.ones(9)[task.images.labels]"), "torch.ones(9)", "is indexed by"),
    "zero_term": (TRAINS_A_HEAD.format(head=MOVED, extra="torch.tensor(0.0)"), "train(task", "stack got"),
}
ALLOWED = "features[torch.arange(2)].cpu().numpy(); features * torch.tensor(2.0); torch.ones(48).cuda() + features"


def on_stand_in(methods, dtype):
    """For each, its fault and the lines at which a training step waits."""
    command = [sys.executable, Path(__file__).with_name("on_stand_in.py"), dtype, *methods]
    return json.loads(subprocess.run(command, env=children.environment(), stdout=subprocess.PIPE, check=True).stdout)


def test_planted_placement_faults_are_caught_with_their_lines():
    bodies = {name: body for name, (body, *_) in MISPLACED.items()}
    bodies |= {"right": learning(ALLOWED), "waits": TRAINS_A_HEAD.format(head=MOVED, extra="logits[labels > 0].sum()")}
    *faulty, right, waiting = on_stand_in([write_method(f"{n}.py", body) for n, body in bodies.items()], "float32")
    for (fault, _), (name, (_, line, cause)) in zip(faulty, MISPLACED.items(), strict=True):
        assert fault.startswith(f"{name}.py, line ")
        assert line in fault
        assert cause in fault
    assert right == [None, []]
    assert (waiting[0], ["labels > 0" in wait for wait in waiting[1]]) == (None, [True])


def test_check_fails_a_misplaced_method_on_that_rule_alone_and_leaves_this_process_as_it_was(cli):
    import torch

    status, out, _ = cli("check", write_method("mine.py", MISPLACED["numpy"][0]))
    assert (status, [line for line in out.splitlines() if "FAILED" in line]) == (1, [f"FAILED  {rules.PLACEMENT}"])
    assert not torch.cuda.is_available()


@pytest.mark.parametrize("defeat", ["_check_mix = lambda name, inputs: False", "_MOVES = ()"])
def test_a_stand_in_that_is_blind_or_blames_everyone_is_a_skip_and_no_failure(cli, defeat):
    top = f"import sys\nif '-P' in sys.orig_argv: sys.modules['harness.checking.stand_in'].{defeat}"
    status, out, _ = cli("check", write_method("mine.py", top=top))
    assert (status, f"skipped {rules.PLACEMENT}" in out, "stand-in for a GPU" in out) == (0, True, True)


def test_every_method_places_its_tensors_rightly_and_no_training_step_waits_for_the_host():
    examples = [str(path) for path in Path(ROOT, "examples").glob("*.py") if "from methods" in path.read_text()]
    names = [*registered_names(), *examples]
    findings = dict(zip(names, on_stand_in(names, "bfloat16"), strict=True))
    assert {name: finding for name, finding in findings.items() if finding != [None, []]} == {}
