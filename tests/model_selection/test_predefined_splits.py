import zipfile

import numpy as np
import pandas as pd
import pytest
from project import SCORES_TARGET, Project, make_binary_blobs, make_study_config
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import confusion_matrix, roc_auc_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from skewbench.loading.dataset_profile import DatasetProfile
from skewbench.loading.dataset_reader import read_dataset
from skewbench.model_selection.predefined_splits import make_predefined_split_half_splits
from skewbench.plan.datasets import resolve_local_source
from skewbench.plan.validation_design import ValidationDesign
from skewbench.report.text.split_design import describe_dataset_design, list_design_warnings
from skewbench.utils.errors import InputError

FEATURES = ["a", "b", "c", "d"]


def make_frame():
    X, y = make_binary_blobs(160, 50)
    rng = np.random.default_rng(1)
    return pd.DataFrame(X.round(4), columns=FEATURES).assign(
        y=y.astype(int), first=rng.choice([2, 10, 7], 160), second=rng.integers(3, size=160)
    )


def read_frame(frame, tmp_path, **options):
    frame.to_csv(tmp_path / "data.csv", index=False)
    return read_dataset({"path": str(tmp_path / "data.csv"), "label": "y", **options})


def list_stop_messages(data):
    return [finding.message for finding in data.findings if finding.action == "stop"]


def write_keel_partitions(frame, directory):
    header = "@relation toy\n" + "".join(f"@attribute {name} real [-9, 9]\n" for name in FEATURES)
    header += "@attribute y {1, 0}\n@inputs a, b, c, d\n@outputs y\n@data\n"
    for fold in range(3):
        for suffix, mask in (("tst", frame["second"] == fold), ("tra", frame["second"] != fold)):
            rows = frame.loc[mask, [*FEATURES, "y"]].to_csv(index=False, header=False)
            (directory / f"toy-3-{fold + 1}{suffix}.dat").write_text(header + rows)


def test_workflow_scores_agree_with_scikit_learn(tmp_path):
    frame = make_frame()
    partial = np.where(np.arange(160) < 40, -1, frame["second"])
    holdout = np.where(np.arange(160) < 100, -1, 0)
    fold_columns = {
        "repeated": {"first": frame["first"], "second": frame["second"]},
        "partial": {"part": partial},
        "holdout": {"part": holdout},
        "keel": {"second": frame["second"]},
    }
    config = make_study_config(
        fold_columns, ["lr"], repeats=None, folds=None, intervals=True, scale=False
    )
    config["methods"] = {"lr": {"classify": "sklearn.linear_model.LogisticRegression"}}
    config["datasets"] = {
        name: {"path": f"{name}.csv", "label": "y", "fold": list(columns)}
        for name, columns in fold_columns.items()
    } | {"keel": {"path": "toy-3-1tra.dat", "fold": "keel"}}
    project = Project(tmp_path, config)
    write_keel_partitions(frame, tmp_path)
    for name, columns in fold_columns.items():
        frame[[*FEATURES, "y"]].assign(**columns).to_csv(project / f"{name}.csv", index=False)
    project.run(SCORES_TARGET, cores=1)

    X, y = frame[FEATURES].to_numpy(), frame["y"].to_numpy()
    model = LogisticRegression()
    scores = pd.read_csv(project / "results/main/scores.csv").set_index(
        ["dataset", "repeat", "fold"]
    )
    checked_count = 0
    for name, columns in fold_columns.items():
        for repeat, test_fold in enumerate(columns.values(), 1):
            splitter = PredefinedSplit(test_fold)
            for fold, (train, test) in enumerate(splitter.split(), 1):
                if min(test_fold) >= 0:
                    expected = cross_val_predict(
                        model, X, y, cv=splitter, method="decision_function"
                    )[test]
                else:  # `cross_val_predict` needs every row to be tested.
                    expected = model.fit(X[train], y[train]).decision_function(X[test])
                row = scores.loc[name, repeat, fold]
                expected_counts = confusion_matrix(y[test], expected > 0).ravel().tolist()
                assert row[["tn", "fp", "fn", "tp"]].tolist() == expected_counts
                assert row["roc_auc"] == pytest.approx(roc_auc_score(y[test], expected), abs=1e-6)
                checked_count += 1
    assert checked_count == len(scores) == 13
    summary = pd.read_csv(project / "results/main/summary.csv").set_index("dataset")
    widths = summary["gmean_high"] - summary["gmean_low"]
    assert widths["holdout"] > widths["repeated"] > 0


def test_design_text_says_that_folds_were_predefined():
    entry = {"design": "predefined", "folds": 3, "repeats": 2, "halving": True, "groups": 40}
    assert describe_dataset_design(entry) == (
        "2 repeats of 3-fold cross-validation with predefined folds"
    )
    assert "predefined hold-out" in describe_dataset_design(entry | {"folds": 1})
    assert "random halves of the groups" in list_design_warnings(entry)[0]


