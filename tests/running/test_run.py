"""`harness run`: its output, its identity, and the mistakes that it refuses."""

import dataclasses
import io
import json
import shutil
from pathlib import Path

import pytest
import torch
from msgspec.structs import replace
from support import flags, picture, result_of, start, write_backbone, write_method

import harness
from harness.cli.main import main
from harness.records import Identity, read_record
from harness.spec.options import Options
from harness.spec.plan import Planner
from harness.use.comparison import compare_records

pytestmark = pytest.mark.slow


def test_progress_summary_and_record(cli, small):
    status, out, err = cli("run", "--method", "RSIAT", *flags(small))
    assert status == 0
    assert all(word in err for word in ("task 2/3", "epoch 1/1", "loss", "left"))
    assert "\r" not in err
    status, as_json, err = cli("run", "--method", "rsiat", *flags(small), "--json")
    record = json.loads(as_json)
    assert "nothing was trained" in err
    assert record == json.loads(Path("runs", record["run"], "record.json").read_text())
    assert f"Ā {sum(record['accuracy']) / 3:.2f}   A_B {record['accuracy'][-1]:.2f}" in out
    assert "untuned" in out
    adapter, head, projector = 2 * (2 * 64 * 32 + 64 + 32), 6 * 32, 2 * 64 * (32 + 384) + 64 + 384 + 64 + 32
    assert record["trained_parameters"] == adapter + head + projector
    assert set(record["loss_curves"][1]["terms"]) == {"cls", "align", "orth", "total"}


def test_fresh_trains_a_finished_run_again(cli, small):
    command = ("run", "--method", "simplecil", *flags(small), "--json")
    first, again = json.loads(cli(*command).out), cli(*command, "--fresh")
    assert "task 1/3" in again.err
    assert result_of(json.loads(again.out)) == result_of(first)
    assert json.loads(Path("runs", first["run"], "earlier-record.json").read_text()) == first


def test_a_users_own_data_error_keeps_its_traceback(small):
    body = "def learn(self, task):\n    raise DataError('mine')"
    with pytest.raises(ValueError, match="mine") as caught:
        harness.run(write_method("mine.py", body, top="class DataError(ValueError): ..."), **small)
    assert not isinstance(caught.value, harness.UsageError)


@pytest.mark.parametrize("package", ["methods", "benchmarks"])
def test_a_folder_that_hides_our_package_is_named(package):
    Path(package).mkdir()
    Path(package, "__init__.py").touch()
    process = start("list")
    assert f"{Path(package).resolve()} hides the harness's own package" in process.communicate()[1]
    assert process.returncode == 2


def test_a_latin_1_terminal_gets_the_summary(small, monkeypatch):
    terminal = io.TextIOWrapper(io.BytesIO(), "latin-1")
    monkeypatch.setattr("sys.stdout", terminal)
    assert main(["run", "--method", "simplecil", *flags(small)]) == 0
    assert b"A_B" in terminal.buffer.getvalue()


def test_the_hash_follows_contents_and_not_paths(small, images, backbone):
    def hash_with(**changes):
        return harness.run("ssiat", **small | {"split": "B0I6", "epochs": 0} | changes)["hash"]

    first = hash_with()
    assert (
        hash_with(bench=shutil.make_archive("moved", "zip", images), backbone=shutil.copytree(backbone, "w")) == first
    )
    assert hash_with(set={"LR": "1e-2", "paired-drift": "Yes", "scale": 20}) == first
    assert hash_with(save_memory=True, track="tensorboard", normalize="none") == first
    assert len(list(Path("runs").iterdir())) == 1
    picture(0, 77).save(Path(shutil.copytree(images, "edited"), "test/class0/100.png"))
    changes = [{"seed": 2}, {"order_seed": 2}, {"split": "B0I3"}, {"precision": "bf16"}, {"set": {"lr": 0.02}}]
    changes += [{"bench": "edited"}, {"backbone": write_backbone(Path("other"), 1)}, {"image_size": 48}]
    changes += [{"validation": 0.2}, {"max_per_class": 2}]
    assert len({first, *(hash_with(**change) for change in changes)}) == 1 + len(changes)


