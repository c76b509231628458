"""The walk-through's own commands and grid file, on a tiny backbone."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import ROOT


@pytest.mark.slow
def test_the_walk_through_ends_in_latex_and_a_verified_pack(cli, backbone):
    page = (ROOT / "docs/walk-through.md").read_text()
    Path("paper.yaml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    for line in "".join(re.findall(r"```sh\n(.*?)```", page, re.DOTALL)).splitlines():
        program, *arguments = shlex.split(line)
        if program == "cp":
            shutil.copy(ROOT / arguments[0], arguments[1])
            continue
        tiny = [] if arguments[0] in ("check", "pack", "verify") else ["--backbone", backbone, "--image-size", 32]
        status, out, err = cli(*arguments, *tiny)
        assert status == 0, err
        if arguments[0] == "tune":
            report = Path(out.split()[-1])
    folder = report if report.is_dir() else report.parent
    for name in re.findall(r"`(\w+\.tex)`", page):
        assert "Ours" in (folder / name).read_text()
    assert "3 class orders" in (folder / "accuracy.md").read_text()
