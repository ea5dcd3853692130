"""Report sections on calibration, thresholds, external validation, features and characteristics."""

from dataclasses import replace
from html import unescape

import numpy as np
import pytest
from evaluation.synthetic_studies import (
    SyntheticMethod,
    make_definition,
    make_external_predictions,
    make_step,
    make_study,
    make_time_ordered_study,
)
from report.results_helpers import build_results, write_all_outputs
from scipy.special import expit, logit

from skewbench.evaluation.external_validation import score_external_predictions
from skewbench.report import manifest
from skewbench.report.figures import curves
from skewbench.report.tables import characteristics, study_setup
from skewbench.report.text import sentences
from skewbench.report.text.dataset_summary import summarize_dataset
from skewbench.report.text.methods_paragraph import MethodsParagraph
from skewbench.utils.safe_csv import read_safe_csv

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")


def build_summary_text(study, importances=None):
    return " ".join(summarize_dataset(build_results(study, importances), "d").paragraphs)


def make_importances(*significant_names):
    features = [
        {
            "name": name,
            "importance": 0.1,
            "low": 0.05,
            "high": 0.15,
            "stands_out": name in significant_names,
            "selected": 0.9,
            "vip": None,
        }
        for name in ("<b>age", "sex")
    ]
    odds_ratio = {
        "variable": "sex",
        "contrast": "m against f",
        "ratio": 2.0,
        "low": 1.0,
        "high": 4.0,
    }
    other_fields = {
        "columns": 50,
        "stability": 0.8,
        "odds_ratios": [odds_ratio],
        "notes": ["A note."],
    }
    return {"d": {"m": {"variables": features, **other_fields}}}


@pytest.mark.parametrize(
    ("slope", "shift", "expected"),
    [
        (1, 0, "show no clear bias"),
        (1, 1, "are too high"),
        (1, -1, "are too low"),
        (2, 0.55, "are too extreme"),
        (0.5, -0.4, "are too cautious"),
    ],
)
def test_describe_calibration_reports_direction_of_bias(slope, shift, expected):
    y, calibrated = make_external_predictions(SyntheticMethod(1.5), 1500)
    result = score_external_predictions(
        y,
        None,
        replace(
            calibrated,
            calibrated_probabilities=expit(
                slope * logit(calibrated.calibrated_probabilities) + shift
            ),
        ),
        1,
    )
    assert f"Its risks {expected}:" in sentences.describe_calibration(result, ["no", "yes"])


@pytest.mark.parametrize(
    ("cutoff", "expected"),
    [
        ("tuned", "a tuned cut-off"),
        ({"sensitivity": 0.9}, "a cut-off for 90% sensitivity"),
        ({"specificity": 0.995}, "a cut-off for 99.5% specificity"),
        ({"risk": 0.07}, "a cut-off at a risk of 7%"),
        (
            {"costs": {"miss": 10, "false_alarm": 1}},
            "a cut-off for costs of 10 per miss and 1 per false alarm",
        ),
    ],
)
def test_threshold_rule_appears_in_summary_table_and_methods_paragraph(cutoff, expected):
    method = SyntheticMethod(3, definition=make_definition(make_step("svm"), cutoff=cutoff))
    results = build_results(make_study({"m": method}, risks=True))
    summary = summarize_dataset(results, "d")
    assert f"then {expected})" in summary.headline
    assert "'yes' above a risk of about 25.0%" in " ".join(summary.paragraphs)
    assert study_setup.build_methods_table(results).rows[0][2].text.endswith(expected)
    assert f"m used {expected}" in MethodsParagraph(results).paragraph


def test_summary_names_significant_features_or_reports_none():
    study = make_study({"m": 2}, variables=True)
    assert "1 of 50 variables stands out: 'sex'." in build_summary_text(
        study, make_importances("sex")
    )
    assert "no variable stands out" in build_summary_text(
        make_study({"m": 0}, variables=True), make_importances()
    )


def test_recommendation_uses_relative_margin_for_losses():
    simple = SyntheticMethod(4.4, definition=make_definition(make_step("logistic")), noise_key="n")
    study = make_study(
        {"simple": simple, "best": SyntheticMethod(5, noise_key="n")}, metric="brier"
    )
    scores = study.compute_scores()["d"]
    assert scores.rankings["brier"].get_verdict("simple", "best") == "not separated"
    assert scores.recommendation.method == "best"


