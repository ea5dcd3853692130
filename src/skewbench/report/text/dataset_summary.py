"""Summarize the results on one dataset, for the top of the report and for the terminal."""

from math import isnan
from pathlib import Path

import numpy as np

from skewbench.evaluation.dataset_scores import Recommendation
from skewbench.evaluation.imbalance_strategies import (
    describe_threshold_rule,
    find_baseline_method,
    has_class_weights,
    list_imbalance_strategies,
)
from skewbench.evaluation.recommendation import EQUIVALENCE_MARGIN
from skewbench.evaluation.study_description import get_study_metrics
from skewbench.io.findings import load_findings
from skewbench.metrics.confusion_matrix import compute_recalls
from skewbench.metrics.cost import ExpectedCost
from skewbench.model_selection.split_half import MIN_CLASS_UNIT_COUNT, MIN_RARE_CLASS_UNIT_COUNT
from skewbench.report.formatting import (
    capitalize_first,
    format_confidence_interval,
    format_estimate,
    format_list,
    format_score,
)
from skewbench.report.study_results import StudyResults, sum_confusion_matrices
from skewbench.report.text import sentences, split_design
from skewbench.report.text.subgroup_calibration import describe_miscalibration
from skewbench.report.text.summary import TextSummary
from skewbench.utils.formatting import quote_text

# A smaller change in sensitivity is not reported as a shift of the decision threshold.
_MIN_SENSITIVITY_CHANGE = 0.03


def summarize_dataset(results: StudyResults, dataset: str) -> TextSummary:
    """Build the headline, paragraphs and warnings for `dataset`."""
    return _DatasetSummarizer(results, dataset).summarize()


