import argparse
from pathlib import Path

import jsonschema
import pytest
import yaml

from skewbench.cli import check
from skewbench.cli.options import build_source_config

REPOSITORY_ROOT = Path(__file__).parents[2]
DATASET_SCHEMA = yaml.safe_load(
    (REPOSITORY_ROOT / "workflow/schemas/dataset.schema.yaml").read_text()
)


def parse_arguments(*arguments):
    parser = argparse.ArgumentParser()
    check.add_arguments(parser)
    return parser.parse_args(map(str, arguments))


def test_every_dataset_key_has_an_option():
    assert set(vars(parse_arguments("f"))) - {"file"} == set(DATASET_SCHEMA["properties"]) - {
        "path",
        "url",
        "openml",
    }


def test_build_source_config_matches_dataset_schema():
    flags = "--label y --drop a,b --drop c --no-header --separator \\t --missing=-9 --skip 0"
    source = build_source_config(parse_arguments("f.csv", *flags.split()))
    jsonschema.validate(source, DATASET_SCHEMA)
    assert source == {
        "path": "f.csv",
        "label": "y",
        "drop": ["a", "b", "c"],
        "missing": ["-9"],
        "header": False,
        "skip": 0,
        "separator": "tab",
    }
    assert build_source_config(parse_arguments("openml:37")) == {"openml": 37}
    assert build_source_config(parse_arguments("http://127.0.0.1/a")) == {
        "url": "http://127.0.0.1/a"
    }


@pytest.mark.parametrize(
    "flag",
    [
        "--skip=-1",
        "--separator=ab",
        "--transform=sqrt",
        "--transform=floor",
        "--transform=floor=nan",
    ],
)
def test_invalid_option_values_are_rejected(flag):
    with pytest.raises(SystemExit):
        parse_arguments("f.csv", flag)


def test_check_prints_dataset_summary(write, capsys):
    path = write("x,k,site,y\n1,5,a,no\n1,5,a,no\n1,5,a,yes\n,5,b,no\n2,5,b,\n")
    check.main(parse_arguments(path, "--label", "y"))
    assert capsys.readouterr().out.splitlines() == [
        "Rows        4",
        "Features    3",
        "  numeric   'x', 'k'",
        "  text      'site' (2 values)",
        "Label       'y'",
        "  positive  'yes', 1 row (25.0%)",
        "  negative  'no', 3 rows (75.0%)",
        "Groups      none",
        "Missing     1 cell, in 'x'",
        "Constant    'x', 'k'",
        "Duplicates  1 row equal to an earlier one; 1 set of equal features with both labels",
        "",
        "Corrected",
        "- [excluded-rows] Left out 1 row without a label.",
    ]


def test_check_lists_findings_by_action_and_fails_on_blocking_finding(trial, write, capsys):
    trial["patient"] = trial.index // 2
    trial["days"] = (trial["outcome"] == "relapse") * 100 + trial["age"]
    with pytest.raises(SystemExit, match="would stop on 1 finding"):
        check.main(
            parse_arguments(write("Trial 7\n" + trial.to_csv(index=False)), "--label", "outcome")
        )
    summary, blocking, corrected, notes = capsys.readouterr().out.split("\n\n")
    assert "Groups      20" in summary
    assert blocking.startswith("Must be settled before a run\n- [target-leakage]")
    assert "'days'" in blocking and corrected.startswith("Corrected\n- [groups]")
    assert notes == "Notes\n- Skipped 1 line above the table, from 'Trial 7'.\n"


def test_transform_option_parses_floor_and_ceiling():
    source = build_source_config(
        parse_arguments("f.csv", "--transform", "floor=100,ceiling=1.6e4,log10")
    )
    jsonschema.validate(source, DATASET_SCHEMA)
    assert source["transform"] == [{"floor": 100}, {"ceiling": 16000}, "log10"]


@pytest.mark.parametrize("step", ["floor", {}, {"floor": "low"}, {"floor": 1, "ceiling": 2}])
def test_schema_rejects_invalid_transform_steps(step):
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"transform": [step]}, DATASET_SCHEMA)


def test_check_prints_id_time_and_test_file(trial, write, capsys):
    trial["code"], trial["year"] = [f"K{index}" for index in range(40)], 1990 + trial.index // 4
    training_path, test_path = write(trial[:24]), write(trial[23:], "later.csv")
    check.main(
        parse_arguments(
            training_path, "--label=outcome", "--id=code", "--time=year", "--test", test_path
        )
    )
    summary, *_, test_summary, corrected = capsys.readouterr().out.split("\n\n")
    assert "Id          'code': 'K0', 'K1', 'K2', ...\nTime        'year', 1990 to 1995" in summary
    assert test_summary.splitlines()[:3] == [
        f"Test file   {test_path}",
        "Rows        16",
        "  positive  'relapse', 4 rows (25.0%)",
    ]
    assert (
        corrected == "Corrected\n- [excluded-rows] Left out 1 row copied from the training file.\n"
    )
