"""Text summaries of synthetic studies in which the true ranking is known."""

import pytest
from evaluation.synthetic_studies import (
    BASELINE_DEFINITION,
    FAILURE,
    SMOTE_DEFINITION,
    WEIGHTED_DEFINITION,
    SyntheticMethod,
    convert_to_multiclass,
    make_multiclass_study,
    make_study,
)
from report.results_helpers import build_results

from skewbench.report.terminal import format_terminal_report
from skewbench.report.text.dataset_summary import summarize_dataset
from skewbench.report.text.multi_dataset_summary import summarize_all_datasets

DUPLICATES_FINDING = {"name": "duplicates", "action": "fixed", "evidence": "Copies."}
LEAKAGE_FINDING = {
    "name": "target-leakage",
    "action": "note",
    "evidence": "Suspected in 'died_on'.",
}


def build_summary_text(study):
    summary = summarize_dataset(build_results(study), "d")
    return " ".join([summary.headline, *summary.paragraphs])


def build_terminal_text(study):
    results = build_results(study)
    summaries = {dataset: summarize_dataset(results, dataset) for dataset in results.dataset_scores}
    return format_terminal_report(results, summaries, summarize_all_datasets(results))


def test_summary_recommends_no_method_on_noise_despite_score_differences():
    text = build_summary_text(
        make_study({"original": SyntheticMethod(0, -3), "rus": SyntheticMethod(0)})
    )
    assert text.startswith("On d, no method beats chance, so there is no winner.")
    assert "better than" not in text


def test_summary_skips_zero_sensitivity_method_when_metric_is_accuracy():
    methods = {
        "original": SyntheticMethod(1, -6),
        "weighted": SyntheticMethod(1, 0.2, WEIGHTED_DEFINITION),
    }
    text = build_summary_text(make_study(methods, rows=400, metric="accuracy"))
    assert text.startswith("On d, use weighted (a support vector machine with class weights).")
    assert "75.0%, is that of original, which gets only 0% of the 'yes' rows right" in text
    assert "Calling every row 'no' would score 75.0%" in text


@pytest.mark.parametrize(
    ("smote", "expected_effect"),
    [
        (
            SyntheticMethod(1.5, 0, SMOTE_DEFINITION, "same"),
            "moved the cut-off, with no proven gain in ranking",
        ),
        (SyntheticMethod(3, 0, SMOTE_DEFINITION, "same"), "improved the ranking of cases"),
        (SyntheticMethod(0.5, 0, SMOTE_DEFINITION, "same"), "made the ranking of cases worse"),
        (SyntheticMethod(1.5, -1.3, SMOTE_DEFINITION, "same"), "changed little"),
    ],
)
def test_summary_compares_imbalance_strategy_with_baseline(smote, expected_effect):
    study = make_study(
        {"original": SyntheticMethod(1.5, -1.3, BASELINE_DEFINITION, "same"), "smote": smote},
        rows=600,
    )
    assert f"Resampling (smote against original) {expected_effect}" in build_summary_text(study)


def test_summary_reports_estimates_of_recommended_method():
    study = make_study(
        {
            "a": SyntheticMethod(2, 0, BASELINE_DEFINITION, "n"),
            "b": SyntheticMethod(2.1, 0, SMOTE_DEFINITION, "n"),
        },
        rows=200,
    )
    estimates = study.compute_scores()["d"].method_results["a"].estimates
    text = build_summary_text(study)
    assert "but a is simpler and comes close" in text
    assert f"(95% interval {estimates['gmean'].low:.0%} to {estimates['gmean'].high:.0%})" in text
    for verb, rate in (("finds", estimates["sensitivity"]), ("clears", estimates["specificity"])):
        assert f"{verb} {rate.score:.0%} ({rate.low:.0%} to {rate.high:.0%})" in text


