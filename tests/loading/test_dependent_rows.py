"""Dependent rows are detected from their values, so that random labels score at chance."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from finding_helpers import compute_extra_trees_auc, get_finding, get_finding_actions
from imblearn.over_sampling import ADASYN, SMOTE, SMOTENC, BorderlineSMOTE
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_moons

from skewbench.loading.checks.dependence import near_duplicates

CASES = Path(__file__).parents[1] / "cases"


def make_frame(X, y):
    return pd.DataFrame(np.c_[X, y]).add_prefix("x").rename(columns={f"x{X.shape[1]}": "outcome"})


def make_replicates(seed, column_count=10, class_count=2, noise=0.1, sizes=(4, 5)):
    """Return a shuffled table of replicates, and each row's subject index."""
    rng = np.random.default_rng(seed)
    subjects = rng.permutation(np.repeat(np.arange(90), rng.integers(*sizes, 90)))
    X = rng.normal(size=(90, column_count))[subjects]
    X += noise * rng.normal(size=X.shape)
    y = np.maximum(np.arange(90) % (class_count + 2) - 2, 0)
    return make_frame(X.round(3), y[subjects]), subjects


def assert_subjects_are_grouped(data, subjects):
    assert pd.Series(data.groups).groupby(subjects).nunique().max() == 1
    assert len(set(data.groups)) >= 0.75 * len(set(subjects))


@pytest.mark.parametrize(
    ("name", "check"),
    [
        ("smoted.csv", "synthetic-rows"),
        ("replicates.csv", "subject-id"),
        ("imputations.csv", "near-duplicates"),
        ("chart-number.csv", "subject-id"),
    ],
)
def test_dependent_rows_score_at_chance_unless_checks_are_ignored(name, check, read):
    data, unchecked = read(CASES / name), read(CASES / name, ignore_checks=["all"])
    assert get_finding_actions(data)[check] == "fixed"
    assert get_finding_actions(unchecked)[check] == "note"
    assert "stop" not in get_finding_actions(data).values() and unchecked.groups is None
    assert compute_extra_trees_auc(data) < 0.65 and compute_extra_trees_auc(unchecked) > 0.9


def test_excluded_synthetic_rows_are_counted_in_row_flow(read):
    data = read(CASES / "smoted.csv")
    assert data.row_metadata.row_numbers.tolist() == list(range(1, 201))
    assert [step["rows"] for step in data.row_metadata.row_flow] == [360, 160, 200]


def test_replicates_are_grouped_without_id_column(read):
    frame = pd.read_csv(CASES / "replicates.csv")
    data = read(frame.drop(columns="sample_id"))
    assert_subjects_are_grouped(data, frame["sample_id"].str[:3].to_numpy())


@pytest.mark.parametrize("settings", [{}, {"drop": ["chart_no"]}, {"keep": ["chart_no"]}])
@pytest.mark.parametrize("prefix", ["", "K-"])
def test_subject_id_is_detected_for_any_name_and_role(prefix, settings, read):
    frame = pd.read_csv(CASES / "chart-number.csv")
    data = read(frame.assign(chart_no=prefix + frame["chart_no"].astype(str)), **settings)
    assert pd.factorize(data.groups)[0].tolist() == pd.factorize(frame["chart_no"])[0].tolist()
    assert ("chart_no" in data.schema.columns) == ("keep" in settings)


def test_subject_id_is_detected_when_sorted_by_class(read):
    frame, subjects = make_replicates(0, noise=0.7)
    data = read(frame.assign(ref=7 * subjects + 1000 * frame["outcome"]))
    assert_subjects_are_grouped(data, subjects)
    assert "ref" not in data.schema.columns


def test_subject_id_is_detected_when_label_varies_between_visits(read):
    frame, subjects = make_replicates(0, noise=0.5, sizes=(6, 9))
    is_flipped = np.random.default_rng(1).random(len(frame)) < 0.2
    frame = frame.assign(outcome=(frame["outcome"] == 1) ^ is_flipped, ref=subjects * 37 % 1009)
    assert_subjects_are_grouped(read(frame), subjects)


def test_subject_id_is_detected_in_labels_file(read, write):
    frame, subjects = make_replicates(0, noise=1)
    names = [f"S{row}" for row in range(len(frame))]
    labels = pd.DataFrame({"name": names, "outcome": frame.pop("outcome"), "line": subjects})
    matrix = frame.set_axis(names).T.to_csv()
    data = read(matrix, samples="columns", labels=str(write(labels, "labels.csv")))
    assert get_finding(data, "subject-id").columns == ["line"]
    assert_subjects_are_grouped(data, subjects)


