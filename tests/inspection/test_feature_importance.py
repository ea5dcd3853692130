from pathlib import Path

import numpy as np
import pytest
import statsmodels.api as sm
from method_helpers import load_script_main, make_array_dataset, make_holdout_split
from scipy.stats import ttest_ind
from sklearn.cross_decomposition import PLSRegression
from sklearn.feature_selection import SelectKBest
from sklearn.preprocessing import scale

from skewbench.data.split_records import load_split_records
from skewbench.inspection.export import write_importance_csv
from skewbench.inspection.feature_ranking import compute_nogueira_stability
from skewbench.inspection.mean_difference import TwoClassSample, compute_one_sided_p_value
from skewbench.inspection.storage import load_inspection_results
from skewbench.jobs import failures
from skewbench.jobs.job import Job
from skewbench.model_selection.splits import Split, make_repeated_kfold_splits
from skewbench.utils.safe_csv import read_safe_csv
from skewbench.utils.seeds import SeedContext

GENE_SELECTION_METHOD = {"steps": [{"name": "select", "keep": [20, 100]}, "smote", "pls", "svm"]}
SELECTION_METHOD = {
    "steps": [{"name": "select", "keep": 5}, {"name": "svm", "class_weight": "balanced"}]
}


def make_shifted_features(column_count, informative_count, shift=1.5, row_count=200, seed=0):
    X = np.random.default_rng(seed).normal(size=(row_count, column_count))
    y = np.arange(row_count) % 5 == 0
    X[y, :informative_count] += shift
    return X, y


def get_significant_names(result):
    return {feature["name"] for feature in result["variables"] if feature["stands_out"]}


def get_field_by_name(result, field):
    return {feature["name"]: feature[field] for feature in result["variables"]}


@pytest.mark.parametrize(
    "method", [GENE_SELECTION_METHOD, "weighted", "logistic"], ids=["genes", "svm", "logit"]
)
def test_informative_genes_rank_first(inspect_method, method):
    result = inspect_method(method, make_array_dataset(*make_shifted_features(5000, 10)))
    informative_names = {f"x{index}" for index in range(10)}
    assert {feature["name"] for feature in result["variables"][:10]} == informative_names
    assert (
        get_significant_names(result) <= informative_names
        and len(get_significant_names(result)) >= 7
    )
    assert result["columns"] == 5000


@pytest.mark.parametrize("grouped", [False, True], ids=["rows", "groups"])
@pytest.mark.parametrize("column_count", [8, 2000])
def test_noise_features_are_rarely_significant(inspect_method, column_count, grouped):
    false_positive_count = 0
    for seed in range(10):
        X, y = make_shifted_features(column_count, 0, seed=seed)
        groups = np.arange(200) % 40 if grouped else None
        X = X[groups] + 0.3 * X[::-1] if grouped else X
        false_positive_count += bool(
            get_significant_names(
                inspect_method(SELECTION_METHOD, make_array_dataset(X, y, groups))
            )
        )
    assert false_positive_count <= 1


def test_importance_matches_theoretical_correlation_decrease(inspect_method):
    """With independent normal columns the best score is linear, and the correlations are known."""
    X, y = make_shifted_features(3, 0, row_count=6000)
    shifts = np.array([1.0, 0.5, 0.0])
    result = inspect_method("logistic", make_array_dataset(X + y[:, None] * shifts, y))

    def compute_correlation(mean_difference, variance):
        return mean_difference / np.sqrt(mean_difference**2 + 4 * variance)

    squared_distance = shifts @ shifts
    for index, shift in enumerate(shifts):
        # A perturbed column loses its mean difference, and adds its between-class variance.
        perturbed_correlation = compute_correlation(
            squared_distance - shift**2, squared_distance + 0.2 * 0.8 * shift**4
        )
        importance = get_field_by_name(result, "importance")[f"x{index}"]
        assert importance == pytest.approx(
            compute_correlation(squared_distance, squared_distance) - perturbed_correlation,
            abs=0.025,
        )
    assert get_significant_names(result) == {"x0", "x1"}


def test_interval_of_uninformative_feature_extends_above_zero(inspect_method):
    datasets = (make_array_dataset(*make_shifted_features(10, 1, seed=seed)) for seed in range(3))
    uninformative = [
        feature
        for data in datasets
        for feature in inspect_method("logistic", data)["variables"][1:]
    ]
    assert any(feature["importance"] < 0 for feature in uninformative)
    assert all(
        feature["high"] >= feature["importance"] - feature["low"] - 1e-12
        for feature in uninformative
    )