@pytest.mark.parametrize(
    ("settings", "expected_reason"),
    [({"intervals": False}, "Intervals are switched off"), ({"rows": 20}, "too few rows")],
)
def test_summary_without_intervals_gives_reason_and_claims_no_significance(
    settings, expected_reason
):
    text = build_summary_text(make_study({"a": 0, "b": 5}, **settings))
    assert "b (a support vector machine) comes first, but is untested" in text
    assert expected_reason in text
    assert "reliably" not in text


def test_summary_skips_top_method_when_its_split_half_fits_failed():
    study = make_study({"a": 2, "b": 5})
    study.update_run("d", "b", split_half_predictions=None, failure=FAILURE)
    assert "is that of b, which could not be tested" in build_summary_text(study)
    assert "keeps its scores but is untested" in " ".join(build_terminal_text(study).split())


def test_chance_level_summary_excludes_untested_method():
    study = make_study({"a": 0, "b": 5})
    study.update_run("d", "b", split_half_predictions=None, failure=FAILURE)
    assert build_summary_text(study).endswith("This leaves out b: untested.")


def test_terminal_report_lists_data_findings_as_warnings():
    study = make_study({"a": 6})
    study.description["datasets"]["d"].update(findings=[DUPLICATES_FINDING], folds=3)
    assert "Bear in mind:\n- Copies.\n- It has 3 folds, not 5" in build_terminal_text(study)


def test_terminal_report_of_many_datasets_is_short_and_names_target_leakage():
    study = make_study({"a": 1, "b": 3}, [f"d{index}" for index in range(40)], intervals=False)
    study.description["datasets"]["d39"]["findings"] = [LEAKAGE_FINDING]
    text = build_terminal_text(study)
    assert len(text.splitlines()) < 45
    assert "In d39, a column seems to give the label away" in " ".join(text.split())


@pytest.mark.parametrize(("dataset_count", "has_winner"), [(5, False), (6, True)])
def test_overall_winner_requires_enough_datasets(dataset_count, has_winner):
    study = make_study({"a": 4, "b": 1}, [f"d{index}" for index in range(dataset_count)])
    study.description["datasets"]["d0"]["sha256"] = "d1"
    summary = summarize_all_datasets(build_results(study))
    assert ("clear winner" in summary.headline) == has_winner
    assert ("too few datasets" in " ".join(summary.paragraphs)) != has_winner
    assert "d0 and d1 come from one file" in summary.paragraphs[-1]


def test_overall_summary_has_no_winner_on_noise():
    study = make_study(
        {"a": SyntheticMethod(0), "b": SyntheticMethod(0, -3)}, [f"d{index}" for index in range(7)]
    )
    assert "beat chance" in summarize_all_datasets(build_results(study)).headline


def test_multiclass_summary_names_classes_with_low_recall():
    text = build_summary_text(
        make_multiclass_study(
            {"m": SyntheticMethod(3, class_offsets=(0, 0, -3, -99))}, (120, 60, 60, 20)
        )
    )
    assert "It mistakes every row of 'D'" in text
    assert "It mistakes most rows of 'C'" in text
    assert "G-mean is at or near 0" in text
    assert "positive" not in text


def test_multiclass_summary_names_worst_class_when_all_recalls_are_high():
    text = build_summary_text(
        make_multiclass_study({"m": SyntheticMethod(4, class_offsets=(0, -2.5, 0))}, risks=True)
    )
    assert "No class is mostly missed. The hardest is 'B'" in text
    assert "macro F1" in text and "near 0" not in text
    # 120, 60 and 30 rows: 1 - (16 + 4 + 1) / 49.
    assert "where the same risks for all would give 0.571" in text


def test_failure_counts_as_worst_multiclass_brier_score():
    methods = {"a": 2, "b": 2}
    study = make_study(methods, ["two", "three"], repeats=1, metric="brier", intervals=False)
    convert_to_multiclass(study, "three", methods, [40, 20, 10]).mark_failed("three", "b")
    results = build_results(study)
    binary_brier = results.runs["two", "b"].estimates["brier"].score
    assert results.multi_dataset_comparison.mean_scores[
        results.multi_dataset_comparison.methods.index("b")
    ] == pytest.approx((binary_brier + 2) / 2)
