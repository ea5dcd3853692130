"""How `compare` translates and validates its arguments. No workflow runs."""

import subprocess
import sys
from functools import partial

import numpy as np
import pandas as pd
import pytest
import yaml
from imblearn.over_sampling import SMOTE
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss, make_scorer
from sklearn.model_selection import (
    GroupKFold,
    PredefinedSplit,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
)

import skewbench
from skewbench.api.splitters import build_fold_columns
from skewbench.config.expansion import expand_config
from skewbench.config.schema import validate_config

FRAME = pd.DataFrame(
    {
        "amount": np.linspace(0, 1, 24, dtype=np.float32),
        "count": pd.array([None, *range(23)], "Int64"),
        "grade": pd.Categorical([3, 1, 2] * 8),
        "day": pd.date_range("2020-01-01", periods=24),
        "outcome": [True, False, False] * 8,
    },
    index=range(100, 124),
)
FEATURES = FRAME.drop(columns="outcome")


class WorkflowStartedError(Exception):
    pass


@pytest.fixture
def write_study(tmp_path, monkeypatch):
    """A function that calls `compare` up to the start of Snakemake, and returns the config."""

    def raise_started(directory, targets, core_count, config_path, show_progress):
        raise WorkflowStartedError(directory / (config_path or "config/config.yaml"))

    def call_compare(*arguments, **options):
        with pytest.raises(WorkflowStartedError) as caught:
            skewbench.compare(*arguments, output_directory=tmp_path, **options)
        return yaml.safe_load(caught.value.args[0].read_text())

    monkeypatch.setattr("skewbench.api.runner.run_snakemake", raise_started)
    return call_compare


def test_import_loads_no_numeric_library():
    script = "import sys, skewbench; print({'numpy', 'pandas', 'sklearn'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


def test_data_file_keeps_dtypes_and_options_reach_their_sections(write_study, tmp_path):
    config = write_study(
        FRAME, label="outcome", drop=FRAME.columns[:1], seed=np.int64(7), folds=3, methods="auto"
    )
    dataset = config["datasets"]["data"]
    stored = pd.read_parquet(tmp_path / dataset.pop("path"))
    pd.testing.assert_frame_equal(
        stored.drop(columns="grade"), FRAME.drop(columns="grade").reset_index(drop=True)
    )
    assert (config["seed"], dataset) == (7, {"label": "outcome", "drop": ["amount"]})
    assert config["studies"] == {"main": {"datasets": ["data"], "methods": ["auto"], "folds": 3}}


def test_arrays_become_columns_without_modifying_arguments(write_study, tmp_path):
    features = pd.DataFrame({"Label": np.arange(4.0)})
    config = write_study(features, [0, 1, 0, 1], group=np.array([5, 5, 6, 6]))
    dataset = config["datasets"]["data"]
    stored = pd.read_parquet(tmp_path / dataset["path"])
    assert stored[dataset["label"]].tolist() == [0, 1, 0, 1]
    assert stored[dataset["group"]].tolist() == [5, 5, 6, 6]
    assert list(features) == ["Label"] and stored.shape == (4, 3)


def test_instances_get_their_step_kind(write_study):
    methods = {"mine": [SMOTE(), PCA(2), LogisticRegression()], "alias": "smote"}
    entries = write_study(FRAME, label="outcome", methods=methods)["methods"]
    assert [list(step) for step in entries["mine"]["steps"]] == [
        ["resample"],
        ["reduce"],
        ["classify"],
    ]
    assert entries["alias"] == {"steps": ["smote"]}


def test_strategies_cross_named_methods_without_class_weights(write_study):
    config = write_study(
        FRAME, label="outcome", methods={"lr": "logistic"}, strategies=["none", SMOTE()]
    )
    expanded = expand_config(validate_config(config))
    assert expanded["studies"]["main"]["methods"] == ["lr+none", "lr+SMOTE"]
    assert config["methods"]["lr"] == {"steps": ["logistic"]}