def test_fold_columns_are_not_features_and_are_numbered_naturally(tmp_path):
    frame = make_frame().assign(second=lambda frame: "site" + frame["first"].astype(str))
    data = read_frame(frame, tmp_path, fold=["first", "second"])
    assert data.schema.columns == FEATURES
    assert (frame["first"].map({2: 0, 7: 1, 10: 2}).to_numpy() == data.folds.T).all()


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        ([np.nan, 0, 1, 2], {}, "'second' has no value in row 2"),
        ([1], {}, "from 2 to 1,000 distinct values"),
        ([0, 1], {}, "same number of folds"),
        ([-1, 0, 1, 2], {}, "must test the same rows"),
        ([0, 1, 2], {"time": "a"}, "both define the splits"),
        ([0, 1, 2], {"fold": "keel"}, "path of a partition file"),
    ],
)
def test_invalid_fold_columns_are_rejected(tmp_path, second, options, message):
    frame = make_frame().assign(second=np.resize(second, 160))
    with pytest.raises(InputError, match=message):
        read_frame(frame, tmp_path, **{"fold": ["first", "second"], **options})


def test_folds_that_split_a_group_or_isolate_a_class_stop_the_run(tmp_path):
    frame = make_frame().drop(columns="second")
    grouped = frame.assign(ward=np.arange(160) // 4)
    duplicated = pd.concat([frame, frame[:20].assign(first=-1)])
    for data in (
        read_frame(grouped, tmp_path, fold="first", group="ward"),
        read_frame(duplicated, tmp_path, fold="first"),
    ):
        [message] = list_stop_messages(data)
        assert "related rows" in message
        assert "group: none" in message
    assert not list_stop_messages(read_frame(duplicated, tmp_path, fold="first", group="none"))
    aligned = grouped.assign(first=grouped["ward"] % 4)
    assert not list_stop_messages(read_frame(aligned, tmp_path, fold="first", group="ward"))
    [message] = list_stop_messages(
        read_frame(frame.assign(first=frame["y"]), tmp_path, fold="first")
    )
    assert "training set lacks it" in message


@pytest.mark.parametrize(
    ("settings", "message"), [({"folds": 5}, "defines 3 folds"), ({"repeats": 2}, "1 repeat")]
)
def test_study_settings_that_contradict_the_folds_are_rejected(tmp_path, settings, message):
    profile = DatasetProfile.from_dataset(read_frame(make_frame(), tmp_path, fold="first"), None)
    entry = {"folds": None, "repeats": None, "intervals": True} | settings
    with pytest.raises(InputError, match=message):
        ValidationDesign.from_profile(profile, entry, 1, needs_inner_cv=False)


@pytest.mark.parametrize("fold_count", [1, 3])
@pytest.mark.parametrize("seed", range(3))
def test_halves_are_disjoint_and_test_only_tested_rows(fold_count, seed):
    rng = np.random.default_rng(seed)
    groups = rng.integers(80, size=300)
    y, folds = rng.integers(2, size=300), (groups % (fold_count + 1) - 1)[:, None]
    splits = make_predefined_split_half_splits(y, groups, fold_count, seed, range(1, 2), folds)
    assert len(splits) == 2 * fold_count
    tested_rows = np.sort(np.concatenate([split.test for split in splits]))
    assert np.array_equal(tested_rows, np.flatnonzero(folds >= 0))
    halves = [set(), set()]
    for index, split in enumerate(splits):
        assert set(groups[split.train]).isdisjoint(groups[split.test])
        assert fold_count > 1 or (folds[split.train] == -1).all()
        halves[index // fold_count] |= {*groups[split.train], *groups[split.test]}
    assert halves[0] == set(groups) - halves[1]


def test_keel_partitions_are_read_from_files_or_archive_and_verified(tmp_path):
    frame = make_frame()
    write_keel_partitions(frame, tmp_path)
    with zipfile.ZipFile(tmp_path / "toy-3-fold.zip", "w") as archive:
        for file in tmp_path.glob("*.dat"):
            archive.write(file, f"toy/{file.name}")
    expected = frame.sort_values("second", kind="stable")
    for name in ("toy-3-fold.zip", "toy-3-2tst.dat"):
        source = {"path": str(tmp_path / name), "fold": "keel"}
        data = read_dataset(source)
        assert np.array_equal(data.values, expected[FEATURES])
        assert np.array_equal(data.folds[:, 0], expected["second"])
    assert len(resolve_local_source(source, tmp_path)[1]) == 6
    with (tmp_path / "toy-3-2tra.dat").open("a") as file:
        file.write("0, 0, 0, 0, 1\n")
    with pytest.raises(InputError, match=r"toy-3-2tra\.dat does not hold exactly"):
        read_dataset(source)
    (tmp_path / "toy-3-3tst.dat").unlink()
    with pytest.raises(InputError, match=r"needs the partition file .*toy-3-3tst\.dat"):
        resolve_local_source(source, tmp_path)
