"""Studies with random scores, for testing the statistics and the report without a pipeline."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from skewbench.config.control import resolve_control
from skewbench.config.expansion import get_grid_values
from skewbench.config.strategies import detect_class_weighting
from skewbench.data.predictions import ExternalPredictions, Predictions
from skewbench.evaluation.inputs import EvaluationInput, MethodRun
from skewbench.evaluation.scoring import score_dataset
from skewbench.evaluation.study_description import get_main_metric
from skewbench.metrics.registry import resolve_metric
from skewbench.model_selection.split_half import make_split_half_splits, plan_split_half_design
from skewbench.model_selection.splits import make_repeated_kfold_splits
from skewbench.plan.study_description import is_large_study

FAILURE = {"where": "repeat 2, fold 3", "why": "ValueError: no neighbours", "log": "logs/x.log"}


def make_step(name, kind="classify", target=None, tune=None, **settings):
    return {
        "kind": kind,
        "name": name,
        "position": 0,
        "code": f"made.up:{name}",
        "target": target,
        "settings": settings,
        "tune": tune or {},
    }


def make_definition(*steps, cutoff="default"):
    definition = {"steps": list(steps), "cutoff": cutoff}
    if class_weighting := detect_class_weighting(steps[-1], None):
        definition["class_weights"] = class_weighting
    return definition


BASELINE_DEFINITION = make_definition(make_step("svm", C=1.0, class_weight=None))
WEIGHTED_DEFINITION = make_definition(make_step("svm", C=1.0, class_weight="balanced"))
SMOTE_DEFINITION = make_definition(make_step("smote", "resample"), *BASELINE_DEFINITION["steps"])


@dataclass(frozen=True)
class SyntheticMethod:
    """A method with unit-variance normal scores in each class, so its true metrics are known."""

    class_separation: float
    """Distance between the class means."""
    offset: float = 0.0
    """Midpoint of the class means."""
    definition: dict | None = None
    noise_key: str | None = None
    """Methods with the same key share their noise, and so misclassify the same rows."""
    class_offsets: tuple | float = 0.0
    """For a multiclass target, the offset added to each class's score."""


def to_synthetic_method(method_or_separation):
    return (
        method_or_separation
        if isinstance(method_or_separation, SyntheticMethod)
        else SyntheticMethod(method_or_separation)
    )


def compute_true_probabilities(method, scores):
    """Return the true probability of the positive class at a prevalence of 0.25."""
    return 1 / (1 + 3 * np.exp(-method.class_separation * (scores - method.offset)))