def test_validation_never_sees_the_test_set(small, images):
    first = harness.run("ssiat", **small, validation=0.4)
    picture(0, 77).save(Path(shutil.copytree(images, "edited"), "test/class0/100.png"))
    second = harness.run("ssiat", **small | {"bench": "edited"}, validation=0.4, out="again")
    assert result_of(first) == result_of(second)
    assert (first["scored_on"], first["train_images"], first["test_images"]) == ("validation", 18, 12)


def test_a_class_with_no_test_image_is_reported(small, images):
    shutil.rmtree(Path(shutil.copytree(images, "copy"), "test/class1"))
    record = harness.run("simplecil", **small | {"bench": "copy", "split": "B0I1"})
    assert "class1" in record["findings"][0]["text"]
    assert record["accuracy_matrix"][-1].count(None) == 1


def test_runs_are_not_kept_among_the_class_folders(small, images):
    shutil.copytree(images / "train", "photos")
    with pytest.raises(harness.UsageError, match="taken for a class"):
        harness.run("simplecil", **small | {"bench": "photos"}, out="photos/runs")


def test_digits_need_no_download(small):
    record = harness.run("simplecil", **small | {"bench": "digits", "split": None})
    assert (record["task_sizes"], record["train_images"] + record["test_images"]) == ([2] * 5, 1797)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["--method", "rsait"], "Did you mean 'rsiat'"),
        (["--method", "absent.py"], "does not exist"),
        (["--bench", "imagnet-r"], "Did you mean 'imagenet-r'"),
        (["--bench", "no/such/folder"], "does not exist"),
        (["--set", "orth_wieght=1"], "Did you mean 'orth_weight'"),
        (["--set", "lr=-1"], "lr must be above 0"),
        (["--set", "lr=nan"], "finite"),
        (["--set", "epochs=1.5"], "whole number"),
        (["--set", "lr"], "KEY=VALUE"),
        (["--set", "lr=1", "lr=2"], "twice"),
        (["--set", "orth_features=both"], "Known: new, old"),
        (["--set", "preset=papr"], "Did you mean 'paper'"),
        (["--recipe", "mnist"], "unknown recipe"),
        (["--recipe", "mine.yaml"], "--recipe-file"),
        (["--recipe-file", "absent.yaml"], "cannot read absent.yaml"),
        (["--class-order", "absent.txt"], "is not a file"),
        (["--class-order", "junk.safetensors"], "unknown: junk; missing: class0 (rank 0)"),
        (["--class-order", "junk.safetensors", "--order-seed", "1"], "give one"),
        (["--imbalance", "100"], "give 0.01"),
        (["--shots", "2", "--split", "B6I0"], "has one task"),
        (["--split", "3,4"], "adds up to 7"),
        (["--profile", "gpu"], "Known: cpu, paper"),
        (["--seed", "-1"], "at least 0"),
        (["--validation", "1"], "below 1"),
        (["--split", "B0I7"], "only 6"),
        (["--split", "tens"], "B<first>I<step>"),
        (["--device", "cuda:3"], "absent"),
        (["--cuda-graphs"], "needs a CUDA GPU"),
        (["--image-size", "40"], "--image-size 32 or 48"),
        (["--backbone", "vit_base_patch16_224"], "vit_base_patch16_224.augreg_in21k_ft_in1k"),
        (["--backbone", "vit_base_patch16_224.sam_in1k"], "hf download timm/vit_base_patch16_224.sam_in1k"),
        (["--backbone", "lacking"], "lacks tensor blocks.1.mlp.fc2.bias"),
        (["--backbone", "junk.safetensors"], "not a readable"),
        (["--backbone", ""], "backbone is empty"),
        (["--out", "junk.safetensors"], "--out"),
    ],
)
def test_mistakes_exit_2_before_any_training(cli, small, arguments, expected):
    write_backbone(Path("lacking"), edit=lambda tensors: tensors.pop("blocks.1.mlp.fc2.bias"))
    Path("junk.safetensors").write_text("junk")
    status, out, err = cli("run", "--method", "rsiat", *flags(small), *arguments)
    assert (status, out) == (2, "")
    assert expected in err
    assert "Traceback" not in err
    assert not Path("runs").exists()


