"""Helpers for assertions on a dataset's findings."""

from types import SimpleNamespace

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import roc_auc_score

from skewbench.data.dataset import Schema
from skewbench.loading.checks.target_leakage import check_target_leakage
from skewbench.model_selection.splits import make_repeated_kfold_splits


def get_finding_messages(data):
    return [finding.message for finding in data.findings]


def get_finding_actions(data):
    return {finding.name: finding.action for finding in data.findings}


def get_finding(data, name):
    (finding,) = [finding for finding in data.findings if finding.name == name]
    return finding


def get_leaking_columns(data):
    """Return the columns of the `target-leakage` findings with action `stop`."""
    return [
        column
        for finding in data.findings
        if (finding.name, finding.action) == ("target-leakage", "stop")
        for column in finding.columns
    ]


def run_leakage_check(X, y, groups=None):
    """Run `check_target_leakage` on arrays, to avoid parsing thousands of columns."""
    data = SimpleNamespace(
        values=X,
        y=y,
        groups=groups,
        schema=Schema([f"g{index}" for index in range(X.shape[1])], [*map(str, np.unique(y))]),
        is_categorical=np.zeros(X.shape[1], bool),
        get_listed_names=lambda key: set(),
    )
    return get_leaking_columns(SimpleNamespace(findings=list(check_target_leakage(data))))


def compute_extra_trees_auc(data):
    """Compute the mean AUC over 2 x 5 folds of extra trees, which memorize training rows."""
    aucs = []
    for split in make_repeated_kfold_splits(data.y, data.groups, 5, 1, range(1, 3)):
        train, test = data.select_rows(split.train), data.select_rows(split.test)
        forest = ExtraTreesClassifier(20, random_state=0).fit(train.values, train.y)
        aucs.append(roc_auc_score(test.y, forest.predict_proba(test.values)[:, 1]))
    return np.mean(aucs)