def make_external_predictions(method, rows, seed=0):
    """Return random labels and the method's predictions for them."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.25).astype(np.int8)
    scores = method.class_separation * (y - 0.5) + method.offset + rng.normal(size=rows)
    return y, ExternalPredictions(
        scores, compute_true_probabilities(method, scores), compute_true_probabilities(method, 0.0)
    )


def to_fold_indices(splits, row_count, fold_count):
    fold_indices = np.full((len(splits) // fold_count, row_count), -1)
    for index, split in enumerate(splits):
        fold_indices[index // fold_count, split.test] = index % fold_count
    return fold_indices


def make_evaluation_input(
    methods, name="d", rows=120, repeats=4, folds=5, metrics=("gmean",), **options
):
    """Simulate one dataset. `methods` maps names to a `SyntheticMethod` or a class separation."""
    y = options.get("y", (np.arange(rows) < rows // 4).astype(np.int8))
    main_folds = to_fold_indices(
        make_repeated_kfold_splits(y, None, folds, 1, range(repeats)), rows, folds
    )
    split_half_design = (
        plan_split_half_design(rows, np.bincount(y)) if options.get("intervals", True) else None
    )
    split_half_folds = None
    if split_half_design:
        splits = make_split_half_splits(
            y, None, split_half_design["folds"], 1, range(split_half_design["count"])
        )
        split_half_folds = to_fold_indices(splits, rows, 2 * split_half_design["folds"])
    runs = []
    for method, method_or_separation in sorted(methods.items()):
        synthetic_method = to_synthetic_method(method_or_separation)
        rng = np.random.default_rng(list(f"{name}/{synthetic_method.noise_key or method}".encode()))
        base_scores = (
            synthetic_method.class_separation * (y - 0.5)
            + synthetic_method.offset
            + 0.96 * rng.normal(size=rows)
        )
        predictions = [
            None
            if fold_indices is None
            else Predictions(fold_indices, base_scores + 0.28 * rng.normal(size=fold_indices.shape))
            for fold_indices in (main_folds, split_half_folds)
        ]
        runs.append(
            MethodRun(
                method, synthetic_method.definition or BASELINE_DEFINITION, None, *predictions
            )
        )
    return EvaluationInput(y, None, runs, list(metrics), seed=1)


def replace_run(evaluation_input, method, **changes):
    runs = [
        replace(run, **changes) if run.method == method else run for run in evaluation_input.runs
    ]
    return replace(evaluation_input, runs=runs)


@dataclass
class SyntheticStudy:
    description: dict
    evaluation_inputs: dict

    def compute_scores(self):
        control, is_large = self.description["control"], self.description["large"]
        overrides = {
            "control_by_method": control and control["against"],
            "should_compare_all_pairs": self.description["intervals"] or not is_large,
        }
        return {
            name: score_dataset(replace(evaluation_input, **overrides))
            for name, evaluation_input in self.evaluation_inputs.items()
        }

    def update_run(self, dataset, method, **changes):
        self.evaluation_inputs[dataset] = replace_run(
            self.evaluation_inputs[dataset], method, **changes
        )

    def calibrate(self, methods, repeats):
        self.description |= {"risks": True, "risk_repeats": repeats}
        should_calibrate_halves = get_main_metric(self.description).needs_calibration
        for dataset, evaluation_input in self.evaluation_inputs.items():
            for run in evaluation_input.runs:
                synthetic_method = to_synthetic_method(methods[run.method])
                predictions, split_half_predictions = run.predictions, run.split_half_predictions
                thresholds = np.full(
                    (repeats, predictions.fold_indices.max() + 1),
                    compute_true_probabilities(synthetic_method, 0.0),
                )
                probabilities = compute_true_probabilities(
                    synthetic_method, predictions.scores[:repeats]
                )
                predictions = replace(
                    predictions,
                    calibrated_probabilities=probabilities,
                    probability_thresholds=thresholds,
                )
                if split_half_predictions and should_calibrate_halves:
                    split_half_predictions = replace(
                        split_half_predictions,
                        calibrated_probabilities=compute_true_probabilities(
                            synthetic_method, split_half_predictions.scores
                        ),
                    )
                self.update_run(
                    dataset,
                    run.method,
                    predictions=predictions,
                    split_half_predictions=split_half_predictions,
                )

    def add_test_file(self, dataset, methods, rows=200):
        for method, method_or_separation in methods.items():
            y, predictions = make_external_predictions(
                to_synthetic_method(method_or_separation), rows
            )
            self.update_run(dataset, method, external_predictions=predictions)
        self.evaluation_inputs[dataset] = replace(self.evaluation_inputs[dataset], external_y=y)
        self.description["datasets"][dataset]["outside"] = {
            "file": "later.csv",
            "class_counts": np.bincount(y).tolist(),
            "notes": [],
            "flow": [{"what": "Rows used", "rows": rows}],
            "characteristics": [],
        }

    def mark_failed(self, dataset, method):
        self.update_run(
            dataset, method, predictions=None, split_half_predictions=None, failure=FAILURE
        )


def make_study(methods, datasets=("d",), rows=120, repeats=4, folds=5, **settings):
    metric, intervals = (
        resolve_metric(settings.pop("metric", "gmean")),
        settings.get("intervals", True),
    )
    metrics = [metric.spec, *settings.pop("secondary_metrics", [])]
    if (
        paper_metric := (settings.get("published") or {}).get("metric", metric.spec)
    ) not in metrics:
        metrics.append(paper_metric)
    evaluation_inputs = {
        name: make_evaluation_input(
            methods, name, rows, repeats, folds, metrics, intervals=intervals
        )
        for name in datasets
    }
    entry = {
        "source": {},
        "checksums": {},
        "credit": None,
        "rows": rows,
        "features": 2,
        "class_names": ["no", "yes"],
        "class_counts": [rows - rows // 4, rows // 4],
        "groups": None,
        "notes": [],
        "findings": [],
        "folds": folds,
        "planned_folds": folds,
        "design": "repeats",
        "repeats": repeats,
        "fold_names": None,
        "flow": [{"what": "Rows read", "rows": rows + 2}, {"what": "Rows used", "rows": rows}],
        "characteristics": [],
        "outside": None,
        "halving": plan_split_half_design(rows, [rows - rows // 4, rows // 4])
        if intervals
        else None,
    }
    description = {
        "format": 2,
        "name": "main",
        "title": None,
        "seed": 1,
        "repeats": repeats,
        "folds": folds,
        "scale": True,
        "metric": metric.name,
        "metric_specs": [spec for spec in metrics if isinstance(spec, dict)],
        "intervals": intervals,
        "risks": False,
        "risk_repeats": 0,
        "variables": False,
        "methods": list(methods),
        "grid": {},
        "control": None,
        "large": is_large_study(len(datasets), len(methods)),
        "settings": [],
        "sweeps": [],
        "rmsep": False,
        "census": None,
        "bam_steps": False,
        "paper": None,
        "published": None,
        "datasets": {name: {**entry, "sha256": name} for name in datasets},
        "runs": [
            {"dataset": name, "method": run.method, "definition": run.definition, "sweep": None}
            for name in datasets
            for run in evaluation_inputs[name].runs
        ],
        "steps": {
            "svm": {"wording": "a support vector machine", "citation": "Cortes and Vapnik."},
            "smote": {"wording": "SMOTE", "citation": "Chawla and others."},
        },
        "versions": {"skewbench": "0.1.0"},
        **settings,
    }
    study = SyntheticStudy(description, evaluation_inputs)
    if description["risks"] or metric.needs_calibration:
        study.calibrate(methods, repeats if metric.needs_calibration else min(2, repeats))
    return study


def make_grid_study(samplers, classifiers, datasets, control=None, **settings):
    """Simulate a grid in which class separation is the sampler's value plus the classifier's."""
    axes = {"resample": list(samplers), "classify": list(classifiers)}
    grid = get_grid_values(axes, {})
    separations = {
        name: samplers[point["resample"]] + classifiers[point["classify"]]
        for name, point in grid.items()
    }
    control = resolve_control({"control": control, "methods": list(grid), "grid": axes}, grid, "")
    names = [f"d{index}" for index in range(datasets)]
    settings = {"repeats": 2, "intervals": False} | settings
    return make_study(separations, names, grid=grid, control=control, **settings)


def make_time_ordered_study(methods, rows=400):
    """Simulate three periods, the last without positive rows. Odd rows are never tested."""
    study = make_study(methods, rows=rows, repeats=1, folds=3)
    y, row_indices = study.evaluation_inputs["d"].y, np.arange(rows)
    period = np.where(row_indices % 2, -1, row_indices // 2 % np.where(y == 1, 2, 3))
    for run in study.evaluation_inputs["d"].runs:
        split_half_folds = np.where(
            period < 0, -1, period + run.split_half_predictions.fold_indices // 3 * 3
        )
        predictions, split_half_predictions = (
            Predictions(fold_indices, np.where(fold_indices < 0, np.nan, original.scores))
            for fold_indices, original in (
                (period[None], run.predictions),
                (split_half_folds, run.split_half_predictions),
            )
        )
        study.update_run(
            "d", run.method, predictions=predictions, split_half_predictions=split_half_predictions
        )
    study.description["datasets"]["d"] |= {"design": "time", "fold_names": ["2001", "=2", "<i>"]}
    study.calibrate(methods, 1)
    return study


def make_multiclass_scores(method, y, rng, class_count):
    """Draw normal scores that are higher by `class_separation` for the true class."""
    return (
        method.class_separation * np.eye(class_count)[y]
        + method.class_offsets
        + rng.normal(size=(len(y), class_count))
    )


def compute_multiclass_probabilities(method, scores, counts):
    return softmax(
        method.class_separation * (scores - method.class_offsets) + np.log(counts), axis=-1
    )


def convert_to_multiclass(study, dataset, methods, counts, names=None, test_counts=None):
    """Replace `dataset` with a multiclass dataset that has `counts` rows per class."""
    description, class_count = study.description, len(counts)
    entry, y = description["datasets"][dataset], np.repeat(np.arange(class_count), counts)
    entry |= {
        "class_names": names or list("ABCDEFGHIJKLMNOPQRSTUVWXYZ"[:class_count]),
        "rows": len(y),
    }
    entry["class_counts"] = list(counts)
    fold_count, repeat_count, split_half_design = entry["folds"], entry["repeats"], entry["halving"]
    fold_index_arrays = [
        to_fold_indices(
            make_repeated_kfold_splits(y, None, fold_count, 1, range(repeat_count)),
            len(y),
            fold_count,
        )
    ]
    if split_half_design:
        splits = make_split_half_splits(
            y, None, split_half_design["folds"], 1, range(split_half_design["count"])
        )
        fold_index_arrays.append(to_fold_indices(splits, len(y), 2 * split_half_design["folds"]))
    external_y = np.repeat(np.arange(class_count), test_counts) if test_counts else None
    runs = []
    for run in study.evaluation_inputs[dataset].runs:
        synthetic_method = to_synthetic_method(methods[run.method])
        rng = np.random.default_rng(
            list(f"{dataset}/{synthetic_method.noise_key or run.method}".encode())
        )
        base_scores = make_multiclass_scores(synthetic_method, y, rng, class_count)
        predictions = [None, None]
        for index, fold_indices in enumerate(fold_index_arrays):
            scores = base_scores + 0.1 * rng.normal(size=(*fold_indices.shape, class_count))
            predictions[index] = Predictions(fold_indices, scores)
        if description["risks"]:
            probabilities = compute_multiclass_probabilities(
                synthetic_method, predictions[0].scores[: description["risk_repeats"]], counts
            )
            predictions[0] = replace(predictions[0], calibrated_probabilities=probabilities)
        if predictions[1] and get_main_metric(description).needs_calibration:
            predictions[1] = replace(
                predictions[1],
                calibrated_probabilities=compute_multiclass_probabilities(
                    synthetic_method, predictions[1].scores, counts
                ),
            )
        external_predictions = None
        if test_counts:
            scores = make_multiclass_scores(synthetic_method, external_y, rng, class_count)
            external_predictions = ExternalPredictions(
                scores, compute_multiclass_probabilities(synthetic_method, scores, counts), np.nan
            )
        runs.append(
            replace(
                run,
                predictions=predictions[0],
                split_half_predictions=predictions[1],
                external_predictions=external_predictions,
            )
        )
    study.evaluation_inputs[dataset] = replace(
        study.evaluation_inputs[dataset], y=y, runs=runs, external_y=external_y
    )
    if test_counts:
        entry["outside"] = {"file": "later.csv", "class_counts": list(test_counts), "notes": []}
        entry["outside"] |= {"flow": [], "characteristics": []}
    return study


def make_multiclass_study(methods, counts=(120, 60, 30), **settings):
    return convert_to_multiclass(make_study(methods, **settings), "d", methods, counts)
