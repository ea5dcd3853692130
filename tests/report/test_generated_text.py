"""Generated sentences and table notes match the study's methods and results."""

import runpy

import numpy as np
import pytest
from evaluation.synthetic_studies import (
    SyntheticMethod,
    make_definition,
    make_multiclass_study,
    make_step,
    make_study,
)
from method_helpers import make_method_definition
from project import REPOSITORY_ROOT
from report.results_helpers import build_results

from skewbench.data.predictions import ExternalPredictions
from skewbench.evaluation.external_validation import score_external_predictions
from skewbench.evaluation.ranking import Estimate
from skewbench.report import formatting
from skewbench.report.tables import control_comparison, feature_importance, scores, study_setup
from skewbench.report.terminal import format_terminal_report
from skewbench.report.text.dataset_summary import summarize_dataset
from skewbench.report.text.methods_paragraph import MethodsParagraph
from skewbench.report.text.multi_dataset_summary import summarize_all_datasets
from skewbench.report.text.subgroup_calibration import describe_miscalibration
from skewbench.third_party.default_hyperparameters import find_default_hyperparameters

DESCRIBE_STUDY_SCRIPT = runpy.run_path(str(REPOSITORY_ROOT / "scripts" / "describe_study.py"))


def build_study(**entries):
    methods = {
        name: SyntheticMethod(1, 0, make_method_definition(entry))
        for name, entry in entries.items()
    }
    study = make_study(methods, repeats=1, intervals=False)
    for run in study.description["runs"]:
        for spec in run["definition"]["steps"]:
            study.description["steps"][spec["name"]] = {"wording": spec["name"], "citation": None}
    DESCRIBE_STUDY_SCRIPT["add_default_hyperparameters"](study.description)
    return study


def build_methods_paragraph(study):
    return MethodsParagraph(build_results(study)).paragraph


def test_threshold_failure_is_reported_consistently_in_all_outputs():
    results = build_results(make_study({"m": SyntheticMethod(2, -6)}, datasets=("d", "e")))
    summaries = {name: summarize_dataset(results, name) for name in results.dataset_scores}
    assert summaries["d"].headline == (
        "On d, m ranks the cases better than chance, but its decision threshold finds none of "
        "the 'yes' rows."
    )
    assert "`cutoff: tuned`" in " ".join(summaries["d"].paragraphs)
    outputs = [
        format_terminal_report(results, summaries, summarize_all_datasets(results)),
        scores.build_scores_table(results).note,
    ]
    for text in (" ".join(output.lower().split()) for output in outputs):
        assert "no method beats chance" not in text and "signal" not in text
        assert "does a method beat chance" not in text
    assert scores.build_ranking_table(results).rows[0][-1].text == "by ROC AUC only"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "logistic (L2 penalty, C = 1.0, "),
        ({"l1_ratio": 1, "solver": "liblinear"}, "logistic (L1 penalty, C = 1.0, "),
        ({"C": float("inf")}, "logistic (no penalty, C = inf, "),
    ],
)
def test_methods_text_includes_library_defaults(settings, expected):
    study = build_study(m={"classify": {"name": "logistic", **settings}})
    pipeline_text = study_setup.build_methods_table(build_results(study)).rows[0][-1].text
    assert expected in pipeline_text and expected in build_methods_paragraph(study)
    assert "max_iter = 1000" in pipeline_text and "n_jobs" not in pipeline_text


def test_methods_paragraph_omits_hyperparameters_that_vary_between_methods():
    study = build_study(a={"classify": {"name": "svm", "kernel": "linear"}}, b={"classify": "svm"})
    paragraph = build_methods_paragraph(study)
    assert "as in the table of methods" in paragraph
    assert "kernel = " not in paragraph and "Gaussian" not in paragraph
    linear, rbf = (
        row[-1].text for row in study_setup.build_methods_table(build_results(study)).rows
    )
    assert "gamma" not in linear and "gamma estimated from the training rows" in rbf


def test_find_default_hyperparameters_does_not_execute_user_file(tmp_path):
    source = "raise SystemExit\nclass S:\n    def __init__(self, k=3, seed=0, *, mode='a'): ...\n"
    (tmp_path / "own.py").write_text(source)
    assert find_default_hyperparameters(f"{tmp_path}/own.py:S") == {"k": 3, "mode": "a"}
    assert find_default_hyperparameters("absent_package.Sampler") == {}