def plan(method="rsiat", bench="cub", **options):
    return Planner(torch.device("cpu")).plan(Options(method=method, bench=bench, **options))


def test_flags_win_over_the_preset_the_profile_and_the_recipe():
    assert (plan().settings.epochs, plan().settings.batch_size) == (30, 128)
    assert plan(profile="cpu").settings.first_epochs == 5
    settings = plan(profile="cpu", epochs=3, set={"preset": "paper", "epochs": 2, "orth_absolute": "no"}).settings
    assert (settings.first_epochs, settings.epochs, settings.projector_reset, settings.orth_absolute) == (
        3,
        2,
        True,
        False,
    )


def test_only_a_benchmarks_own_recipe_counts_as_tuned(images):
    shutil.copytree(images, "cub")
    assert not plan().origin.untuned
    assert plan(recipe="vtab").origin.untuned
    assert plan("foster").origin.untuned
    assert (plan(bench="./cub").origin.untuned, plan(bench="./cub").layers.deciding) == (True, None)


@pytest.mark.parametrize(
    "change",
    [
        {"set": {"lr": 0.1}},
        {"epochs": 3},
        {"recipe": "vtab"},
        {"image_size": 112},
        {"backbone": "vit_base_patch16_224.augreg_in21k_ft_in1k"},
        {"order_seed": 1},
        {"validation": 0.1},
        {"max_per_class": 5},
        {"split": "B0I20"},
        {"split": "102,67,31"},
        {"shots": 5},
        {"imbalance": 0.1},
        {"first_tasks": 2},
        {"class_order": __file__},
        {"normalise": "backbone"},
    ],
)
def test_only_the_published_experiment_meets_a_published_figure(change):
    assert plan(seed=7).published(200).average_accuracy == 93.99
    changed = plan(**change)
    assert changed.published(200) is None


def test_vtab_keeps_its_class_order():
    assert plan(bench="vtab", order_seed=5).scenario.class_order(["name"] * 50) == list(range(50))


def test_diff_predict_and_tsne(cli, small, images):
    first, second = (harness.run("ssiat", **small, set={"lr": lr})["run"] for lr in (0.01, 0.5))
    differences = harness.diff(first, f"runs/{second}/record.json")
    assert differences["settings"] == {"lr": (0.01, 0.5)}
    assert not {"data", "weights", "versions"} & set(differences)
    assert "0.5" in cli("diff", first, second).out
    assert "do not differ" in cli("diff", first, first).out

    path, *ranked = cli("predict", first, images / "test/class0/100.png", "--top", "2").out.rstrip().split("\t")
    assert (Path(path).name, len(ranked)) == ("100.png", 4)
    assert float(ranked[1]) >= float(ranked[3])
    Path("bad.jpg").write_text("no")
    assert "bad.jpg" in cli("predict", first, "bad.jpg").err
    assert "not what this run" in cli("predict", first, path, "--backbone", write_backbone(Path("other"), 1)).err

    assert "--bench" in cli("tsne", first).err
    assert cli("tsne", first, "--bench", images).status == 0
    assert Path("runs", first, "tsne.pdf").read_bytes().startswith(b"%PDF")


def test_list_and_published(cli):
    assert all(word in cli("list").out for word in ("first task only", "our ViT adaptation", "table1", "dinov2"))
    assert "rs_margin" in cli("list", "rsiat").out
    assert "Quoted, not measured" in cli("published").out


def test_diff_shows_every_field_that_names_a_run(small):
    record = read_record(Path("runs", harness.run("simplecil", **small)["run"]))
    record = dataclasses.replace(record, folder=Path("no predictions"))
    for field in Identity.__struct_fields__:
        other = dataclasses.replace(record, identity=replace(record.identity, **{field: "other"}))
        assert [part[field][1] for part in compare_records(record, other).values()] == ["other"]