class _DatasetSummarizer:
    def __init__(self, results: StudyResults, dataset: str) -> None:
        self.results, self.dataset = results, dataset
        self.entry = results.description["datasets"][dataset]
        self.class_count = len(self.entry["class_names"])
        self.metrics = get_study_metrics(results.description, self.class_count)
        self.metric = self.metrics[results.metric.name]
        self.scores = results.dataset_scores[dataset]
        self.ranking = results.rankings[dataset]

    def summarize(self) -> TextSummary:
        headline, details = self._describe_main_result()
        details += self._explain_zero_gmean()
        details += self._describe_declared_costs()
        details += self._describe_control_verdicts()
        details += self._describe_calibration_and_validation()
        if featured_importance := self.results.get_featured_importance(self.dataset):
            details.append(sentences.describe_feature_importance(*featured_importance))
        return TextSummary(f"On {self.dataset}, {headline}.", details, self._list_warnings())

    def _describe_main_result(self) -> tuple[str, list[str]]:
        """Return the main clause of the headline, and the paragraphs that follow it."""
        recommendation = self.scores.recommendation
        if not self.scores.method_results:
            return "no method finished", []
        if not self.ranking.ranked_methods:
            return f"no method's {self.metric.display_name} could be computed", []
        if not self.ranking.is_better_than_chance:
            return self._describe_untested_result(recommendation)
        if recommendation is None:
            headline, paragraphs = self._describe_chance_result()
            if untested_methods := [
                name
                for name in self.ranking.ranked_methods
                if name not in self.ranking.is_better_than_chance
            ]:
                paragraphs.append(
                    f"This leaves out {format_list(untested_methods, max_items=6)}: untested."
                )
            return headline, paragraphs
        method = recommendation.method
        selection_sentences = [
            self._describe_chance_tests(),
            *self._explain_skipped_top_method(recommendation),
            *self._explain_recommendation(recommendation),
        ]
        performance_sentences = [
            *self._describe_expected_score(recommendation),
            self._describe_classification(method),
            *self._compare_with_constant_classifier(method),
        ]
        paragraphs = [
            " ".join([*selection_sentences, *self._describe_imbalance_strategy(method)]),
            " ".join(performance_sentences),
        ]
        return f"use {self._format_method_with_steps(method)}", paragraphs

    def _describe_untested_result(
        self, recommendation: Recommendation | None
    ) -> tuple[str, list[str]]:
        if not self.results.description["intervals"]:
            reason = "Intervals are switched off (`intervals: false`)"
        elif self.entry["halving"] is None:
            units = "rows" if self.entry["groups"] is None else "groups"
            reason = (
                f"There are too few {units} for an interval, which takes {MIN_CLASS_UNIT_COUNT} of "
                "each class"
            )
            if self.entry["design"] == "time":
                reason += " before the first period and as many in the periods"
            elif self.entry["design"] == "predefined" and self.class_count == 2:
                reason += " in the test folds, and as many in a hold-out's training set"
            elif self.class_count > 2:
                reason += f", or {MIN_RARE_CLASS_UNIT_COUNT} of those beyond the two largest"
        else:
            reason = "No interval could be computed from the halves of the rows"
        details = [f"{reason}. So nothing is shown to beat chance, or another method."]
        if recommendation is None:
            return "no method scores clearly above guessing, and nothing was tested", details
        method = recommendation.method
        paragraph = self._explain_skipped_top_method(recommendation)
        paragraph.append(
            f"The {self.metric.display_name} of {method} is {self._format_score(method)}."
        )
        paragraph.append(self._describe_classification(method))
        outcome = "is scored"
        if len(self.ranking.ranked_methods) > 1:
            outcome = "comes first"
            paragraph.append("The best of several scores tends to flatter.")
        return f"{self._format_method_with_steps(method)} {outcome}, but is untested", [
            *details,
            " ".join(paragraph),
        ]

    def _describe_chance_result(self) -> tuple[str, list[str]]:
        auc_ranking = self.scores.rankings["roc_auc"]
        headline = "no method beats chance, so there is no winner"
        if methods := self.results.find_threshold_failures(self.dataset):
            return self._describe_threshold_failure(methods[0])
        # Never empty: some method was tested, and only a method with a defined ROC AUC is tested.
        top_method = next(
            name for name in auc_ranking.ranked_methods if name in auc_ranking.is_better_than_chance
        )
        auc = format_estimate("roc_auc", auc_ranking.estimates[top_method])
        chance_clause = "luck can go that far"
        if (test_count := len(auc_ranking.is_better_than_chance)) > 1:
            chance_clause = f"the best of {test_count} tries can get that far by luck"
        return headline, [
            "Either the columns say nothing of the label, or the rows are too few to show it. The "
            f"best ROC AUC, that of {top_method}, is {auc}. Guessing gives 50%, and "
            f"{chance_clause}.",
            "Differences between the scores are no reason to prefer a method.",
        ]

    def _describe_threshold_failure(self, method: str) -> tuple[str, list[str]]:
        run = self.scores.method_results[method]
        recalls = compute_recalls(sum_confusion_matrices(run))
        worst_class = int(np.nanargmin(recalls))
        recall_text = (
            "almost none" if recalls[worst_class] < 0.005 else f"only {recalls[worst_class]:.0%}"
        )
        headline = (
            f"{method} ranks the cases better than chance, but its decision threshold finds "
            f"{recall_text if recalls[worst_class] else 'none'} of the "
            f"{self._format_class_rows(worst_class)}"
        )
        auc = format_estimate("roc_auc", run.estimates["roc_auc"])
        threshold_options = "`cutoff: tuned`"
        if self.class_count == 2:
            threshold_options += ", `cutoff: {sensitivity: 0.9}` or `cutoff: {risk: 0.1}`"
        return headline, [
            f"Its ROC AUC is {auc}, but its {self.metric.display_name} is "
            f"{self._format_score(method)}, so no method is recommended as it stands.",
            f"To set the threshold, give the method {threshold_options} under `methods` in the "
            "config. Class weights also move it, as in the built-in methods logistic and weighted. "
            "To compare rankings alone, set `metric: roc_auc` (--metric roc_auc).",
        ]

    def _describe_chance_tests(self) -> str:
        is_better_than_chance = self.ranking.is_better_than_chance
        significant_count = sum(self.ranking.is_better_than_chance.values())
        if len(is_better_than_chance) == 1:
            return f"There is a signal: {next(iter(is_better_than_chance))} beats chance."
        if significant_count == len(is_better_than_chance):
            return "There is a signal: every method tested beats chance."
        verb = "beats" if significant_count == 1 else "beat"
        sentence = (
            f"There is a signal: {significant_count} of {len(is_better_than_chance)} methods "
            f"{verb} chance."
        )
        if methods := self.results.find_threshold_failures(self.dataset):
            sentence += f" By ROC AUC alone, so {'does' if len(methods) == 1 else 'do'} "
            sentence += f"{format_list(methods, max_items=6)}."
        return sentence

    def _explain_skipped_top_method(self, recommendation: Recommendation) -> list[str]:
        """Explain why the top-scoring method is not `recommendation.best_method`, if it is not."""
        top_method = self.ranking.ranked_methods[0]
        if recommendation.best_method in self.ranking.best_methods:
            return []
        recalls = compute_recalls(sum_confusion_matrices(self.scores.method_results[top_method]))
        if (
            self.ranking.is_better_than_chance
            and top_method not in self.ranking.is_better_than_chance
        ):
            reason = "could not be tested"
        elif self.metric.response == "y_pred" and recalls.min() < 0.25:
            reason = (
                f"gets only {recalls.min():.0%} of the "
                f"{self._format_class_rows(int(recalls.argmin()))} right"
            )
        else:
            reason = "is not shown to beat chance"
            if top_method in self.results.find_threshold_failures(self.dataset):
                reason += " at its decision threshold"
        return [
            f"The best {self.metric.display_name}, {self._format_score(top_method)}, is that of "
            f"{top_method}, which {reason}."
        ]

    def _explain_recommendation(self, recommendation: Recommendation) -> list[str]:
        recommended = recommendation.method
        best_method = recommendation.best_method
        metric_name = self.metric.display_name
        verdicts = {
            other: self.ranking.get_verdict(recommended, other)
            for other in self.ranking.ranked_methods
            if other != recommended
        }
        if not verdicts:
            return []
        qualifier = "" if best_method in self.ranking.best_methods else " of the rest"
        tied_methods = [
            method
            for method in verdicts
            if self.ranking.get_signed_score(method) == self.ranking.get_signed_score(recommended)
        ]
        if tied_methods and best_method in (recommended, *tied_methods):
            paragraph = [
                f"The best {metric_name}{qualifier}, {self._format_score(best_method)}, is shared "
                f"by {format_list([recommended, *tied_methods], max_items=6)}."
            ]
        elif recommended == best_method:
            paragraph = [
                f"The best {metric_name}{qualifier} is that of {recommended}, "
                f"{self._format_score(recommended)}."
            ]
        else:
            paragraph = [
                f"The best {metric_name}{qualifier} is that of {best_method}, "
                f"{self._format_score(best_method)}, but {recommended} is simpler and comes close, "
                f"at {self._format_score(recommended)}."
            ]
        # The tests against the control are reported next, and may have more power.
        if self.scores.control_ranking:
            return paragraph
        worse_methods = [other for other, verdict in verdicts.items() if verdict == "better"]
        unseparated_methods = [
            other for other, verdict in verdicts.items() if verdict == "not separated"
        ]
        clauses = []
        if worse_methods:
            clauses.append(
                "is reliably better than "
                f"{_format_other_methods(worse_methods, len(verdicts), 'and')}"
            )
        if unseparated_methods:
            clauses.append(
                "cannot be told apart from "
                f"{_format_other_methods(unseparated_methods, len(verdicts), 'or')}"
            )
        if clauses:
            paragraph.append(
                f"{'It' if recommended == best_method and not tied_methods else recommended} "
                f"{', and '.join(clauses)}."
            )
        return paragraph

    def _explain_zero_gmean(self) -> list[str]:
        """Explain a multiclass G-mean near 0, as occurs when every method misses some class."""
        ranked_methods, metric_name = self.ranking.ranked_methods, self.metric.display_name
        if (
            self.class_count == 2
            or "gmean" not in self.metric.name
            or self.ranking.is_at_chance_level
        ):
            return []
        if (
            not ranked_methods
            or self.ranking.get_signed_score(ranked_methods[0]) > EQUIVALENCE_MARGIN
        ):
            return []
        return [
            f"Every method's {metric_name} is at or near 0, as it is whenever one class is never "
            "found. So balanced accuracy had a say in the choice. To rank by it, set `metric: "
            "balanced_accuracy`; or leave that class out with `exclude`."
        ]

    def _describe_declared_costs(self) -> list[str]:
        """Compare the methods by the `costs` of their thresholds, if these did not rank them."""
        method, paragraphs = self.results.get_featured_method(self.dataset), []
        for name, ranking in self.scores.rankings.items():
            metric = ranking.metric
            if not method or name == self.metric.name or not isinstance(metric, ExpectedCost):
                continue
            cheapest = method if method in ranking.best_methods else ranking.best_methods[0]
            paragraph = (
                f"At the declared costs, {metric.miss:g} per miss and {metric.false_alarm:g} per "
                f"false alarm, {cheapest} is the cheapest, at "
                f"{format_estimate(metric.spec, ranking.estimates[cheapest])} per row."
            )
            if cheapest != method:
                is_worse = ranking.get_verdict(method, cheapest) == "worse"
                paragraph += (
                    f" {method}, which was chosen by {self.metric.display_name}, costs "
                    f"{format_estimate(metric.spec, ranking.estimates[method])}"
                    f"{', which is reliably more' if is_worse else ''}. To choose by cost, set "
                    f"`metric: {{name: cost, miss: {metric.miss:g}, false_alarm: "
                    f"{metric.false_alarm:g}}}`."
                )
            paragraphs.append(paragraph)
        return paragraphs

    def _describe_control_verdicts(self) -> list[str]:
        control, ranking = self.results.description["control"], self.scores.control_ranking
        if (
            not (control and ranking and ranking.is_better_than_chance)
            or ranking.is_at_chance_level
        ):
            return []
        if not ranking.pair_indices:
            return [f"Nothing could be tested against the control ({control['name']})."]
        verdicts = {
            method: ranking.get_verdict(method, reference)
            for method, reference in ranking.pair_indices
        }
        labels = {
            "better": "Reliably better",
            "not separated": "Not separated",
            "worse": "Reliably worse",
            "untested": "Untested",
        }
        reference_label = "its own version with the control" if control["axis"] else "the control"
        paragraph = [f"Each method is set against {reference_label} ({control['name']})."]
        for verdict, label in labels.items():
            if names := [name for name in ranking.ranked_methods if verdicts.get(name) == verdict]:
                paragraph.append(f"{label}: {format_list(names, max_items=6)}.")
        return [" ".join(paragraph)]

    def _describe_expected_score(self, recommendation: Recommendation) -> list[str]:
        estimate = self.ranking.estimates[recommendation.method]
        if isnan(recommendation.expected_score):
            return []
        expected = format_score(self.metric, recommendation.expected_score, low_precision=True)
        sentence = (
            f"On new rows like these, expect its {self.metric.display_name} to be about {expected} "
            f"(95% interval {format_confidence_interval(self.metric, estimate.low, estimate.high)})"
        )
        if expected == format_score(self.metric, estimate.score, low_precision=True):
            return [f"{sentence}."]
        causes = ["the luck of being picked"] if len(self.ranking.ranked_methods) > 1 else []
        if self.metric.has_fold_bias(is_grouped=self.entry["groups"] is not None):
            causes.append("the make-up of the test folds")
        return [f"{sentence}, allowing for {format_list(causes)}."]

    def _describe_classification(self, method: str) -> str:
        return " ".join(
            sentences.describe_classification(
                self.scores.method_results[method], self.entry["class_names"]
            )
        )

    def _describe_calibration_and_validation(self) -> list[str]:
        recommendation, external = self.scores.recommendation, self.entry["outside"]
        if recommendation is None:
            return []
        run = self.scores.method_results[recommendation.method]
        fold_scores = self.results.get_named_fold_scores(self.dataset, recommendation.method)
        fold_sentences = sentences.describe_auc_range(fold_scores) + describe_miscalibration(
            fold_scores, self.entry["class_names"]
        )
        paragraphs = [" ".join(fold_sentences)] if fold_sentences else []
        if run.calibration:
            paragraphs.append(sentences.describe_calibration(run, self.entry["class_names"]))
        elif self.results.description["risks"]:
            paragraphs.append("It gives no risks, as it could not be calibrated on these rows.")
        if external and run.external_validation:
            opening = (
                f"Fitted on all rows and tried on the test file, {Path(external['file']).name}"
            )
            class_names = self.entry["class_names"]
            paragraphs.append(
                " ".join(
                    sentences.describe_external_validation(
                        run.external_validation, class_names, opening, self.metric.spec
                    )
                )
            )
        elif external:
            paragraphs.append(f"{recommendation.method} has no result on the test file.")
        return paragraphs

    def _compare_with_constant_classifier(self, method: str) -> list[str]:
        """Warn if `method` is not significantly better than always predicting one class."""
        if not self.scores.constant_scores:
            return []
        sign, scores = self.metric.sign, np.nan_to_num(self.scores.constant_scores)
        label, estimate = int(np.argmax(sign * scores)), self.ranking.estimates[method]
        if (
            not scores[label]
            or min(sign * estimate.low, sign * estimate.high) > sign * scores[label]
        ):
            return []
        return [
            f"Calling every row {quote_text(self.entry['class_names'][label])} would score "
            f"{format_score(self.metric, scores[label])}, and {method} is not shown to do better "
            f"by {self.metric.display_name}."
        ]

    def _describe_imbalance_strategy(self, recommended: str) -> list[str]:
        """Compare `recommended`, or else the best method that has a baseline, with its baseline."""
        definitions = {method: run.definition for method, run in self.scores.method_results.items()}
        auc_ranking = self.scores.rankings["roc_auc"]
        if self.scores.control_ranking and self.metric.name == "roc_auc":
            return []  # The tests against the control cover this, and may have more power.
        for method in (recommended, *self.ranking.ranked_methods):
            baseline = find_baseline_method(method, definitions)
            if baseline and auc_ranking.get_verdict(method, baseline) not in (
                "untested",
                "no signal",
            ):
                strategies = format_list(list_imbalance_strategies(definitions[method]))
                effect = self._describe_strategy_effect(method, baseline)
                return [f"{capitalize_first(strategies)} ({method} against {baseline}) {effect}."]
        return []

    def _describe_strategy_effect(self, method: str, baseline: str) -> str:
        estimates = self.scores.method_results[method].estimates
        baseline_estimates = self.scores.method_results[baseline].estimates
        auc, sensitivity = (
            f"{self.metrics[name].display_name} {estimates[name].score:.0%} against "
            f"{baseline_estimates[name].score:.0%}"
            for name in ("roc_auc", "sensitivity")
        )
        verdict = self.scores.rankings["roc_auc"].get_verdict(method, baseline)
        if verdict == "better":
            return f"improved the ranking of cases, not just the cut-off: {auc}"
        if verdict == "worse":
            return f"made the ranking of cases worse: {auc}"
        if (
            abs(estimates["sensitivity"].score - baseline_estimates["sensitivity"].score)
            < _MIN_SENSITIVITY_CHANGE
        ):
            return f"changed little: {sensitivity}, and {auc}"
        return f"moved the cut-off, with no proven gain in ranking cases: {sensitivity}, and {auc}"

    def _list_warnings(self) -> list[str]:
        warnings = [finding.message for finding in load_findings(self.entry["findings"])]
        warnings += split_design.list_design_warnings(self.entry)
        if external := self.entry["outside"]:
            warnings += [f"Test file: {note}" for note in external["notes"]]
        run = next(iter(self.scores.method_results.values()), None)
        if run and run.undefined_fold_count:
            problem, exclusion = ("hold one class only", "them out")
            if run.class_scores:
                problem, exclusion = ("lack a class", "them out where they need that class")
            warnings.append(
                f"{run.undefined_fold_count} of {run.fold_scores.size} test folds {problem}. Their "
                f"rows count in pooled scores; means over folds leave {exclusion}."
            )
        if note := self.results.get_published_entry(self.dataset).get("note"):
            warnings.append(f"This dataset {note}.")
        return warnings

    def _format_method_with_steps(self, method: str) -> str:
        definition = self.scores.method_results[method].definition
        steps = [
            self.results.get_step_description(step["name"])["wording"]
            for step in definition["steps"]
        ]
        if has_class_weights(definition):
            steps[-1] += " with class weights"
        if threshold_rule := describe_threshold_rule(definition):
            steps.append(threshold_rule)
        return method if steps == [method] else f"{method} ({', then '.join(steps)})"

    def _format_score(self, method: str) -> str:
        return format_score(self.metric, self.ranking.estimates[method].score)

    def _format_class_rows(self, label: int) -> str:
        return f"{quote_text(self.entry['class_names'][label])} rows"


def _format_other_methods(methods: list[str], total_count: int, conjunction: str) -> str:
    if len(methods) == total_count > 1:
        return "every other method" if conjunction == "and" else "any other method"
    return format_list(methods, conjunction, max_items=6)