@pytest.mark.parametrize(
    "shape",
    [
        {},
        {"sizes": (2, 3)},
        {"sizes": (1, 9)},
        {"sizes": (20, 25)},
        {"class_count": 5},
        {"column_count": 2000, "noise": 1.5},
    ],
)
def test_replicates_are_grouped(shape, read):
    frame, subjects = make_replicates(1, **shape)
    data = read(frame)
    assert get_finding_actions(data) == {"near-duplicates": "fixed"}
    assert_subjects_are_grouped(data, subjects)


def test_replicates_are_grouped_when_only_a_sample_is_probed(read):
    rng = np.random.default_rng(0)
    subjects = rng.permutation(np.repeat(np.arange(1500), 3))
    X = rng.normal(size=(1500, 12))[subjects] + 0.05 * rng.normal(size=(4500, 12))
    assert_subjects_are_grouped(read(make_frame(X.round(3), subjects % 20 == 0)), subjects)


def test_replicates_stop_the_run_above_max_searched_rows(read, monkeypatch):
    monkeypatch.setattr(near_duplicates, "MAX_SEARCHED_ROWS", 100)
    assert get_finding_actions(read(make_replicates(0)[0])) == {"near-duplicates": "stop"}


def test_replicates_of_too_few_subjects_stop_the_run(read):
    frame, subjects = make_replicates(0, sizes=(12, 13))
    finding = get_finding(read(frame.assign(outcome=subjects < 2)), "near-duplicates")
    assert finding.action == "stop" and "one class in only 2 groups" in finding.remedy


def test_imputed_feature_is_not_flagged_as_subject_id(read):
    rng = np.random.default_rng(0)
    subjects = np.tile(np.arange(100), 5)
    X = rng.integers(100_000, size=(100, 8))[subjects]
    is_missing = (rng.random((100, 8)) < 0.2)[subjects]
    X[is_missing] = rng.integers(100_000, size=is_missing.sum())
    data = read(make_frame(X, subjects % 4 == 0))
    assert len(data.schema.columns) == 8
    assert_subjects_are_grouped(data, subjects)


@pytest.mark.parametrize(
    ("sampler", "column_count", "class_counts"),
    [
        (SMOTE(random_state=0), 4, (150, 30)),
        (SMOTE(random_state=0), 3000, (50, 12)),
        (SMOTE(random_state=0), 8, (120, 30, 15, 50)),
        (SMOTE(sampling_strategy=0.3, random_state=0), 8, (200, 30)),
        (SMOTE(random_state=0), 8, (600, 10)),
        (ADASYN(random_state=0), 8, (150, 30)),
        (BorderlineSMOTE(kind="borderline-2", random_state=0), 8, (150, 40)),
        (SMOTENC([0], random_state=0), 8, (150, 30)),
    ],
)
def test_synthetic_rows_are_excluded(sampler, column_count, class_counts, read):
    rng = np.random.default_rng(0)
    y = np.repeat(np.arange(len(class_counts)), class_counts)
    X = rng.normal(size=(len(y), column_count)) * rng.lognormal(1, 1, column_count)
    X[:, 0] = X[:, 0] > 0
    resampled, labels = sampler.fit_resample(X.round(3), y)
    order = rng.permutation(len(labels))
    data = read(make_frame(resampled.round(3)[order], labels[order]))
    retained_indices = order[data.row_metadata.row_numbers - 1]
    assert get_finding_actions(data)["synthetic-rows"] == "fixed"
    tolerance = 0.025 * (len(labels) - len(y)) + 1
    assert (
        np.sum(retained_indices >= len(y)) <= tolerance
        and np.sum(retained_indices < len(y)) >= len(y) - tolerance
    )


def test_appended_rows_stop_the_run_when_original_rows_also_fit_segments(read):
    X = np.random.default_rng(0).normal(size=(180, 2))
    resampled, y = SMOTE(random_state=0).fit_resample(X, np.arange(180) < 30)
    assert get_finding_actions(read(make_frame(resampled.round(3), y)))["synthetic-rows"] == "stop"


def test_minority_class_is_positive_after_synthetic_rows_are_excluded(read):
    frame = pd.read_csv(CASES / "smoted.csv").replace({"outcome": {0: "well", 1: "ill"}})
    assert read(frame).schema.labels == ["well", "ill"]


def test_appended_oversampled_integer_rows_stop_the_run(read):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(3, size=(300, 8))).add_prefix("x")
    frame, y = SMOTE(random_state=0).fit_resample(frame, rng.random(300) < 0.15)
    assert get_finding_actions(read(frame.assign(outcome=y)))["synthetic-rows"] == "stop"


