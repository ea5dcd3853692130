"""Compute the metrics, confidence intervals and comparisons of all methods on one dataset."""

from dataclasses import replace

from skewbench import artifact
from skewbench.data.amounts import attach_amounts
from skewbench.data.dataset import Dataset
from skewbench.evaluation.inputs import EvaluationInput, MethodRun
from skewbench.evaluation.scoring import score_dataset
from skewbench.evaluation.time_blocks import assign_time_blocks
from skewbench.jobs import failures
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.prediction_artifacts import (
    load_calibrated_predictions,
    load_external_predictions,
    sum_fit_seconds,
)
from skewbench.jobs.tasks import RunFiles, ScoreTask


def main(job: Job[ScoreTask]) -> None:
    data, task = Dataset.load(job.get_argument("data")), job.task
    runs = [_load_run(files, len(data.y), task["risk_repeats"]) for files in task["runs"]]
    has_resampling_counts = job.get_argument_list("census") and not failures.find_first_failure(
        job.get_argument_list("census")
    )
    external_data = (
        Dataset.load(job.get_argument("test")) if job.get_argument_list("test") else None
    )
    time_blocks = None
    if data.time is not None and task["autocorrelation"]:
        time_blocks = assign_time_blocks(data.values, data.y, data.groups, data.time)
    evaluation_input = EvaluationInput(
        y=data.y,
        groups=data.groups,
        runs=runs,
        metric_specs=task["metrics"],
        seed=task["seed"],
        control_by_method=task["against"],
        should_compare_all_pairs=task["all_pairs"],
        external_y=external_data.y if external_data else None,
        external_groups=external_data.groups if external_data else None,
        rmsep=artifact.load(job.get_argument("rmsep"))[1] if job.get_argument_list("rmsep") else {},
        resampling_counts=artifact.load(job.get_argument("census"))[0]
        if has_resampling_counts
        else {},
        time_blocks=time_blocks,
        time=data.time,
        amounts=attach_amounts(data, task["amounts"]).amounts,
        external_amounts=attach_amounts(external_data, task["amounts"], is_test_file=True).amounts
        if external_data
        else {},
        weights=data.weights,
        external_weights=external_data.weights if external_data else None,
    )
    score_dataset(evaluation_input).save(job.output)


def _load_run(files: RunFiles, row_count: int, calibrated_repeat_count: int) -> MethodRun:
    predictions = load_calibrated_predictions(
        files["predictions"], files["calibrations"], row_count, calibrated_repeat_count
    )
    optional_outputs = {
        "intervals": files["halves"] + files["halves_calibrations"],
        "risks": files["calibrations"],
        "results on the test file": files["outside"],
    }
    failures_by_output = {
        name: failure
        for name, paths in optional_outputs.items()
        if (failure := failures.find_first_failure(paths))
    }
    return MethodRun(
        method=files["method"],
        definition=files["definition"],
        sweep=files["sweep"],
        predictions=predictions and replace(predictions, runtime_seconds=sum_fit_seconds(files)),
        split_half_predictions=predictions
        and load_calibrated_predictions(files["halves"], files["halves_calibrations"], row_count),
        failure=failures.find_first_failure(files["predictions"])
        or next(iter(failures_by_output.values()), None),
        missing_outputs=list(failures_by_output),
        external_predictions=load_external_predictions(files["outside"]) if predictions else None,
    )


if __name__ == "__main__":
    run_job(main)
