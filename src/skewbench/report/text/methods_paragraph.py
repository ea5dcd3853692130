"""Generate a methods paragraph for a paper, with its references."""

from collections.abc import Iterable

from skewbench.data.encoding import MIN_MISSING_FOR_INDICATOR
from skewbench.evaluation.imbalance_strategies import (
    describe_threshold_rule,
    has_class_weights,
    has_tuned_class_weights,
)
from skewbench.evaluation.recommendation import EQUIVALENCE_MARGIN
from skewbench.evaluation.study_description import get_min_class_count, list_multiclass_datasets
from skewbench.metrics.registry import resolve_metric
from skewbench.metrics.row_metric import RowMetric
from skewbench.pipeline.specs import StepSpec, may_take_dataframe
from skewbench.report.formatting import format_list
from skewbench.report.study_results import StudyResults
from skewbench.report.text import split_design
from skewbench.report.text.control_summary import describe_axis_averaging
from skewbench.report.text.failures import describe_failure_ranking
from skewbench.report.text.hyperparameters import describe_hyperparameters
from skewbench.report.text.references import REFERENCES
from skewbench.utils.formatting import format_count

_OPENINGS_BY_STEP_KIND = {
    "resample": "Methods that resample used",
    "reduce": "Features were transformed or selected by",
    "classify": "Rows were classified by",
}
_DISTRIBUTION_NAMES = {"sklearn": "scikit-learn", "imblearn": "imbalanced-learn"}


