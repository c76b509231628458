"""`harness pack` and `harness verify`: an honest pack holds, and each kind of edit is found and named."""

import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, write_images, write_method

import harness
from harness.records import read_record
from harness.reports.packs import archive
from harness.reports.packs.anonymity import Scrubber, leaks
from harness.stored_predictions import Predictions

pytestmark = pytest.mark.slow

CELL = "Mine on colours, order 1993, seed 2"


def edit(path, change):
    content = json.loads(path.read_bytes())
    change(content)
    path.write_text(json.dumps(content))


def run_of(unpacked, cell=CELL):
    run_hash = json.loads((unpacked / "manifest.json").read_bytes())["runs"][cell]["hash"]
    return next(unpacked.glob(f"runs/*-{run_hash[:12]}"))


def zipped(unpacked):
    """As a careful forger would: with new checksums, so that only the evidence itself can tell."""
    files = [path for path in unpacked.rglob("*") if path.is_file() and path.name != "pack.json"]
    checksums = {path.relative_to(unpacked).as_posix(): archive.checksum(path.read_bytes()) for path in files}
    edit(unpacked / "pack.json", lambda index: index.update(checksums=checksums))
    return shutil.make_archive("edited", "zip", unpacked)


def objections(cli, unpacked):
    status, out, _ = cli("verify", zipped(unpacked))
    assert status == 1
    assert not Path("runs").exists()
    return out


def test_an_honest_pack_holds_and_gives_the_authors_tables(cli, study):
    status, out, _ = cli("verify", study / "study.zip")
    assert (status, "The pack holds." in out, "cannot show that the predictions came from" in out) == (0, True, True)
    found, original = (
        harness.verify(study / "study.zip"),
        harness.report(study / "study.yaml", out=study / "runs", figures=False),
    )
    assert (found["problems"], found["unchecked"]) == ([], [])
    for name in ("accuracy.csv", "paired.csv", "paired_images.csv", "classes.csv"):
        assert (found["report"] / name).read_text().replace(".../", "") == (original / name).read_text()


def test_a_pack_has_the_evidence_and_no_model_path_or_name(study, unpacked, images):
    files = [path for path in unpacked.rglob("*") if path.is_file()]
    names = {"pack.json", "manifest.json", "grid.yaml", "record.json", "predictions.npz", "mine.py", "Mine.yaml"}
    assert {path.name for path in files} == names
    assert sorted(read_record(run).identity.scored_on for run in unpacked.glob("runs/*")) == 4 * ["test"] + 2 * [
        "validation"
    ]
    for path in files:
        text = path.read_bytes().decode("latin-1").lower()
        assert [word for word in ("jane", "doe0", study.parent.name, images.parent.name) if word in text] == [], path