def test_synthetic_rows_in_keel_file_give_only_a_note(read):
    rows = (CASES / "smoted.csv").read_text().partition("\n")[2]
    header = "".join(f"@attribute x{index} real [-9, 9]\n" for index in range(10))
    data = read(f"@relation r\n{header}@attribute outcome {{0, 1}}\n@data\n{rows}")
    assert len(data.y) == 360 and get_finding_actions(data)["synthetic-rows"] == "note"


@pytest.mark.parametrize("seed", range(10))
def test_independent_rows_give_no_finding(seed, read):
    rng = np.random.default_rng(seed)
    row_count, column_count = rng.choice([40, 150, 600]), rng.choice([2, 5, 40])
    X = rng.normal(size=(row_count, column_count)) * 30
    y = X[:, 0] + X[:, 1] + rng.normal(size=row_count) * 30 > 30
    X = np.c_[X.round(rng.choice([0, 3])), X[:, 0].round() * 2]
    assert read(make_frame(X, y)).findings == []


@pytest.mark.parametrize(
    "load",
    [
        lambda: load_breast_cancer(return_X_y=True),
        lambda: load_wine(return_X_y=True),
        lambda: load_digits(return_X_y=True),
        lambda: make_moons(500, noise=0.1, random_state=0),
    ],
)
def test_well_separated_classes_are_not_flagged_as_dependent(load, read):
    data = read(make_frame(*load()))
    assert data.groups is None and "stop" not in get_finding_actions(data).values()
    assert "synthetic-rows" not in get_finding_actions(data)


def test_dense_class_is_not_flagged_as_synthetic(read):
    """With three columns many rows are collinear by chance, and the censored class is separate."""
    rng = np.random.default_rng(0)
    start, is_censored = rng.integers(8000, 11_000, 2500), rng.random(2500) < 0.3
    end = np.where(is_censored, 14_000, start + rng.integers(1000, size=2500))
    data = read(make_frame(np.c_[start, end, rng.integers(20, 60, 2500)], is_censored))
    assert len(data.y) == 2500 and "synthetic-rows" not in get_finding_actions(data)


def test_truncated_one_hot_columns_stop_the_run_in_any_row_order(read):
    rng = np.random.default_rng(0)
    frame = pd.get_dummies(pd.DataFrame(rng.choice(list("abcd"), (300, 5))), dtype=int)
    assert "synthetic-rows" not in get_finding_actions(read(frame.assign(outcome=frame.index % 2)))
    frame, y = SMOTE(random_state=0).fit_resample(frame, rng.random(300) < 0.15)
    shuffled = frame.assign(outcome=y).sample(frac=1, random_state=0)
    assert "one-hot columns" in get_finding(read(shuffled), "synthetic-rows").evidence


@pytest.mark.parametrize(("decimals", "check"), [(6, "synthetic-rows"), (1, "near-duplicates")])
def test_jittered_copies_are_excluded_or_grouped(decimals, check, read):
    rng = np.random.default_rng(0)
    X, y = rng.normal(50, 10, (150, 8)).round(1), np.arange(150) < 30
    sources = rng.integers(30, size=80)
    copies = (X[sources] + 0.5 * rng.normal(size=(80, 8))).round(decimals)
    data = read(make_frame(np.vstack([X, copies]), np.append(y, y[sources])))
    assert get_finding_actions(data)[check] == "fixed"
    assert len(data.y) == 150 or (data.groups[150:] == data.groups[sources]).all()


def test_class_with_more_decimals_is_not_flagged_as_jittered(read):
    X = np.random.default_rng(0).normal(50, 10, (200, 8))
    X[40:] = X[40:].round(1)
    assert read(make_frame(X, np.arange(200) < 60)).findings == []


@pytest.mark.parametrize("seed", range(3))
def test_imputations_of_low_cardinality_columns_are_flagged_as_near_duplicates(seed, read):
    rng = np.random.default_rng(seed)
    subjects = np.tile(np.arange(150), 5)
    X = rng.integers(6, size=(150, 5))[subjects]
    is_missing = (rng.random((150, 5)) < 0.2)[subjects]
    X[is_missing] = rng.integers(6, size=is_missing.sum())
    assert get_finding_actions(read(make_frame(X, subjects % 4 == 0)))["near-duplicates"] != "note"


def test_bootstrap_sample_is_grouped_by_exact_duplicates_only(read):
    X, y = load_breast_cancer(return_X_y=True)
    rows = np.random.default_rng(0).integers(len(y), size=len(y))
    data = read(make_frame(X[rows], y[rows]))
    assert get_finding_actions(data) == {"duplicates": "fixed"}
    assert len(set(data.groups)) == len(set(rows))