class MethodsParagraph:
    """The text, `paragraph`, and the list `references` that it cites by 1-based index."""

    def __init__(self, results: StudyResults) -> None:
        self._results, self._description = results, results.description
        self._runs = [
            run
            for run in self._description["runs"]
            if not run["sweep"] and (run["dataset"], run["method"]) in results.runs
        ]
        """The runs that have results, excluding sweeps."""
        self.references: list[str] = []
        sentences = [
            *self._describe_design(),
            *self._describe_steps(),
            *self._describe_sample_weights(),
            *self._describe_multiclass(),
            *self._describe_calibration(),
            *self._describe_confidence_intervals(),
            *self._describe_significance_tests(),
            *self._describe_external_validation(),
            *self._describe_feature_importance(),
        ]
        version, seed = self._description["versions"]["skewbench"], self._description["seed"]
        sentences.append(
            f"The study was run with skewbench {version} on "
            f"Snakemake{self._cite(REFERENCES['snakemake'])}, with seed {seed}."
        )
        self.paragraph = " ".join(sentences)

    def _cite(self, reference: str | None) -> str:
        """Add `reference` to `references` if it is new, and return its citation marker."""
        if reference is None:
            return ""
        if reference not in self.references:
            self.references.append(reference)
        return f" [{self.references.index(reference) + 1}]"

    def _format_names(self, names: Iterable[str]) -> str:
        return format_list(names, max_items=6 if self._description["large"] else None)

    def _describe_design(self) -> list[str]:
        description, published = self._description, self._results.published_results
        datasets = description["datasets"]
        citation_clause = (
            f", after {published['citation']}{self._cite(published['reference'])}"
            if published
            else ""
        )
        sentences = [
            f"We evaluated {format_count(len(description['methods']), 'method')} on "
            f"{format_count(len(datasets), 'dataset')} ({self._format_names(datasets)}) by "
            f"{split_design.describe_study_design(description)}, with the same folds for every "
            f"method{citation_clause}."
        ]
        if any(entry["design"] == "time" for entry in datasets.values()):
            sentences.append(
                "In time order, the later rows were tested in consecutive periods, each after "
                "training on all earlier rows. Every further split kept that order."
            )
        failed_runs = dict.fromkeys(
            f"{run.method} on {dataset}"
            for dataset, scores in self._results.dataset_scores.items()
            for run in scores.failures
            if not (run.sweep or run.missing_outputs)
        )
        if failed_runs:
            sentences.append(
                f"These failed and have no results: {self._format_names(failed_runs)}."
            )
        reduced_fold_counts = [
            f"{entry['folds']} on {name}"
            for name, entry in datasets.items()
            if entry["folds"] < entry["planned_folds"]
        ]
        if reduced_fold_counts:
            sentences.append(
                f"A small class allowed fewer folds: {self._format_names(reduced_fold_counts)}."
            )
        if grouped_datasets := [
            name for name, entry in datasets.items() if entry["groups"] is not None
        ]:
            sentences.append(
                f"In {self._format_names(grouped_datasets)}, no group was both trained on and "
                "tested in a fold."
            )
        return sentences + self._describe_preprocessing()

    def _describe_preprocessing(self) -> list[str]:
        entries, is_scaled = self._description["datasets"].values(), self._description["scale"]
        sentences = []
        if any(entry.get("has_missing_values") for entry in entries):
            sentences.append(
                "Missing values were replaced by the median, or the commonest category."
            )
        if any(entry.get("has_missing_indicators") for entry in entries):
            sentences.append(
                f"A feature with {MIN_MISSING_FOR_INDICATOR} or more missing values in a training "
                "fold also got a missing indicator."
            )
        if any(entry.get("has_categories") for entry in entries):
            sentences.append("Categorical features were one-hot encoded.")
        subject = "This preprocessing and every" if sentences or is_scaled else "Every"
        return [
            *sentences,
            f"Columns were {'' if is_scaled else 'not '}standardised before the first step.",
            *self._describe_dataframe_input(),
            f"{subject} step of a method {'was' if subject == 'Every' else 'were'} fitted on the "
            "training fold alone.",
        ]

    def _describe_dataframe_input(self) -> list[str]:
        steps = [step for run in self._runs for step in run["definition"]["steps"]]
        names = dict.fromkeys(step["name"] for step in steps if step.get("input") == "dataframe")
        if not names:
            return []
        sentences = [
            f"The input of {format_list(names)} was instead the original columns, with their "
            "categories and missing values."
        ]
        if any(
            run["definition"]["steps"][0]["kind"] == "resample"
            and may_take_dataframe(run["definition"])
            for run in self._runs
        ):
            sentences.append(
                "Resampled rows were mapped back to those columns, a synthetic row taking the "
                "nearest category."
            )
        return sentences

    def _describe_hyperparameters(self, steps: list[StepSpec]) -> list[str]:
        phrases_by_step: dict[str, list[dict[str, str]]] = {}
        for step in steps:
            phrases_by_step.setdefault(step["name"], []).append(
                describe_hyperparameters(self._results, step)
            )
        clauses = []
        for name, uses in phrases_by_step.items():
            keys = dict.fromkeys(key for use in uses for key in use)
            varying_keys = [
                key for key in keys if any(use.get(key) != uses[0].get(key) for use in uses)
            ]
            phrases = [uses[0][key] for key in keys if key not in varying_keys]
            if varying_keys:
                phrases.append(f"{format_list(varying_keys)} as in the table of methods")
            if phrases:
                clauses.append(f"{name} ({', '.join(phrases)})")
        sentences = [f"The hyperparameters were: {'; '.join(clauses)}."] if clauses else []
        packages = dict.fromkeys((step["target"] or "").partition(".")[0] for step in steps)
        versions = self._description["versions"]
        libraries = [
            _DISTRIBUTION_NAMES.get(name, name) for name in packages if name != "skewbench"
        ]
        if library_versions := [
            f"{name} {versions[name]}" for name in libraries if versions.get(name)
        ]:
            sentences.append(f"Any others had the defaults of {format_list(library_versions)}.")
        return sentences

    def _describe_steps(self) -> list[str]:
        runs = self._runs
        steps = [step for run in runs for step in run["definition"]["steps"]]
        sentences = []
        for kind, opening in _OPENINGS_BY_STEP_KIND.items():
            names = dict.fromkeys(step["name"] for step in steps if step["kind"] == kind)
            step_descriptions = map(self._results.get_step_description, names)
            if phrases := [
                step["wording"] + self._cite(step["citation"]) for step in step_descriptions
            ]:
                sentences.append(f"{opening} {format_list(phrases, 'or')}.")
        if any(step["name"] == "svm" for step in steps):
            sentences.append(
                "The support vector machine took its defaults from kernlab"
                f"{self._cite(REFERENCES['kernlab'])}."
            )
        sentences += self._describe_hyperparameters(steps)
        tuned_weight_methods = dict.fromkeys(
            run["method"] for run in runs if has_tuned_class_weights(run["definition"])
        )
        weighted_methods = dict.fromkeys(
            run["method"] for run in runs if has_class_weights(run["definition"])
        )
        if fixed_weight_methods := [
            method for method in weighted_methods if method not in tuned_weight_methods
        ]:
            sentences.append(f"The classes were weighted in {format_list(fixed_weight_methods)}.")
        if tuned_weight_methods:
            sentences.append(
                f"Whether to weight the classes was tuned in {format_list(tuned_weight_methods)}."
            )
        if any(step["tune"] for step in steps):
            sentences.append(
                "Tuned parameters were chosen by an inner cross-validation of each training fold."
            )
        methods_by_metric: dict[str, dict[str, None]] = {}
        for run in runs:
            if spec := run["definition"].get("tune_by"):
                methods_by_metric.setdefault(resolve_metric(spec).display_name, {})[
                    run["method"]
                ] = None
        sentences += [
            f"Tuning optimized the {name} in {format_list(methods)}."
            for name, methods in methods_by_metric.items()
            if name != resolve_metric(self._results.metric.spec).display_name
        ]
        threshold_rules = {
            run["method"]: describe_threshold_rule(run["definition"]) for run in runs
        }
        if threshold_phrases := [
            f"{method} used {text}" for method, text in threshold_rules.items() if text
        ]:
            sentences.append(
                "Cut-offs were set from the scores of an inner cross-validation of each training "
                f"fold: {format_list(threshold_phrases)}."
            )
        metric = self._results.metric
        aggregation_clause = (
            "in each test fold" if metric.is_fold_mean else "on each repeat's predictions"
        )
        if metric.name == "average_precision":
            aggregation_clause = (
                "from the leave-one-out precision at each positive row, in each test fold or, with "
                "under ten positives per fold, over a repeat's folds on a common scale,"
            )
        elif metric.name == "roc_auc" and any(
            entry["groups"] for entry in self._description["datasets"].values()
        ):
            aggregation_clause = (
                "on each test fold's pairs of rows from different groups, or over a repeat's folds "
                "where these held fewer than two groups each and groups mixed the classes,"
            )
        return [
            *sentences,
            "The table of methods gives the steps and settings of each.",
            f"The main metric was the {metric.display_name}{self._cite(metric.citation)}, computed "
            f"{aggregation_clause} and averaged.",
            *([f"It is {metric.description}."] if isinstance(metric, RowMetric) else []),
        ]

    def _describe_sample_weights(self) -> list[str]:
        datasets = [
            name
            for name, entry in self._description["datasets"].items()
            if "weight" in entry["source"]
        ]
        if not datasets:
            return []
        sentences = [
            f"In {self._format_names(datasets)}, sample weights were used in every fit, scaled to "
            "a mean of 1 in each training fold, and in every metric and confidence interval; "
            "numbers of rows and the characteristics of the cases are unweighted."
        ]
        if any(
            step["kind"] == "resample"
            for run in self._runs
            if run["dataset"] in datasets
            for step in run["definition"]["steps"]
        ):
            sentences.append(
                "Resamplers selected rows regardless of their weights. Each resulting row took the "
                "weight of its source row, rescaled to a mean of 1 in each class, so that the "
                "resampled row counts set the class balance."
            )
        return sentences

    def _describe_multiclass(self) -> list[str]:
        multiclass_datasets = list_multiclass_datasets(self._description)
        if not multiclass_datasets:
            return []
        sentences = [
            f"With more than two classes ({self._format_names(multiclass_datasets)}), the G-mean "
            "was the geometric mean of all recalls. Metrics that need a positive class were "
            "computed for each class against the rest, and averaged without weights."
        ]
        definitions = [
            run["definition"] for run in self._runs if run["dataset"] in multiclass_datasets
        ]
        if any(definition["steps"][-1]["name"] == "svm" for definition in definitions):
            sentences.append("The support vector machines of all pairs of classes then voted.")
        if any(definition["cutoff"] == "tuned" for definition in definitions):
            sentences.append("A tuned cut-off was then an offset to each class's score.")
        return sentences

    def _describe_calibration(self) -> list[str]:
        description, runs = self._description, self._results.runs.values()
        if not any(run.calibration for run in runs):
            return []
        repeat_count = description["risk_repeats"]
        uses_fewer_repeats = any(
            repeat_count < entry["repeats"] for entry in description["datasets"].values()
        )
        repeats_phrase = "first repeat" if repeat_count == 1 else f"first {repeat_count} repeats"
        calibrators = []
        measures = ["the Brier score", "log loss", "calibration intercept and slope"]
        measures.append("calibration curves")
        if get_min_class_count(description) == 2:
            calibrators.append(f"Platt scaling{self._cite(REFERENCES['platt'])}")
            measures.append(f"net benefit{self._cite(REFERENCES['net-benefit'])}")
        if list_multiclass_datasets(description):
            calibrators.append(
                "a softmax with one slope and an intercept for each of several classes"
            )
        return [
            f"Scores were turned into risks by {format_list(calibrators, 'or')}, constrained to be "
            "non-decreasing and fitted to the scores of an inner cross-validation of each training "
            "fold, on rows that were not resampled.",
            *self._describe_slope_shrinkage(),
            f"Risks{f' from the {repeats_phrase}' if uses_fewer_repeats else ''} were judged by "
            f"{format_list(measures)}.",
        ]

    def _describe_slope_shrinkage(self) -> list[str]:
        runs = [run for run in self._results.runs.values() if run.calibration and run.uncalibrated]
        if all("calibration" in run.definition for run in runs):
            return []
        return [
            "Where a classifier's scores encoded its own probabilities, their logits kept a slope "
            "of 1 unless a likelihood-ratio test at 5% rejected it, and the fitted slope was "
            "otherwise shrunk towards 1."
        ]

    def _describe_external_validation(self) -> list[str]:
        datasets = dict.fromkeys(
            dataset for (dataset, _), run in self._results.runs.items() if run.external_validation
        )
        if not datasets:
            return []
        names = [
            metric.display_name
            for metric in self._results.metrics.values()
            if isinstance(metric, RowMetric)
        ]
        return [
            f"For {self._format_names(datasets)}, each method was then fitted on all rows and "
            "applied unchanged to a separate test file, on which nothing was fitted or chosen. "
            "There, 95% intervals came from a Bayesian bootstrap of rows or groups, and those of "
            "losses and calibration from robust standard errors."
            + (
                f" Those of the {format_list(names)} came from random halves of the file."
                if names
                else ""
            )
        ]

    def _describe_feature_importance(self) -> list[str]:
        inspections = [
            inspection
            for by_method in self._results.importances.values()
            for inspection in by_method.values()
        ]
        if not inspections:
            return []
        sentences = [
            "A variable's importance was the fall in the class-balanced correlation between score "
            "and class on held-out rows when its values were replaced by those of training rows. "
            "Whether it stood out was tested with Bonferroni's allowance for all variables."
        ]
        if any(inspection["stability"] is not None for inspection in inspections):
            sentences.append(
                "Selection was repeated in each training fold, and its stability was measured as "
                f"the agreement between folds beyond chance{self._cite(REFERENCES['stability'])}."
            )
        if any(inspection["odds_ratios"] for inspection in inspections):
            sentences.append(
                "Odds ratios came from an unweighted, unpenalised logistic regression on the "
                "rows without missing values."
            )
        return sentences

    def _describe_confidence_intervals(self) -> list[str]:
        datasets = self._description["datasets"]
        split_half_plans = [entry["halving"] for entry in datasets.values() if entry["halving"]]
        if not split_half_plans:
            return ["The cross-validated scores have no intervals, and no test on any one dataset."]
        replicate_counts, fold_counts = (
            format_list(map(str, sorted(set(values))), "or")
            for values in (
                [plan["count"] for plan in split_half_plans],
                [plan["folds"] for plan in split_half_plans],
            )
        )
        sentences = [
            f"For 95% intervals, the rows were split {replicate_counts} times into disjoint "
            f"stratified halves, and every method was cross-validated in {fold_counts} folds "
            "within each. The differences between halves estimated the error of the full result, "
            f"after Nadeau and Bengio{self._cite(REFERENCES['halves'])}."
        ]
        if any(entry["design"] == "predefined" for entry in datasets.values()):
            sentences.append(
                "The halves and their folds were random also where the study's folds were "
                "predefined, but a row that those never test was only trained on."
            )
        scores = self._results.dataset_scores
        if autocorrelated_datasets := [name for name in scores if scores[name].time_block_count]:
            sentences.append(
                f"In {self._format_names(autocorrelated_datasets)} the rows were autocorrelated, "
                "so all intervals came instead from contiguous blocks of time, by a "
                "delete-one-block jackknife for the scores."
            )
        if any(run.calibration for run in self._results.runs.values()):
            losses_clause = "" if self._results.metric.needs_calibration else " and the losses"
            sentences.append(
                f"Intervals for calibration{losses_clause} came instead from robust standard "
                "errors over the held-out rows or groups, widened by 20% for the overlap of "
                "training sets."
            )
        if small_datasets := [name for name, entry in datasets.items() if not entry["halving"]]:
            sentences.append(
                "There were too few rows or groups for intervals in "
                f"{self._format_names(small_datasets)}."
            )
        sentences.append(
            "Each method's ROC AUC was tested against 0.5, one-sided, with a step-down adjustment "
            f"for the number of methods{self._cite(REFERENCES['step-down'])}."
        )
        if len(self._description["methods"]) > 1:
            margin = (
                f"{EQUIVALENCE_MARGIN:.0%}"
                if not self._results.metric.is_percentage
                else EQUIVALENCE_MARGIN
            )
            sentences.append(
                "If any method beat chance, two were declared different when the simultaneous 95% "
                "interval of their difference, over all pairs on the dataset, excluded zero. We "
                f"recommended the simplest method within {margin} of the best that no other beat, "
                "and corrected its expected score for selection by a parametric bootstrap."
            )
        if control := self._description["control"]:
            sentences.append(
                f"Verdicts against the control ({control['name']}) came from simultaneous "
                "intervals over the pairs with the control alone."
            )
        return sentences

    def _describe_significance_tests(self) -> list[str]:
        sentences, multi_dataset = [], self._results.multi_dataset_comparison
        if self._results.published_results and len(self._description["methods"]) > 1:
            sentences.append(
                "For comparison with the paper we also report Welch's test, and the corrected "
                f"repeated cross-validation t-test{self._cite(REFERENCES['corrected'])}."
            )
        if comparison := self._results.main_comparison:
            control, family = self._description["control"], "all pairs"
            reference_label = "the one with the best mean rank"
            if control:
                pairing_prefix = "its own version with " if control["axis"] else ""
                reference_label = f"{pairing_prefix}the control ({control['name']})"
                family = "those pairs"
            sentences.append(
                f"Over the datasets, each method was compared with {reference_label} by Wilcoxon's "
                f"signed-rank test{self._cite(REFERENCES['wilcoxon'])}, with Holm's "
                f"adjustment{self._cite(REFERENCES['holm'])} for {family}."
            )
            if comparison.axis:
                sentences.append(describe_axis_averaging(self._results, comparison))
                sentences.append("These means were compared likewise, with their own adjustment.")
        elif multi_dataset:
            friedman_clause = ""
            if len(multi_dataset.methods) > 2:
                friedman_clause = f"Friedman's test{self._cite(REFERENCES['friedman'])} and by "
            sentences.append(
                f"Over the datasets, methods were compared by {friedman_clause}Wilcoxon's "
                f"signed-rank test on all pairs{self._cite(REFERENCES['wilcoxon'])} with Holm's "
                f"adjustment{self._cite(REFERENCES['holm'])}."
            )
        if multi_dataset and multi_dataset.is_noise.any():
            sentences.append(
                "These tests counted all methods as tied on datasets where no ROC AUC exceeded "
                "chance by an unadjusted one-sided Mann-Whitney test at 5%."
            )
        if multi_dataset and multi_dataset.failure_counts:
            sentences.append(describe_failure_ranking(multi_dataset.metric))
        return sentences