def test_verifying_needs_no_torch_data_or_weights_and_runs_no_code(study):
    program = (
        "import sys; sys.modules['torch'] = None; from harness.cli.main import main; "
        f"sys.exit(main(['verify', {str(study / 'study.zip')!r}]))"
    )
    done = subprocess.run(
        [sys.executable, "-c", program], env={"PYTHONPATH": str(ROOT)}, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("field", ["average_accuracy", "last_accuracy", "forgetting", "accuracy", "top5_accuracy"])
def test_a_raised_figure(cli, unpacked, field):
    edit(
        run_of(unpacked) / "record.json", lambda record: record.update({field: (np.array(record[field]) + 1).tolist()})
    )
    assert [line for line in objections(cli, unpacked).splitlines() if CELL in line and f": {field}" in line]


@pytest.mark.parametrize("digest_too", [False, True])
def test_a_swapped_prediction(cli, unpacked, digest_too):
    run = run_of(unpacked)
    kept = Predictions.read(run)
    kept.predicted[-1, 0] = int(kept.predicted[-1, 0] == 0)
    np.savez(run / "predictions.npz", **kept._asdict())
    if digest_too:
        edit(run / "record.json", lambda record: record.update(predictions=kept.digest))
    out = objections(cli, unpacked)
    assert (CELL in out, "last_accuracy is" in out, "not the ones that its record names" in out) == (
        True,
        digest_too,
        not digest_too,
    )


@pytest.mark.parametrize("from_the_manifest", [False, True])
def test_a_dropped_seed(cli, unpacked, from_the_manifest):
    shutil.rmtree(run_of(unpacked))

    def forget(manifest):
        manifest["cells"] = [cell for cell in manifest["cells"] if cell["seed"] != 2]

    if from_the_manifest:
        edit(unpacked / "manifest.json", forget)
    assert f"{CELL}: the grid has this cell, and no run fills it" in objections(cli, unpacked)


def test_one_seed_passed_off_as_two(cli, unpacked):
    edit(
        unpacked / "manifest.json", lambda manifest: manifest["runs"].update({CELL: manifest["runs"][CELL[:-1] + "1"]})
    )
    assert f"{CELL}: its run has seed 1, and the grid asks for 2" in objections(cli, unpacked)


def test_two_rows_that_change_places(cli, unpacked):
    other = {"Mine": "Plain", "Plain": "Mine"}
    edit(
        unpacked / "manifest.json", lambda manifest: [cell.update(row=other[cell["row"]]) for cell in manifest["cells"]]
    )
    assert f"{CELL}: its run has method simplecil, and the grid asks for a file" in objections(cli, unpacked)


def test_two_rows_of_one_method_that_change_places(cli, small):
    rows = {
        name: {"method": "ranpac", "epochs": 0, "set": {"projection_dim": size}} for name, size in (("A", 8), ("B", 16))
    }
    small_grid(small, rows)
    shutil.unpack_archive(harness.pack("grid.yaml", "a.zip"), unpacked := Path("unpacked"))
    shutil.rmtree("runs")
    edit(unpacked / "manifest.json", lambda manifest: [c.update(row="AB"[c["row"] == "A"]) for c in manifest["cells"]])
    assert "its run has settings.projection_dim 16, and the grid asks for 8" in objections(cli, unpacked)


@pytest.mark.parametrize("change", [{"title": "Another"}, {"notes": ["All is tuned."]}, {"against": "Mine"}])
def test_a_look_that_is_not_the_grids(cli, unpacked, change):
    edit(unpacked / "manifest.json", lambda manifest: manifest["look"].update(change))
    assert f"the manifest's `{min(change)}` is not that of the grid" in objections(cli, unpacked)


def test_a_changed_setting(cli, unpacked):
    edit(run_of(unpacked) / "record.json", lambda record: record["settings"].update(noise=0.5))
    lines = objections(cli, unpacked).splitlines()
    assert [line for line in lines if CELL in line and "its settings do not give the name" in line]


def test_an_edited_method_is_named_and_never_run(cli, unpacked):
    with (run_of(unpacked) / "method/mine.py").open("a") as file:
        file.write(f"open({str(Path('ran').absolute())!r}, 'w')\n")
    status, out, _ = cli("verify", zipped(unpacked), "--rerun", "Mine")
    assert (status, Path("ran").exists()) == (1, False)
    assert [line for line in out.splitlines() if CELL in line and "not the ones that it ran: mine.py" in line]


def test_an_edited_recipe(cli, unpacked):
    next(unpacked.glob("files/*/Mine.yaml")).write_text("recipes: {}")
    status, out, _ = cli("verify", shutil.make_archive("edited", "zip", unpacked))
    assert (status, "since it was packed: files/1/Mine.yaml" in out) == (1, True)


def test_a_hidden_trial(cli, unpacked):
    edit(unpacked / "pack.json", lambda index: index["trials"].pop())
    assert "Mine on colours: it claims 2 trials, and had 1" in objections(cli, unpacked)


def test_two_budgets_in_one_row(cli, unpacked):
    edit(unpacked / "manifest.json", lambda manifest: manifest["runs"][CELL]["origin"]["tuning"].update(trials=50))
    assert "Mine on colours: its runs do not all have the tuning budget" in objections(cli, unpacked)


def test_predictions_that_were_taken_out(cli, unpacked):
    (run_of(unpacked) / "predictions.npz").unlink()
    assert "missing or damaged" in objections(cli, unpacked)


def test_a_record_with_no_predictions_is_marked_and_its_mean_still_checked(cli, unpacked):
    (run_of(unpacked) / "predictions.npz").unlink()
    edit(run_of(unpacked) / "record.json", lambda record: (record.pop("predictions"), record.pop("predicted_tasks")))
    status, out, _ = cli("verify", zipped(unpacked), "--out", "elsewhere")
    assert (status, "not all of it could be checked" in out, "Mine on colours: no predictions" in out) == (
        0,
        True,
        True,
    )
    edit(run_of(unpacked) / "record.json", lambda record: record.update(average_accuracy=99.5))
    assert "average_accuracy is 99.5" in objections(cli, unpacked)


def small_grid(small, rows):
    common = {key: str(value) for key, value in small.items() if key not in ("bench", "epochs")}
    Path("grid.yaml").write_text(json.dumps({"benches": [str(small["bench"])], "common": common, "rows": rows}))
    harness.grid("grid.yaml", quiet=True)


def test_a_row_with_an_easier_protocol(cli, small):
    small_grid(small, {"A": {"method": "simplecil"}, "B": {"method": "simplecil", "split": "B4I2"}})
    assert "will object: B on colours: it differs from A in task_sizes" in cli("pack", "grid.yaml", "a.zip").err
    assert cli("verify", "a.zip").status == 1


@pytest.mark.parametrize("line", ["HOME = '/home/someone/data'", "AUTHOR = 'JDoe'"])
def test_a_method_that_tells_of_its_author_is_packed_only_on_request(cli, small, monkeypatch, line):
    monkeypatch.setenv("LOGNAME", "jdoe")
    small_grid(small, {"A": {"method": str(write_method("mine.py", top=line))}})
    status, _, err = cli("pack", "grid.yaml", "a.zip")
    assert (status, "method/mine.py holds" in err, Path("a.zip").exists()) == (2, True, False)
    assert cli("pack", "grid.yaml", "a.zip", "--allow-names").status == 0


def test_a_comment_can_be_taken_out_without_training_again(cli, small):
    small_grid(small, {"A": {"method": str(write_method("mine.py", top="# see /home/someone/notes"))}})
    assert cli("pack", "grid.yaml", "a.zip").status == 2
    write_method("mine.py")
    assert (cli("pack", "grid.yaml", "a.zip").status, cli("verify", "a.zip").status) == (0, 0)


def test_a_division_is_no_path(cli, small):
    small_grid(small, {"A": {"method": str(write_method("mine.py", top="a = b = n = 1\nmean = (a+b)/n/2 + a /n/2"))}})
    assert cli("pack", "grid.yaml", "a.zip").status == 0


def test_a_pack_replaces_only_a_pack(cli, small):
    small_grid(small, {"A": {"method": "simplecil"}})
    photos = Path(shutil.make_archive("photos", "zip", small["bench"]))
    content = photos.read_bytes()
    status, _, err = cli("pack", "grid.yaml", photos)
    assert (status, "is not a pack" in err, photos.read_bytes() == content) == (2, True, True)
    assert [cli("pack", "grid.yaml", "a.zip").status for _ in range(2)] == [0, 0]


def test_relative_paths_and_folders_with_spaces_are_cut_too(cli, small):
    shutil.copytree(small["bench"], "janedoe_lab/oxford/photos")
    small_grid(small | {"bench": "janedoe_lab/oxford/photos"}, {"A": {"method": "simplecil"}})
    with zipfile.ZipFile(harness.pack("grid.yaml", "a.zip")) as pack:
        assert [name for name in pack.namelist() if b"jane" in pack.read(name)] == []
    assert harness.verify("a.zip")["problems"] == []
    scrub = Scrubber(["/Users/Jane Doe/pets.yaml"])
    assert scrub("the split of /Users/Jane Doe/train.csv and (a+b)/n/2") == "the split of .../train.csv and (a+b)/n/2"


def test_paths_are_cut_down_and_stay_apart():
    given = {"A (backbone=/a/b/w.pt)": ["/a/b/w.pt", "/c d/w.pt", "from ../../x/y.yaml, at https://a.org/b/c", "3/4/5"]}
    cut = {"A (backbone=.../w.pt)": [".../w.pt", "..../w.pt", "from .../y.yaml, at https://a.org/b/c", "3/4/5"]}
    assert Scrubber()(given) == cut


@pytest.mark.parametrize("name", ["../outside", "runs/../../outside", "/outside", "runs\\..\\outside"])
def test_a_path_that_leads_out_is_refused(cli, study, name):
    with zipfile.ZipFile(shutil.copy(study / "study.zip", "bad.zip"), "a") as file:
        file.writestr(name, "")
    status, _, err = cli("verify", "bad.zip")
    assert (status, "leads out of it" in err) == (2, True)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda manifest: manifest.update(name="../outside"), "no plain name"),
        (lambda manifest: manifest.update(rows={}), "do not fit together"),
        (lambda manifest: manifest.update(cells=3), "manifest.json is damaged"),
        (lambda manifest: manifest.update(format=99), "newer release"),
    ],
)
def test_a_bad_manifest_is_refused(cli, unpacked, change, cause):
    edit(unpacked / "manifest.json", change)
    status, _, err = cli("verify", zipped(unpacked))
    assert (status, cause in err, Path("runs").exists()) == (2, True, False)


