"""Tables of calibration and net benefit."""

import numpy as np

from skewbench.evaluation.calibration_scores import (
    NET_BENEFIT_THRESHOLDS,
    compute_treat_all_benefit,
)
from skewbench.evaluation.study_description import get_min_class_count
from skewbench.metrics.registry import METRICS
from skewbench.report.study_results import StudyResults
from skewbench.report.tables.table import (
    ReportTable,
    Row,
    make_coefficient_cell,
    make_estimate_cell,
    make_number_cell,
    make_percent_cell,
    make_score_cell,
)

_DISPLAYED_THRESHOLDS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5]


def build_calibration_table(results: StudyResults) -> ReportTable:
    brier, log_loss = METRICS["brier"], METRICS["log_loss"]
    rows: list[Row] = [
        [
            *run_key,
            make_percent_cell(run.calibration.observed_rate),
            make_percent_cell(run.calibration.mean_probability),
            make_coefficient_cell(run.calibration.intercept),
            make_coefficient_cell(run.calibration.slope),
            make_estimate_cell(brier, run.estimates["brier"]),
            make_score_cell(log_loss, run.estimates["log_loss"].score),
            make_percent_cell(run.calibration.probability_threshold),
        ]
        for run_key, run in results.runs.items()
        if run.calibration
    ]
    header = ["Dataset", "Method", "Observed (%)", "Mean risk (%)", "Intercept", "Slope"]
    header += ["Brier score", "Log loss", "Cut-off risk (%)"]
    note = (
        "Risks of rows that were held out, calibrated within the training rows. Ideally the "
        "intercept is 0 and the slope 1; lower losses are better. In brackets, any 95% interval."
    )
    title = "How good the risks are"
    if get_min_class_count(results.description) > 2:
        return ReportTable(title, header, rows, note).drop_empty_columns()
    note += " A row is called positive above the cut-off risk, which is the median over folds."
    return ReportTable(title, header, rows, note)


def build_calibration_effect_table(results: StudyResults) -> ReportTable:
    brier = METRICS["brier"]
    rows: list[Row] = [
        [
            *run_key,
            make_percent_cell(run.calibration.observed_rate),
            make_percent_cell(run.uncalibrated.mean_probability),
            make_percent_cell(run.calibration.mean_probability),
            make_score_cell(brier, run.uncalibrated.brier),
            make_score_cell(brier, run.estimates["brier"].score),
        ]
        for run_key, run in results.runs.items()
        if run.calibration and run.uncalibrated
    ]
    header = ["Dataset", "Method", "Observed (%)", "Mean before (%)", "Mean after (%)"]
    header += ["Brier score before", "Brier score after"]
    note = (
        "Before: the classifier's own probabilities, which class weights and resampling inflate "
        "for the smaller class. After: its risks. Those that give only a score are not listed."
    )
    table = ReportTable("Probabilities before and after calibration", header, rows, note)
    return table.drop_empty_columns() if get_min_class_count(results.description) > 2 else table


def build_net_benefit_table(results: StudyResults) -> ReportTable:
    threshold_mask = np.isin(NET_BENEFIT_THRESHOLDS, _DISPLAYED_THRESHOLDS)
    rows: list[Row] = []
    for dataset in results.dataset_scores:
        if len(results.get_class_names(dataset)) > 2:
            continue
        calibrations = {
            method: run.calibration
            for (run_dataset, method), run in results.runs.items()
            if run_dataset == dataset and run.calibration
        }
        curves = [(method, calibration.net_benefit) for method, calibration in calibrations.items()]
        if calibrations:
            prevalence = next(iter(calibrations.values())).observed_rate
            curves.append(("(act on all)", compute_treat_all_benefit(prevalence)))
        rows += [
            [
                dataset,
                name,
                *(make_number_cell(100 * value, ".2f") for value in curve[threshold_mask].tolist()),
            ]
            for name, curve in curves
        ]
    header = ["Dataset", "Method", *(f"At {threshold:.0%}" for threshold in _DISPLAYED_THRESHOLDS)]
    note = (
        "Of acting on the rows whose risk reaches a threshold: true positives less false ones "
        "weighted by the threshold's odds, per 100 rows. Acting on none gives 0."
    )
    return ReportTable("Net benefit", header, rows, note)