def test_multiclass_importance_is_reported_for_significant_class(inspect_method):
    X, y = np.random.default_rng(0).normal(size=(240, 4)), np.arange(240) % 6
    X[y == 2, 0] += 3
    top_feature, *other_features = inspect_method("logistic", make_array_dataset(X, y))["variables"]
    by_class = top_feature["significant_classes"]
    assert max(by_class, key=by_class.get) == "class 2"
    assert by_class["class 2"] > top_feature["importance"]
    assert not any(feature["significant_classes"] for feature in other_features)


def test_interacting_features_are_significant(inspect_method):
    X, _ = make_shifted_features(8, 0, row_count=400)
    result = inspect_method("weighted", make_array_dataset(X, X[:, 2] * X[:, 5] > 0.5))
    assert get_significant_names(result) == {"x2", "x5"}


def test_suppressor_feature_is_significant(inspect_method):
    X, y = make_shifted_features(6, 1, row_count=400)
    X[:, 0] += 3 * X[:, 1]
    assert get_significant_names(inspect_method("logistic", make_array_dataset(X, y))) == {
        "x0",
        "x1",
    }


def test_categorical_feature_counts_once_and_names_are_preserved(inspect_method):
    X, y = make_shifted_features(4, 0, row_count=300)
    rng = np.random.default_rng(1)
    X[:, 0] = np.where(y, rng.choice(4, 300, p=[0.05, 0.05, 0.45, 0.45]), rng.choice(2, 300))
    X[y, 2] += 2
    X[:, 3] = 7
    X[::9, :2] = np.nan
    result = inspect_method("smote-pls", make_array_dataset(X, y, None, {"x0": list("abcd")}))
    assert len(result["variables"]) == 4 and get_significant_names(result) == {"x0", "x2"}
    assert get_field_by_name(result, "importance")["x3"] == 0
    assert result["stability"] is None and set(get_field_by_name(result, "selected").values()) == {
        None
    }


def test_selection_frequency_is_traced_through_third_party_steps(inspect_method):
    X, y = make_shifted_features(30, 2, shift=1)
    splits = make_repeated_kfold_splits(y, None, 5, 1, range(1, 2))
    steps = [
        "sklearn.preprocessing.MinMaxScaler",
        {"name": "sklearn.feature_selection.SelectKBest", "k": 4},
        "sklearn.naive_bayes.GaussianNB",
    ]
    result = inspect_method({"steps": steps}, make_array_dataset(X, y), splits)
    support_masks = np.array(
        [SelectKBest(k=4).fit(X[split.train], y[split.train]).get_support() for split in splits]
    )
    assert get_field_by_name(result, "selected") == {
        f"x{index}": support_masks[:, index].mean() for index in range(30)
    }
    # For lists of one length, Nogueira's measure is the mean of Kuncheva's index over pairs.
    overlaps = (support_masks * 1 @ support_masks.T)[np.triu_indices(5, 1)]
    assert result["stability"] == pytest.approx(np.mean((overlaps - 16 / 30) / (4 - 16 / 30)))


def test_stability_is_none_for_one_split_or_when_all_features_are_selected():
    assert compute_nogueira_stability(np.array([1.0, 0, 0]), 5) == 1
    assert compute_nogueira_stability(np.array([1.0, 0, 0]), 1) is None
    assert compute_nogueira_stability(np.ones(3), 5) is None


def test_selected_components_are_not_reported_as_features(inspect_method):
    steps = ["pca", {"name": "select", "keep": 2}, {"name": "pls", "components": 1}]
    result = inspect_method(
        {"steps": steps}, make_array_dataset(*make_shifted_features(4, 1, shift=3))
    )
    assert all(
        feature["selected"] is None and feature["vip"] is None for feature in result["variables"]
    )
    assert sum("mixes the columns" in note for note in result["notes"]) == 2
    assert result["variables"][0]["name"] == "x0"


@pytest.mark.parametrize(
    "pls",
    [
        {"name": "pls", "components": 3},
        {"reduce": {"name": "sklearn.cross_decomposition.PLSRegression", "n_components": 3}},
    ],
    ids=["built-in", "scikit-learn"],
)
def test_vip_matches_sklearn_pls(inspect_method, pls):
    X, y = make_shifted_features(12, 3)
    X[:, 5] += X[:, 0]
    split = make_holdout_split(np.arange(200) < 50)
    vip_by_name = get_field_by_name(
        inspect_method({"steps": [pls, "svm"]}, make_array_dataset(X, y), [split]), "vip"
    )
    model = PLSRegression(3, scale=False).fit(scale(X[split.train]), y[split.train])
    explained = model.y_loadings_[0] ** 2 * (model.x_scores_**2).sum(axis=0)
    expected = np.sqrt(12 * model.x_weights_**2 @ explained / explained.sum())
    assert np.allclose([vip_by_name[f"x{index}"] for index in range(12)], expected)


