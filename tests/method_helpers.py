"""Run a method on arrays, either through the workflow's job scripts or in memory."""

import runpy
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from project import REPOSITORY_ROOT

from skewbench.config.methods import get_built_in_methods, resolve_method
from skewbench.data.dataset import Dataset, Schema
from skewbench.data.split_records import load_split_records
from skewbench.jobs.job import Job
from skewbench.jobs.named_datasets import save_columns
from skewbench.jobs.prediction_artifacts import load_calibrated_predictions
from skewbench.jobs.split_artifacts import save_splits
from skewbench.model_selection.splits import (
    Split,
    make_repeated_kfold_splits,
    make_train_only_split,
)
from skewbench.pipeline.fold_encoder import FoldEncoder
from skewbench.pipeline.search import tune_method
from skewbench.pipeline.specs import needs_tuning
from skewbench.pipeline.steps import apply_steps
from skewbench.plan.run_planner import MethodStages
from skewbench.plan.stages import StageBuilder
from skewbench.utils.seeds import SeedContext

# At their defaults, these would take most of the time of a test that runs every method.
_FAST_SETTINGS = {
    "catboost": {"iterations": 3, "depth": 2, "learning_rate": 0.5, "border_count": 8},
    "elastic-net": {"C": [1.0, 0.1], "l1_ratio": 0.5, "tol": 0.1},
    "lightgbm": {"n_estimators": 5, "min_child_samples": 3, "learning_rate": 0.5},
    "xgboost": {"n_estimators": 3, "max_bin": 8},
}
BUILT_IN_METHODS = get_built_in_methods() | {
    name: {"steps": [{"name": name, **settings}]} for name, settings in _FAST_SETTINGS.items()
}
TUNED_METHOD = {
    "resample": {"name": "smote", "percent": [100, 300]},
    "reduce": {"name": "pls", "components": [1, 3]},
    "classify": {"name": "svm", "C": [0.1, 10]},
    "inner_folds": 3,
}


def make_method_definition(method, metric="gmean"):
    return resolve_method(
        BUILT_IN_METHODS[method] if isinstance(method, str) else method, metric, {}
    )


def make_array_dataset(X, y, groups=None, categories=None, time=None):
    labels = ["no", "yes"] if y.max() < 2 else [f"class {index}" for index in range(y.max() + 1)]
    schema = Schema([f"x{index}" for index in range(X.shape[1])], labels, categories or {})
    return Dataset(X, y.astype(np.int8), schema, groups, time=time)


def make_holdout_split(test_mask):
    return Split(np.flatnonzero(~test_mask), np.flatnonzero(test_mask), SeedContext(1, 1, 1))


@cache
def load_script_main(stage):
    return runpy.run_path(str(REPOSITORY_ROOT / "scripts" / f"{stage}.py"))["main"]


def run_stage_scripts(method, data, splits, scale=True, calibrate=False, amounts=None):
    """Return the predictions, and the split records that each upstream stage stored."""
    method_stages = MethodStages.from_definition(
        StageBuilder(
            {}, scale, 1, uses_conda=False, amounts=amounts, columns_key=data.schema.hash_columns()
        ),
        make_method_definition(method),
        None,
    )
    inner_cv_stages = [method_stages.inner_cv_stage] if calibrate else []
    stages = list(dict.fromkeys([*inner_cv_stages, *method_stages.prediction_stages]))
    with TemporaryDirectory() as directory:
        data.strip_metadata().save(f"{directory}/data")
        save_columns(directory, data.schema)
        save_splits(f"{directory}/splits", splits, len(data.y))
        for stage in stages:
            job_files = {
                "data": [f"{directory}/data"],
                "splits": [f"{directory}/splits"],
                "earlier": [f"{directory}/{upstream.name}" for upstream in stage.upstream_stages],
                "choices": [f"{directory}/{stage.tuning_stage.name}"] if stage.tuning_stage else [],
            }
            load_script_main(stage.kind)(Job(stage.task, job_files, Path(directory, stage.name)))
        stage_records = [
            load_split_records(f"{directory}/{stage.name}")[1] for stage in stages[:-1]
        ]
        calibration_paths = [f"{directory}/{stage.name}" for stage in inner_cv_stages]
        predictions = load_calibrated_predictions(
            [f"{directory}/{stages[-1].name}"], calibration_paths, len(data.y)
        )
        return predictions, stage_records


def compute_out_of_fold_scores(method, data, fold_count=3, scale=True):
    splits = make_repeated_kfold_splits(data.y, data.groups, fold_count, 1, range(1, 2))
    return run_stage_scripts(method, data, splits, scale)[0].scores[0]


def run_method_in_memory(method, data, split=None, scale=True):
    """Return the fitted fold and the tuning result. Without `split`, all rows are for training."""
    definition = make_method_definition(method)
    split = split or make_train_only_split(len(data.y), 1)
    tuning_result = None
    if needs_tuning(definition):
        tuning_result = tune_method(definition, data.select_rows(split.train), scale, split.seeds)
    fold = FoldEncoder(data, scale).encode_split(split)
    return apply_steps(fold, definition["steps"], tuning_result), tuning_result
