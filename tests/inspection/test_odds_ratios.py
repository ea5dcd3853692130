import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from method_helpers import make_holdout_split, make_method_definition

from skewbench.data.dataset import Dataset, Schema
from skewbench.inspection.odds_ratios import estimate_odds_ratios

WARDS = ["east", "north", "west"]
FORMULA = "ill ~ age + C(ward, Treatment(1)) + smoker + I(income / 10000) + I(dose / 0.001)"


def make_patient_frame(row_count=900):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.normal(60, 10, row_count),
            "ward": rng.choice(3, row_count, p=[0.2, 0.5, 0.3]),
            "smoker": rng.choice(2, row_count),
            "income": rng.normal(50_000, 20_000, row_count),
            "dose": rng.normal(0.02, 0.004, row_count),
        }
    )
    log_odds = -5 + 0.05 * frame.age + 0.8 * (frame.ward == 2) + 0.6 * frame.smoker
    return frame.assign(ill=(rng.logistic(size=row_count) < log_odds).astype(int))


def to_dataset(frame, groups=None):
    features = frame.drop(columns="ill")
    schema = Schema(list(features), ["well", "ill"], {"ward": [*WARDS, "annex"]})
    return Dataset(features.to_numpy(float), frame.ill.to_numpy(np.int8), schema, groups)


def estimate_from_frame(frame, method="logistic", groups=None):
    data = to_dataset(frame, groups)
    return estimate_odds_ratios(
        make_method_definition(method)["steps"], data, data.schema, np.arange(len(frame))
    )


def assert_matches_statsmodels(ratios, frame, **options):
    fit = smf.logit(FORMULA, frame).fit(disp=False, **options)
    # Formulas put the categories first.
    expected = np.exp(np.column_stack([fit.params, fit.conf_int()]))[[3, 1, 2, 4, 5, 6]]
    actual = [[odds_ratio["ratio"], odds_ratio["low"], odds_ratio["high"]] for odds_ratio in ratios]
    assert np.allclose(actual, expected, rtol=1e-6)


def test_odds_ratios_match_statsmodels_on_training_rows_only(inspect_method):
    frame = make_patient_frame()
    result = inspect_method(
        "logistic", to_dataset(frame), [make_holdout_split(np.arange(900) >= 700)]
    )
    assert_matches_statsmodels(result["odds_ratios"], frame[:700])
    assert [
        (odds_ratio["variable"], odds_ratio["contrast"]) for odds_ratio in result["odds_ratios"]
    ] == [
        ("age", "per unit"),
        ("ward", "east against north"),
        ("ward", "west against north"),
        ("smoker", "1 against 0"),
        ("income", "per 10,000 units"),
        ("dose", "per 0.001 units"),
    ]
    assert "700 rows with no penalty and no class weights" in result["notes"][0]


def test_groups_give_cluster_robust_intervals():
    frame = make_patient_frame(300).loc[np.repeat(np.arange(300), 3)].reset_index(drop=True)
    groups = np.arange(900) // 3
    ratios, _ = estimate_from_frame(frame, groups=groups)
    assert_matches_statsmodels(ratios, frame, cov_type="cluster", cov_kwds={"groups": groups})


def test_rows_with_missing_values_are_dropped():
    frame = make_patient_frame()
    frame.loc[::10, "age"] = np.nan
    ratios, notes = estimate_from_frame(frame)
    assert_matches_statsmodels(ratios, frame.dropna())
    assert "missing value are left out of that fit: 90." in notes[1]


def test_single_class_level_is_dropped_with_note():
    frame = make_patient_frame()
    annex = frame.index[frame.ill == 0][:12]
    frame.loc[annex, "ward"] = 3
    ratios, notes = estimate_from_frame(frame.assign(constant=4.0))
    assert_matches_statsmodels(ratios, frame.drop(annex))
    assert "ward = annex" in notes[1]


def test_outlier_is_not_treated_as_separation():
    frame = make_patient_frame()
    frame.loc[frame.ill.idxmax(), "age"] = 600
    assert_matches_statsmodels(estimate_from_frame(frame)[0], frame)


@pytest.mark.parametrize(
    ("transform", "reason"),
    [
        (lambda frame: frame.assign(ill=(frame.age + 5 * frame.smoker > 68) * 1), "separate"),
        (
            lambda frame: frame.assign(days=frame.ill * (frame.index % 7 == 0) * frame.age),
            "(see days) separate",
        ),
        (
            lambda frame: frame.assign(months=12 * frame.age + 1),
            "determined by others: age, months",
        ),
        (lambda frame: frame[:80], "too few"),
        (lambda frame: frame.assign(copy=frame.ill), "no column is left"),
        (
            lambda frame: frame.assign(age=frame.age.where(frame.index < 300)),
            "most rows have a missing value",
        ),
    ],
)
def test_unsuitable_data_gives_reason_instead_of_odds_ratios(transform, reason):
    ratios, (note,) = estimate_from_frame(transform(make_patient_frame()))
    assert not ratios and reason in note


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        (["smote", "logistic"], "resampled"),
        (["select", "logistic"], "selected on the same rows"),
        ([{"name": "logistic", "l1_ratio": [0, 1], "solver": "saga"}], "lasso"),
    ],
)
def test_steps_that_invalidate_intervals_give_reason_instead_of_odds_ratios(steps, reason):
    ratios, (note,) = estimate_from_frame(make_patient_frame(), {"steps": steps})
    assert not ratios and reason in note


def test_too_few_groups_give_no_odds_ratios():
    ratios, (note,) = estimate_from_frame(make_patient_frame(), groups=np.arange(900) % 4)
    assert not ratios and "4 groups are too few" in note


def test_other_classifiers_give_no_odds_ratios_or_notes():
    assert estimate_from_frame(make_patient_frame(), "weighted") == ([], [])