def test_test_rows_affect_neither_screening_nor_donor_values(inspect_method):
    X, y = make_shifted_features(3000, 3)
    test_mask, changed_mask = np.arange(200) < 60, np.arange(200) < 40
    X_changed = np.where(changed_mask[:, None] & (np.arange(3000) > 2000), 9.0 * y[:, None], X)
    record_arrays = []
    for values, labels in ((X, y), (X_changed, y ^ changed_mask)):
        inspect_method(
            "smote-pls", make_array_dataset(values, labels), [make_holdout_split(test_mask)]
        )
        record_arrays.append(load_split_records("measured")[1][0].arrays)
    first, second = record_arrays
    assert not np.allclose(first["scores"][:40], second["scores"][:40])
    for name in ("measured", "kept", "vip"):
        assert np.array_equal(first[name], second[name])
    assert np.allclose(first["shift"][:, 40:], second["shift"][:, 40:])


def test_importance_accepts_single_class_test_sets_and_unused_rows(inspect_method):
    X, y = make_shifted_features(4, 1, shift=2, row_count=400)
    test_indices = np.arange(200, 380)
    splits = [
        Split(np.arange(180), test_indices[y[test_indices] == label], SeedContext(1, 1, label + 1))
        for label in (0, 1)
    ]
    assert get_significant_names(
        inspect_method("weighted", make_array_dataset(X, y), splits, scale=False)
    ) == {"x0"}
    single_class_result = inspect_method("weighted", make_array_dataset(X, y), splits[:1])
    assert (
        not single_class_result["variables"]
        and "two held-out rows" in single_class_result["notes"][0]
    )


def test_standard_errors_match_welch_and_student_with_repeated_rows():
    X, y = make_shifted_features(1, 1, shift=0.4)
    values = X[:, 0]
    sample = TwoClassSample(np.tile(y, 3), np.tile(np.arange(200), 3))
    difference = sample.compute_mean_difference(np.tile(values, 3))
    errors = sample.compute_standard_errors(np.tile(values, 3))
    welch = ttest_ind(values[y], values[~y], equal_var=False)
    student = ttest_ind(values[y], values[~y], alternative="greater")
    assert np.allclose([difference / error.value for error in errors], [welch[0], student[0]])
    assert compute_one_sided_p_value(difference, errors[1:]) == pytest.approx(student.pvalue)


def test_standard_error_is_cluster_robust_with_groups():
    X, y = make_shifted_features(1, 0)
    groups = np.arange(200) // 10
    values = X[:, 0] + X[groups, 0] * y
    options = {"groups": groups, "use_correction": False}
    fit = sm.OLS(values, sm.add_constant(y * 1.0)).fit(cov_type="cluster", cov_kwds=options)
    assert TwoClassSample(y, groups).compute_standard_errors(values)[0].value == pytest.approx(
        fit.bse[1] * (20 / 19) ** 0.5
    )


def test_failed_method_gets_note_and_other_methods_are_exported(inspect_method):
    result = inspect_method(SELECTION_METHOD, make_array_dataset(*make_shifted_features(8, 1)))
    failure = {"where": "", "why": "It broke.", "log": "log"}
    failures.store_failure("broken", failure)
    task = {"runs": {"bad": ["broken"], "good": ["measured"]}}
    files = {"data": ["data"], "profile": ["profile"], "output": ["both"]}
    load_script_main("rank_variables")(Job(task, files, Path("both")))
    results = load_inspection_results("both")
    assert results["good"] == result and not results["bad"]["variables"]
    assert results["bad"]["notes"] == ["Measuring failed: It broke. See log"]

    write_importance_csv({"trial": load_inspection_results("both")}, Path())
    first_row, *other_rows = read_safe_csv(Path("variables.csv"))
    assert list(first_row)[:5] == ["dataset", "method", "variable", "importance", "selected"]
    assert float(first_row["importance"]) == pytest.approx(result["variables"][0]["importance"])
    cells = [first_row[name] for name in ("variable", "selected", "stands_out", "vip")]
    assert cells == ["x0", "1", "true", ""] and len(other_rows) == 7