def test_an_oversized_archive_is_refused_by_its_directory(cli, study, monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    monkeypatch.delattr(zipfile.ZipFile, "extractall")
    status, _, err = cli("verify", study / "study.zip")
    assert (status, "more than the limit" in err) == (2, True)


def test_a_damaged_archive_is_refused(cli, study):
    whole = (study / "study.zip").read_bytes()
    for content in (b"", b"text", whole[:-100], whole[:200] + bytes(20) + whole[220:]):
        Path("bad.zip").write_bytes(content)
        status, _, err = cli("verify", "bad.zip")
        assert (status, "bad.zip is refused" in err) == (2, True)
    assert cli("verify", "absent.zip").status == 2


def test_a_rerun_says_that_it_runs_code_and_trains_the_row_again(cli, study, images, backbone):
    status, out, err = cli("verify", study / "study.zip", "--rerun", "mine", "--bench", images, "--backbone", backbone)
    assert (status, "runs the code in the pack" in err, "Mine, trained again" in out) == (0, True, True)
    assert len(list(Path("runs/verified").glob("*/mine-*/checkpoint.safetensors"))) == 2
    lines = harness.verify(study / "study.zip", rerun="Mine", benches=[images], backbone=backbone)["rerun"]
    assert [(line["measure"], line["difference"]) for line in lines] == [("average_accuracy", 0), ("last_accuracy", 0)]


def test_a_rerun_shows_predictions_that_the_code_did_not_make(cli, unpacked, images, backbone):
    run = run_of(unpacked)
    kept = Predictions.read(run)
    kept.predicted[:] = np.where(kept.predicted >= 0, kept.true, -1)
    np.savez(run / "predictions.npz", **kept._asdict())
    before = read_record(run)
    edit(run / "record.json", lambda record: record.update(predictions=kept.digest))
    forged = read_record(run).figures
    edit(run / "record.json", lambda record: record.update(forged))
    found = harness.verify(zipped(unpacked), rerun="Mine", benches=[images], backbone=backbone)
    assert found["problems"] == []
    assert found["rerun"][1]["difference"] == pytest.approx((before.measured.last_accuracy - 100) / 2)
    assert found["rerun"][1]["difference"] < 0


def test_a_rerun_without_the_same_data_is_refused_before_it_trains(cli, study, backbone):
    for flags in ([], ["--bench", write_images(Path("others"), train=4)]):
        status, _, err = cli("verify", study / "study.zip", "--rerun", "Plain", "--backbone", backbone, *flags)
        assert (status, "--bench and --backbone" in err) == (2, True)
    assert "would differ from the packed one in its images or their labels" in err
    assert not list(Path("runs").rglob("*.safetensors"))


def test_a_login_that_is_also_a_word_of_ours_or_pythons_is_no_leak(monkeypatch):
    monkeypatch.setenv("LOGNAME", "max")
    assert leaks({"grid.yaml": b"common: {max_per_class: 4}", "mine.py": b"top = max(a, b) / n / 2\n"}) == []
    assert leaks({"mine.py": b"# Written by Max\n"}) == ["mine.py holds Max"]