def test_library_metric_is_written_as_import_path(write_study):
    config = write_study(FRAME, label="outcome", metric=partial(log_loss, normalize=True))
    expected = {"name": "sklearn.metrics.log_loss", "normalize": True}
    assert config["studies"]["main"]["metric"] == expected


def test_edited_config_and_earlier_data_are_kept(write_study, tmp_path):
    first_path = tmp_path / write_study(FRAME, label="outcome")["datasets"]["data"]["path"]
    first_content, config_path = first_path.read_bytes(), tmp_path / "config/config.yaml"
    config_path.write_text(text := config_path.read_text().replace("seed: 1", "seed: 5"))
    with pytest.warns(UserWarning, match="has your edits"):
        config = write_study(FRAME[:12], label="outcome")
    assert (config_path.read_text(), first_path.read_bytes()) == (text, first_content)
    assert config["seed"] == 5
    assert len(pd.read_parquet(tmp_path / config["datasets"]["data"]["path"])) == 12


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ([FRAME], {}, "either y, .* or label"),
        ([FRAME], {"label": "outcom"}, "label: unknown column 'outcom'. Did you mean 'outcome'"),
        ([FRAME, FRAME.outcome], {}, "y is also the column 'outcome'"),
        ([FEATURES, FRAME.outcome[::-1]], {}, "y has the index of `data` in another order"),
        ([FEATURES, [0, 1]], {}, r"y must have one value per row, shape \(24,\), not \(2,\)"),
        ([FEATURES, FRAME.outcome], {"drop": ["last"]}, "drop: use the column name 'day'"),
        ([np.arange(3), [0, 1, 0]], {}, "data must be a DataFrame"),
        ([FRAME[["day", "day"]]], {"label": "day"}, "more than one column named 'day'"),
        ([pd.DataFrame({"mixed": [1, "a"]}), [0, 1]], {}, "data cannot be stored .* mixed"),
        (["missing.csv"], {}, "data: the file 'missing.csv' does not exist"),
    ],
)
def test_invalid_data_raises(write_study, arguments, options, message):
    with pytest.raises(skewbench.InputError, match=message):
        write_study(*arguments, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"repeat": 2}, "unknown argument 'repeat'. Did you mean 'repeats'"),
        ({"random_state": 2}, "Did you mean 'seed'"),
        ({"folds": 1}, "^folds: 1 is less than"),
        ({"drop": "day"}, "^drop must be a list"),
        ({"metric": "gmaen"}, "unknown metric 'gmaen'"),
        ({"metric": make_scorer(f1_score)}, "^metric must be a name or a function"),
        ({"methods": ["smoet"]}, "^methods: unknown method 'smoet'"),
        ({"methods": {"a": object()}}, "^methods.a cannot be"),
        ({"methods": [PCA(1), PCA(2)]}, "^methods has two items named 'PCA'"),
        ({"strategies": ["none"]}, "^strategies needs methods"),
        ({"n_jobs": 0}, "^n_jobs must be"),
        ({"cv": 5}, "^cv must be .* use `folds`"),
        ({"cv": TimeSeriesSplit(2)}, "^cv: split 1 .* use `time`"),
        ({"cv": ShuffleSplit(3, test_size=0.6)}, "^cv must yield repeats"),
        ({"cv": GroupKFold(2)}, "^cv cannot split .* Set `group`"),
    ],
)
def test_invalid_option_raises_before_config_is_written(write_study, tmp_path, options, message):
    write_study(FRAME, label="outcome")
    text = (tmp_path / "config/config.yaml").read_text()
    with pytest.raises(skewbench.InputError, match=message):
        write_study(FRAME, label="outcome", **options)
    assert (tmp_path / "config/config.yaml").read_text() == text


@pytest.mark.parametrize(
    "splitter",
    [
        RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0),
        PredefinedSplit([-1, 0, 1] * 8),
    ],
)
def test_fold_columns_reproduce_splitter(splitter):
    columns = build_fold_columns(splitter, FEATURES, FRAME.outcome, None)
    actual = [test.tolist() for column in columns for _, test in PredefinedSplit(column).split()]
    assert actual == [test.tolist() for _, test in splitter.split(FEATURES, FRAME.outcome)]
