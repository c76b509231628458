"""The commands on the page for PILOT users plan the runs that PILOT's configs describe."""

import re
import subprocess
from pathlib import Path

import pytest
from support import ROOT

from harness.cli.flags.common import given
from harness.cli.parser import build_parser
from harness.spec.devices import find_device
from harness.spec.options import Options
from harness.spec.plan import Planner
from harness.spec.values import convert

PAGE = (ROOT / "docs/from-pilot.md").read_text()
ROWS = {row[0]: row[1:] for row in re.findall(r"^\| `(\w+)` \| `(.*?pilot .*?)` \| (?:`(.*?)`)?", PAGE, re.MULTILINE)}
CIFAR = {"epochs": 20, "batch_size": 48, "weight_decay": 5e-4}
RENDITIONS = {"epochs": 10, "lr": 0.05, "batch_size": 16, "weight_decay": 5e-3}
SLCA = {"final_norm": "pretrained", "batch_size": 64, "head_epochs": 3}
FOSTER = {"first_epochs": 20, "epochs": 20, "student_epochs": 20, "lr": 1e-3, "batch_size": 32, "exemplars": 20}
CONFIGS = {
    "simplecil": ({}, {}),
    "aper_adapter": (CIFAR | {"lr": 0.01}, RENDITIONS),
    "ranpac": (CIFAR | {"lr": 0.01, "scoring": "cosine"}, RENDITIONS | {"scoring": "cosine"}),
    "ease": (CIFAR | {"lr": 0.025}, RENDITIONS | {"epochs": 20}),
    "mos": (CIFAR | {"lr": 0.03}, RENDITIONS),
    "l2p": ({"epochs": 5, "batch_size": 16, "lr": 0.001875}, {"epochs": 10, "batch_size": 32, "lr": 0.001875}),
    "dualprompt": ({"epochs": 5, "batch_size": 24, "lr": 1e-3}, {"epochs": 10, "batch_size": 24, "lr": 1e-3}),
    "coda_prompt": ({"epochs": 20, "batch_size": 128}, {"epochs": 50, "batch_size": 128}),
    "slca": (SLCA | {"epochs": 20}, SLCA | {"epochs": 5}),
    "foster": (FOSTER, FOSTER),
}


def planned(command):
    function = re.search(r"^pilot\(\) \{.*?^\}", PAGE, re.MULTILINE | re.DOTALL)[0]
    script = f"harness() {{ printf '%s\\n' \"$@\"; }}\n{function}\nseq 0 199 > 200.txt\n{command}"
    words = subprocess.run(["bash", "-c", script], capture_output=True, text=True, check=True).stdout.split()
    options = convert(given(build_parser().parse_args(words), Options.__struct_fields__), Options, "")
    return Planner(find_device("cpu")).plan(options)


@pytest.mark.parametrize("name", CONFIGS)
@pytest.mark.parametrize("bench", ["cifar100", "imagenet-r"])
def test_a_command_has_the_configs_weights_split_order_and_settings(name, bench):
    command, more = ROWS[name]
    is_cifar = bench == "cifar100"
    plan, expected = planned(command if is_cifar else f"{command} --bench {bench} {more}"), CONFIGS[name][not is_cifar]
    assert (plan.backbone, plan.precision) == ("vit_base_patch16_224.augreg_in21k_ft_in1k", "fp32")
    assert {key: getattr(plan.settings, key) for key in expected} == expected
    assert (plan.options.split or plan.bench.spec.split) == (
        "B0I20" if not is_cifar else "B0I5" if name in ("ease", "mos") else "B0I10"
    )
    if name == "coda_prompt":
        assert Path(plan.options.class_order).read_text().split() == list(map(str, range(100 if is_cifar else 200)))
    else:
        assert (plan.options.order_seed, plan.options.seed, plan.options.class_order) == (1993, 1993, None)


def test_the_stand_in_for_finetune_tunes_the_whole_vit_and_retrains_no_head():
    settings = planned(re.search(r"The nearest is `(.*?)`", PAGE)[1]).settings
    assert (settings.backbone_lr_scale, settings.head_epochs, settings.batch_size, settings.lr) == (1, 0, 128, 1e-3)