def test_characteristics_table_counts_by_class_in_training_and_test_files():
    study = make_study({"m": 2})
    study.add_test_file("d", {"m": 2})
    entry = study.description["datasets"]["d"]
    age = {"name": "age", "kind": "number", "missing": [9, 0], "levels": {}}
    ward = {"name": "ward", "kind": "category", "missing": [0, 0], "quartiles": [None, None]}
    entry["characteristics"] = [
        {**age, "quartiles": [[40, 50.5, 60], [61, 70, 12345]]},
        {**ward, "levels": {"a": [45, 3], "(missing)": [36, 27]}},
    ]
    entry["outside"]["class_counts"] = [8, 0]
    entry["outside"]["characteristics"] = [
        {**age, "missing": [0, 0], "quartiles": [[1, 2, 3], None]},
        {**ward, "levels": {"b": [8, 0]}},
    ]
    table = characteristics.build_characteristics_table(build_results(study), "d")
    assert table.header[2:5] == ["yes (n = 30)", "no (n = 90)", "Test file: yes (n = 0)"]
    assert [[cell.text for cell in row[1:]] for row in table.rows] == [
        ["median (quartiles)", "70 (61 to 12,345)", "50.5 (40 to 60)", "–", "2 (1 to 3)"],
        ["(missing)", "0 (0.0%)", "9 (10.0%)", "–", "0 (0.0%)"],
        ["a", "3 (10.0%)", "45 (50.0%)", "–", "0 (0.0%)"],
        ["(missing)", "27 (90.0%)", "36 (40.0%)", "–", "0 (0.0%)"],
        ["b", "", "", "–", "8 (100.0%)"],
        ["(other values)", "0 (0.0%)", "9 (10.0%)", "–", "0 (0.0%)"],
    ]


def test_curve_panels_limit_methods_and_list_recommended_first():
    study = make_study({f"m{index}": 0.3 * index for index in range(9)}, risks=True)
    results = build_results(study)
    for _, figure in curves.iter_figures(results):
        names = [text.get_text() for text in figure.legends[0].texts if text.get_text()[0] == "m"]
        assert len(names) == manifest.MAX_LINES_PER_PANEL
        assert names[0] == results.dataset_scores["d"].recommendation.method


def write_outputs(study, output_directory, importances=None):
    write_all_outputs(study.description, study.compute_scores(), output_directory, importances)
    return (output_directory / "report.html").read_text(encoding="utf-8")


def test_html_includes_every_section_when_all_options_are_enabled(tmp_path):
    methods = {
        "m": SyntheticMethod(
            3, definition=make_definition(make_step("mine", target="mine.py:Mine"))
        ),
        "n": 1,
    }
    study = make_time_ordered_study(methods)
    study.description["variables"] = True
    study.add_test_file("d", methods)
    predictions = study.evaluation_inputs["d"].runs[0].predictions
    study.update_run(
        "d", "m", predictions=replace(predictions, probabilities=expit(predictions.scores))
    )
    html = write_outputs(study, tmp_path, make_importances("<b>age"))

    assert {path.name for path in tmp_path.glob("*.csv")} == {
        *manifest.list_score_files(study.description)
    }
    for path in (tmp_path / "figures").glob("*.pdf"):
        assert f"figures/{path.name}" in html
    for path in (tmp_path / "tables").glob("*.csv"):
        assert (f"tables/{path.name}" in html) == bool(read_safe_csv(path))
    assert "<b>age" not in html
    assert "<i>" not in html
    periods = read_safe_csv(tmp_path / "tables/named-folds.csv")
    assert [(row["Period"], row["Positive"]) for row in periods] == [
        ("2001", "25"),
        ("=2", "25"),
        ("<i>", "0"),
    ]
    text = unescape(html)
    assert "by testing in time order on 3 periods" in text
    assert "repeats of" not in text
    assert "Platt scaling" in text
    auc = float(read_safe_csv(tmp_path / "outside.csv")[0]["roc_auc"])
    positive_count = np.sum(study.evaluation_inputs["d"].external_y)
    assert f"later.csv (200 rows, {positive_count} of them 'yes'), its G-mean is" in text
    assert f"and its ROC AUC is {auc:.0%}" in text


def test_html_omits_empty_sections(tmp_path):
    study = make_study({"m": 2})
    study.add_test_file("d", {"m": 2})
    study.update_run("d", "m", external_predictions=None)
    study.description |= {"risks": True, "variables": True}
    html = write_outputs(study, tmp_path)
    for fragment in ('id="risks"', 'id="outside"', 'id="variables"', "calibration.pdf", "Platt"):
        assert fragment not in html
    assert "It gives no risks" in html
    assert "m has no result on the test file" in html
