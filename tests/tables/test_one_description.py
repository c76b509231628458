"""Changes each deciding field of a run in turn. A field that is added later is covered without an edit here."""

import json
import shutil
from pathlib import Path

import msgspec
import pytest
from msgspec import inspect as types
from report_support import data, rows, table

import harness
from harness.reports.packs import archive
from harness.spec.devices import find_device
from harness.spec.folders import Runs
from harness.spec.identity import AFTER_TUNING, BETWEEN_RANKED_ROWS, Identity
from harness.spec.job import Job, make_job
from harness.spec.options import Options
from harness.spec.plan import Planner
from harness.spec.resources import Resources
from harness.spec.roles import Role, declarations
from harness.sweep.layers import OPTION_KEYS

ROLES = {name: declared.role for name, declared in declarations(Identity).items()}
DECIDING = [name for name, role in ROLES.items() if role not in (Role.VARIES, Role.SPEED)]
TYPES = {field.name: field.type for field in types.type_info(Identity).fields}


def another(kind, present=None):
    """Return a value of this type that is not the present one."""
    match kind:
        case types.Metadata():
            return another(kind.type, present)
        case types.UnionType():
            return another(next(each for each in kind.types if not isinstance(each, types.NoneType)), present)
        case types.LiteralType():
            return next(value for value in kind.values if value != present)
        case types.BoolType():
            return not present
        case types.IntType() | types.FloatType():
            return (present or 0) + 1
        case types.ListType() if present:
            return [present[0] + 1, *present[1:-1], present[-1] - 1]
        case types.ListType() | types.VarTupleType():
            return [another(kind.item_type)]
        case types.TupleType():
            return [another(each) for each in kind.item_types]
        case types.DictType():
            return (present or {}) | {"novel": another(kind.value_type)}
        case types.StructType():
            return {field.name: another(field.type) for field in kind.fields}
    return "novel"


def changed(field, record):
    return {field: another(TYPES[field], record.get(field))}


def names(field):
    """A difference inside a mapping of settings or options goes by its key."""
    return "novel" if field in ("settings", "options") else field


@pytest.mark.parametrize("field", DECIDING)
def test_runs_that_differ_in_it_share_no_mean(fill, field):
    change = changed(field, {"task_sizes": [2, 2, 2], "scored_on": "test", "protocol_version": 1})
    fill({"rows": rows("A"), "seeds": [1, 2]}, lambda cell: change if cell.seed == 1 else {})
    with pytest.warns(UserWarning, match=names(field)):
        assert [(line["runs"], line["absent"]) for line in data("average")] == [("1", "1 stale")]


@pytest.mark.filterwarnings("ignore:The run of")
@pytest.mark.parametrize("field", DECIDING)
def test_rows_that_differ_in_it_are_ranked_together_only_if_it_is_the_methods_or_the_machines(fill, field):
    change = changed(field, {"task_sizes": [2, 2, 2], "scored_on": "test", "protocol_version": 1})
    fill({"rows": rows("A", "B")}, lambda cell: change | {"last_accuracy": 99} if cell.row == "A" else {})
    assert ("**99.00**" in table("last.md")) == (ROLES[field] in BETWEEN_RANKED_ROWS)


@pytest.fixture(scope="module")
def study(tmp_path_factory, backbone, images):
    """A tuned grid of two seeds, with its pack."""
    folder = tmp_path_factory.mktemp("study")
    common = {"backbone": str(backbone), "image_size": 32, "precision": "fp32", "split": "B0I2", "epochs": 0}
    row = {"method": "ranpac", "search": {"projection_dim": {"choices": [8]}}, "set": {"bottleneck": 4}}
    content = {"benches": [str(images)], "seeds": [1, 2], "common": common | {"recipe": "digits"}, "rows": {"A": row}}
    (folder / "grid.yaml").write_text(json.dumps(content))
    harness.tune(folder / "grid.yaml", trials=1, out=folder / "runs", data_dir=folder / "data", quiet=True)
    harness.pack(folder / "grid.yaml", folder / "study.zip", out=folder / "runs")
    return folder, common | {"bench": images, "set": row["set"]}


@pytest.mark.slow
@pytest.mark.parametrize("field", [None, *DECIDING])
def test_a_recipe_is_not_marked_as_tuned_where_it_differs(study, monkeypatch, field):
    folder, options = study
    (recipes,) = folder.glob("runs/tuned/*/A.yaml")
    if field == "data_digest":  # tuning goes by the training images
        options = options | {"bench": shutil.copytree(options["bench"], "colours")}
        Path("colours/train/class0/0.png").unlink()
    elif field:
        usual = Job.identity.func

        def identity(job):
            fields = msgspec.to_builtins(usual(job))
            return msgspec.convert(fields | changed(field, fields), Identity)

        monkeypatch.setattr(Job, "identity", property(identity))
    origin = origin_of(Options(method="ranpac", **options | {"bench": str(options["bench"])}, recipe_file=str(recipes)))
    is_tuned = field is None or ROLES[field] in AFTER_TUNING
    assert (origin.standing == "tuned") == is_tuned
    assert is_tuned or names(field) in origin.base


def origin_of(options):
    return make_job(Planner(find_device("cpu")).plan(options), Resources(None, print), Runs("runs")).description.origin


@pytest.mark.slow
@pytest.mark.parametrize("field", DECIDING)
def test_verify_names_it_even_if_the_hash_and_the_checksums_are_made_anew(study, field):
    shutil.unpack_archive(study[0] / "study.zip", unpacked := Path("unpacked"))
    manifest, index = (json.loads((unpacked / name).read_text()) for name in ("manifest.json", "pack.json"))
    launched = next(iter(manifest["runs"].values()))
    (folder,) = unpacked.glob(f"runs/*-{launched['hash'][:12]}")
    record = json.loads((folder / "record.json").read_text())
    record |= changed(field, record)
    record["hash"] = launched["hash"] = msgspec.convert(record, Identity).hash
    (folder.rename(folder.with_name(f"run-{record['hash'][:12]}")) / "record.json").write_text(json.dumps(record))
    (unpacked / "manifest.json").write_text(json.dumps(manifest))
    files = [path for path in unpacked.rglob("*") if path.is_file() and path.name != "pack.json"]
    index["checksums"] = {path.relative_to(unpacked).as_posix(): archive.checksum(path.read_bytes()) for path in files}
    (unpacked / "pack.json").write_text(json.dumps(index))
    assert names(field) in " ".join(harness.verify(shutil.make_archive("edited", "zip", unpacked))["problems"])


def test_each_option_is_a_flag_and_a_key_of_a_grid(cli, capsys):
    with pytest.raises(SystemExit):
        cli("run", "--help")
    said = capsys.readouterr().out
    assert [name for name in Options.__struct_fields__ if f"--{name.replace('_', '-')}" not in said] == []
    assert set(Options.__struct_fields__) - set(OPTION_KEYS) == {"bench", "order_seed", "seed"}
