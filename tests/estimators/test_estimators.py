import doctest
import pickle

import numpy as np
import pandas as pd
import pytest
from imblearn.ensemble import BalancedBaggingClassifier
from imblearn.pipeline import Pipeline
from imblearn.utils import estimator_checks as imblearn_checks
from multiclass_data import make_multiclass_blobs
from project import make_binary_blobs
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC
from sklearn.utils import estimator_checks as sklearn_checks

import skewbench
from skewbench import BAM, PLS, SMOTE, KernelSVM
from skewbench.base import Fold
from skewbench.estimators import classifiers, reducers, samplers
from skewbench.pipeline.registry import get_step_classes
from skewbench.resample.bam import Bam
from skewbench.resample.training_set import TrainingSet
from skewbench.utils.seeds import SeedContext

ESTIMATOR_CLASSES = [
    value
    for name in skewbench.__all__
    if (value := getattr(skewbench, name)).__module__.startswith("skewbench.estimators.")
]
ESTIMATORS = [estimator_class(random_state=0) for estimator_class in ESTIMATOR_CLASSES]
# As with SVC, weights do not enter the default gamma. A test below fixes gamma and checks the rest.
EXCLUDED_CHECK = "check_sample_weight_equivalence_on_dense_data"


@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        pair
        for library in (sklearn_checks, imblearn_checks)
        for estimator in ESTIMATORS
        for pair in library.estimator_checks_generator(estimator)
        if getattr(pair[1], "func", pair[1]).__name__ != EXCLUDED_CHECK
    ],
)
def test_estimator_passes_scikit_learn_and_imbalanced_learn_checks(estimator, check):
    check(estimator)


def test_every_builtin_step_has_estimator():
    steps = set(get_step_classes().values())
    assert steps <= {
        base for estimator_class in ESTIMATOR_CLASSES for base in estimator_class.mro()
    }


