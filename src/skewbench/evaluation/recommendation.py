"""Select the method to recommend, and estimate its score on new data."""

from statistics import fmean

import numpy as np

from skewbench.evaluation.chance_level import has_informative_predictions
from skewbench.evaluation.dataset_scores import Recommendation
from skewbench.evaluation.imbalance_strategies import list_imbalance_strategies
from skewbench.evaluation.method_scores import MethodScores
from skewbench.evaluation.ranking import Ranking
from skewbench.pipeline.specs import MethodSpec, needs_tuning

EQUIVALENCE_MARGIN = 0.05
"""Maximum difference by which a simpler method may trail the best score.

On few rows even large differences are not significant. For a metric without a fixed scale, such as
a loss or a cost, the margin is a fraction of the best score.
"""

# Required balanced accuracy above chance. Metrics such as accuracy are often highest for a method
# with a sensitivity near 0.
_INFORMATIVE_MARGIN = 0.05


def recommend_method(
    ranking: Ranking,
    method_scores: dict[str, MethodScores],
    definitions: dict[str, MethodSpec],
    control_ranking: Ranking | None = None,
) -> Recommendation | None:
    """Recommend the simplest method that is better than chance and close to the best.

    It must not be significantly worse than any other candidate. If no method could be tested, the
    one with the best score is recommended.

    Parameters
    ----------
    ranking : Ranking
        Must be adjusted for all pairs, since the best method is selected from all methods.
    method_scores : dict of str to MethodScores
    definitions : dict of str to MethodSpec
    control_ranking : Ranking or None, default=None
        A "worse" verdict in this ranking also disqualifies a method.

    Returns
    -------
    Recommendation or None
        None if no method is eligible.
    """
    metric = ranking.metric
    # One class with zero recall makes every G-mean 0, so ties need a second criterion.
    ranked_methods = sorted(
        ranking.ranked_methods,
        key=lambda name: (
            -ranking.get_signed_score(name),
            -_get_secondary_score(method_scores[name]),
        ),
    )
    informative_methods = [
        name
        for name in ranked_methods
        if has_informative_predictions(method_scores[name], metric, _INFORMATIVE_MARGIN)
    ]
    if not ranking.is_better_than_chance:
        return (
            Recommendation(informative_methods[0], informative_methods[0], np.nan)
            if informative_methods
            else None
        )
    above_chance_methods = [
        name for name in ranked_methods if ranking.is_better_than_chance.get(name)
    ]
    if not above_chance_methods:
        return None
    best_method, *other_methods = [
        name for name in above_chance_methods if name in informative_methods
    ] or above_chance_methods
    margin = EQUIVALENCE_MARGIN
    if not metric.is_percentage:
        margin *= abs(ranking.estimates[best_method].score)
    rankings = [ranking, control_ranking] if control_ranking else [ranking]
    equivalent_methods = [
        name
        for name in other_methods
        if ranking.get_signed_score(best_method) - ranking.get_signed_score(name) <= margin
        and (
            metric.response != "y_pred"
            or _get_secondary_score(method_scores[best_method])
            - _get_secondary_score(method_scores[name])
            <= EQUIVALENCE_MARGIN
        )
        and all(
            tested_ranking.get_verdict(name, other) != "worse"
            for tested_ranking in rankings
            for other in (best_method, *other_methods)
        )
    ]
    recommended_method = min(
        [best_method, *equivalent_methods],
        key=lambda name: compute_complexity_key(definitions[name]),
    )
    return Recommendation(
        recommended_method,
        best_method,
        _estimate_expected_score(ranking, method_scores, recommended_method, best_method),
    )


def _get_secondary_score(scores: MethodScores) -> float:
    """Return the balanced accuracy if multiclass. If binary return 0: only the metric counts."""
    return scores.estimates["balanced_accuracy"].score if scores.class_count > 2 else 0.0


def compute_complexity_key(definition: MethodSpec) -> tuple[bool, int, int, bool]:
    """Return a sort key: untuned first, then fewer steps, fewer strategies, and linear first."""
    steps, classifier = definition["steps"], definition["steps"][-1]["name"]
    has_inner_search = classifier == "auto" or needs_tuning(definition)
    return (
        has_inner_search,
        len(steps),
        len(list_imbalance_strategies(definition)),
        classifier != "logistic",
    )


def _estimate_expected_score(
    ranking: Ranking,
    method_scores: dict[str, MethodScores],
    recommended_method: str,
    best_method: str,
) -> float:
    """Return the recommended method's score, capped at the best score less its selection bias.

    The bias is a bootstrap estimate: the mean error of whichever method is best in a sample. The
    cap is never below the mean score of the candidates, which is the expectation of a random
    selection.
    """
    metric = ranking.metric
    samples_by_method = {
        name: method_scores[name].samples[metric.name]
        for name in ranking.ranked_methods[ranking.ranked_methods.index(best_method) :]
        if ranking.get_verdict(name, best_method) == "not separated"
        and metric.name in method_scores[name].samples
    }
    if recommended_method not in samples_by_method or best_method not in samples_by_method:
        return np.nan
    signed_scores = {
        name: metric.sign * (samples.score - samples.bias)
        for name, samples in samples_by_method.items()
    }
    signed_samples = metric.sign * np.array(
        [samples.values for samples in samples_by_method.values()]
    )
    selection_bias = np.mean(
        signed_samples.max(axis=0) - signed_samples.mean(axis=1)[signed_samples.argmax(axis=0)]
    )
    corrected_best_score = max(
        signed_scores[best_method] - max(float(selection_bias), 0), fmean(signed_scores.values())
    )
    estimate = ranking.estimates[recommended_method]
    expected_score = metric.sign * min(signed_scores[recommended_method], corrected_best_score)
    return float(np.clip(expected_score, estimate.low, estimate.high))