def test_methods_text_names_only_steps_that_were_used():
    spline = {"reduce": "sklearn.preprocessing.SplineTransformer", "classify": "logistic"}
    study = build_study(spline=spline, failed={"resample": "adasyn"}, auto="auto")
    study.mark_failed("d", "failed")
    paragraph = build_methods_paragraph(study)
    assert "Features were transformed or selected by" in paragraph
    for unused in ("reduce dimensions", "adasyn", "kernlab", "Missing", "indicator", "one-hot"):
        assert unused not in paragraph
    study.description["datasets"]["d"] |= {"has_missing_values": True, "has_categories": True}
    assert "Missing values were" in build_methods_paragraph(
        study
    ) and "one-hot" in build_methods_paragraph(study)
    study.description["datasets"]["d"]["has_missing_indicators"] = True
    assert "also got a missing indicator" in build_methods_paragraph(study)


def test_methods_text_names_every_kind_of_class_weight():
    steps = {
        "scaled": make_step("boost", scale_pos_weight=9),
        "flagged": make_step("boost", is_unbalance=True),
        "neutral": make_step("boost", scale_pos_weight=1),
        "optional": make_step("boost", tune={"class_weight": [None, "balanced"]}),
    }
    methods = {name: SyntheticMethod(1, 0, make_definition(spec)) for name, spec in steps.items()}
    paragraph = build_methods_paragraph(make_study(methods, repeats=1, intervals=False))
    assert "The classes were weighted in flagged and scaled." in paragraph
    assert "Whether to weight the classes was tuned in optional." in paragraph


def test_table_notes_name_grouped_datasets():
    control = {"name": "a", "axis": None, "against": {"b": "a"}}
    study = make_study({"a": 1, "b": 2}, ("d", "e", "f"), intervals=False, control=control)
    assert "group" not in control_comparison.build_main_table(build_results(study)).note
    study.description["datasets"]["e"]["groups"] = 90
    for build_table in (control_comparison.build_main_table, scores.build_scores_table):
        note = build_table(build_results(study)).note
        assert "1 of 3 datasets (e)" in note and "group: none" in note


def test_confidence_limit_is_not_rounded_to_certainty():
    estimate = Estimate(1.0, np.nan, 0.9987, 1.0)
    assert formatting.format_estimate("specificity", estimate) == "100% (99.9% to 100%)"


def test_multiclass_importance_names_the_significant_class():
    noise = {"importance": 0.0, "low": -0.1, "high": 0.1, "selected": None, "vip": None}
    features = [noise | {"name": f"g{index}", "stands_out": False} for index in range(20)]
    marker = {"name": "m", "importance": -0.01, "significant_classes": {"B": 0.2}}
    features.append(noise | marker | {"stands_out": True})
    inspection = {
        "variables": features,
        "columns": 21,
        "stability": None,
        "odds_ratios": [],
        "notes": [],
    }
    results = build_results(make_multiclass_study({"a": 2}, repeats=1), {"d": {"a": inspection}})
    assert feature_importance.build_importance_table(results).rows[-1][-1].text == "for B (0.200)"
    assert "'m' (for 'B')" in " ".join(summarize_dataset(results, "d").paragraphs)


def score_subgroup(rng, row_count, rate_factor):
    probabilities = rng.uniform(0.05, 0.45, row_count)
    y = (rng.random(row_count) < rate_factor * probabilities).astype(np.int8)
    return score_external_predictions(
        y, None, ExternalPredictions(probabilities - 0.25, probabilities, 0.25), 1
    )


def test_miscalibrated_subgroups_are_named():
    rng = np.random.default_rng(0)
    factors = {"right": 1, "double": 0.5, "no events": 0, "half": 2}
    subgroups = {name: score_subgroup(rng, 300, factor) for name, factor in factors.items()}
    text = " ".join(describe_miscalibration(subgroups, ["no", "yes"]))
    assert "In 'double', risks are too high" in text and "In 'half', risks are too low" in text
    assert "In 'no events', risks are too high" in text and "In 'right'" not in text


def test_multiclass_subgroup_names_the_miscalibrated_class():
    probabilities = np.random.default_rng(0).dirichlet([8, 8, 8], 300)
    y = np.repeat([0, 1, 2], [170, 100, 30])
    result = score_external_predictions(
        y, None, ExternalPredictions(probabilities, probabilities, np.nan), 1
    )
    text = " ".join(describe_miscalibration({"s": result}, ["A", "B", "C"]))
    assert "too low for 'A'" in text and "too high for 'C'" in text and "for 'B'" not in text