@pytest.mark.parametrize("module", [samplers, reducers, classifiers])
def test_doctests_pass(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


def test_sampler_matches_workflow_step():
    X, y = make_binary_blobs()
    expected = Bam(percent=200).resample(TrainingSet.from_arrays(X, y), np.random.default_rng(3))
    X_resampled, y_resampled = BAM(percent=200, random_state=3).fit_resample(
        X, np.where(y, "ill", "well")
    )
    assert np.array_equal(X_resampled, expected.X) and np.array_equal(
        y_resampled == "ill", expected.y
    )


def test_integer_columns_are_not_truncated():
    frame = pd.DataFrame({"count": [0, 1, 5, 6, 7, 8], "flag": [True, False] * 3})
    labels = pd.Series(["a", "a", "b", "b", "b", "b"], dtype="category", name="class")
    X_resampled, y_resampled = SMOTE(random_state=0).fit_resample(frame, labels)
    assert ((X_resampled[6:] > 0) & (X_resampled[6:] < 1)).all(axis=None) and len(X_resampled) == 8
    assert y_resampled.dtype == labels.dtype


def test_every_minority_class_is_oversampled():
    y = np.repeat([0, 1, 2], [10, 60, 20])
    y_resampled = SMOTE(random_state=0).fit_resample(make_binary_blobs(90)[0], y)[1]
    assert np.bincount(y_resampled).tolist() == [60, 60, 60]


def test_pipeline_supports_grid_search():
    X, y = make_binary_blobs(shift=3)
    steps = [("bam", BAM(random_state=0)), ("pls", PLS(components="rmsep")), ("svm", KernelSVM())]
    grid = {"bam__percent": np.array([100, 300]), "svm__C": [1e-4, 1]}
    search = GridSearchCV(Pipeline(steps), grid, scoring="balanced_accuracy", error_score="raise")
    assert search.fit(pd.DataFrame(X, columns=list("abcd")), y).best_params_["svm__C"] == 1
    assert search.best_score_ > 0.85


@pytest.mark.parametrize("use_sample_weight", [False, True])
@pytest.mark.parametrize("class_weight", [None, "balanced", {"ill": 4}])
def test_kernel_svm_matches_svc(class_weight, use_sample_weight):
    X, y = make_binary_blobs()
    y = np.where(y, "ill", "well")
    sample_weight = np.random.default_rng(0).integers(0, 4, len(y)) if use_sample_weight else None
    estimator = KernelSVM(C=1.0, gamma=0.1, scale=False, class_weight=class_weight).fit(
        X, y, sample_weight
    )
    svc = SVC(C=1.0, gamma=0.1, class_weight=class_weight).fit(X, y, sample_weight)
    assert np.allclose(estimator.decision_function(X), svc.decision_function(X), atol=0.01)


def test_integer_sample_weight_is_equivalent_to_repeated_rows():
    X, y = make_binary_blobs()
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    svm = KernelSVM(gamma=0.1, scale=False, tol=1e-8)
    weighted = svm.fit(X, y, sample_weight=counts).decision_function(X)
    repeated = svm.fit(X.repeat(counts, axis=0), y.repeat(counts)).decision_function(X)
    assert np.allclose(weighted, repeated, atol=1e-5)


def test_sampler_balances_classes_in_bagging_ensemble():
    X, y = make_binary_blobs()
    bagging = BalancedBaggingClassifier(sampler=SMOTE(), n_estimators=3, random_state=0).fit(X, y)
    for pipeline in bagging.estimators_:
        root_class_fractions = pipeline["classifier"].tree_.value[0, 0]
        assert np.allclose(
            root_class_fractions, 0.5, atol=0.1
        )  # A quarter of the rows are positive.


def test_invalid_parameter_raises_error_at_fit():
    with pytest.raises(ValueError, match="'k' must be a positive integer, not 0"):
        SMOTE(k=0).fit_resample(*make_binary_blobs())


def test_selected_columns_keep_their_names():
    X, y = make_binary_blobs(shift=0)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(c=y + X[:, 2] / 9)
    selector = skewbench.SelectColumns(keep=1).set_output(transform="pandas")
    assert selector.fit_transform(frame, y).columns.tolist() == ["c"]


@pytest.mark.parametrize("estimator_class", ESTIMATOR_CLASSES)
def test_estimator_matches_workflow_step_on_multiclass_data(estimator_class):
    X, y = make_multiclass_blobs(shift=1.5)
    class_names, X_new = np.array(["a", "b", "c"]), make_multiclass_blobs(seed=1)[0]
    fold = Fold(X, y, X_new, SeedContext(1, 1, 1), np.bincount(y))
    fold = get_step_classes()[estimator_class.name]().apply(fold, np.random.default_rng(3))
    estimator = estimator_class(random_state=3)
    if estimator_class.kind == "resample":
        X_resampled, y_resampled = estimator.fit_resample(X, class_names[y])
        assert np.array_equal(X_resampled, fold.X) and np.array_equal(
            y_resampled, class_names[fold.y]
        )
    elif estimator_class.kind == "reduce":
        assert np.array_equal(estimator.fit(X, class_names[y]).transform(X_new), fold.X_test)
    else:
        assert np.array_equal(
            estimator.fit(X, class_names[y]).decision_function(X_new), fold.scores
        )
        assert np.array_equal(estimator.predict(X_new), class_names[fold.scores.argmax(axis=1)])


def test_legacy_one_vs_rest_classifier_uses_all_models():
    X, y = make_multiclass_blobs()
    binary_estimators = [KernelSVM().fit(X, y == label) for label in range(3)]
    stored = KernelSVM().fit(X, y)
    stored.models_ = [binary_estimator.models_[0] for binary_estimator in binary_estimators]
    expected = np.argmax(
        [binary_estimator.decision_function(X) for binary_estimator in binary_estimators], axis=0
    )
    assert np.array_equal(pickle.loads(pickle.dumps(stored)).predict(X), expected)
