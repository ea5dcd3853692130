"""Add dependent rows to a feature table that has random labels.

Each `plant_` function takes the features and a label per row, and returns the table that a user
would save.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from imblearn.over_sampling import ADASYN, SMOTE, BorderlineSMOTE

warnings.simplefilter("ignore", pd.errors.PerformanceWarning)

LABEL = "outcome"
Planter = Callable[[pd.DataFrame, np.ndarray, np.random.Generator], pd.DataFrame]


def plant_nothing(features: pd.DataFrame, y: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    return features.assign(**{LABEL: y})


def repeat_rows(
    features: pd.DataFrame, row_indices: np.ndarray, noise: float, rng: np.random.Generator
) -> pd.DataFrame:
    """Add normal noise of `noise` SD to each numeric column that has more than two values."""
    repeated = features.iloc[row_indices].reset_index(drop=True)
    for name, column in features.select_dtypes("number").items():
        if column.nunique() > 2:
            repeated[name] = repeated[name] + noise * column.std() * rng.normal(
                size=len(row_indices)
            )
    return repeated


def plant_replicates(
    features: pd.DataFrame, y: np.ndarray, rng: np.random.Generator, noise: float
) -> pd.DataFrame:
    row_indices = np.repeat(np.arange(len(y)), 4)
    return repeat_rows(features, row_indices, noise, rng).assign(**{LABEL: y[row_indices]})


def plant_jittered_copies(
    features: pd.DataFrame, y: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """Balance the classes with noisy copies."""
    class_counts = np.bincount(y)
    row_indices = np.concatenate(
        [
            rng.choice(np.flatnonzero(y == label), class_counts.max() - count)
            for label, count in enumerate(class_counts)
        ]
    )
    copies = repeat_rows(features, row_indices, 0.05, rng)
    return pd.concat([features, copies]).assign(**{LABEL: np.append(y, y[row_indices])})


def plant_imputations(
    features: pd.DataFrame, y: np.ndarray, rng: np.random.Generator
) -> pd.DataFrame:
    """Stack five hot-deck imputations of a fifth of the cells."""
    is_missing = rng.random(features.shape) < 0.2
    imputations = []
    for _ in range(5):
        donors = {name: rng.choice(column.to_numpy(), len(y)) for name, column in features.items()}
        imputations.append(features.mask(is_missing, pd.DataFrame(donors)))
    return pd.concat(imputations).assign(**{LABEL: np.tile(y, 5)})


def plant_synthetic_rows(
    features: pd.DataFrame,
    y: np.ndarray,
    rng: np.random.Generator,
    sampler: Callable[..., Any] = SMOTE,
    decimals: int = 15,
) -> pd.DataFrame:
    """Oversample. With `decimals=0`, imbalanced-learn keeps dtypes and so truncates integers."""
    encoded = pd.get_dummies(features, dtype=int)
    encoded = encoded.fillna(encoded.median()).dropna(axis=1)
    if decimals:
        encoded = encoded.astype(float)
    resampled, y = sampler(random_state=int(rng.integers(2**31))).fit_resample(encoded, y)
    return resampled.round(decimals or 15).assign(**{LABEL: y})


def plant_subject_id(
    features: pd.DataFrame, y: np.ndarray, rng: np.random.Generator, as_text: bool
) -> pd.DataFrame:
    """Add one to seven visits per subject, with too much noise to be near duplicates."""
    row_indices = np.repeat(np.arange(len(y)), rng.integers(1, 8, len(y)))
    ids = rng.choice(900_000, len(y), replace=False) + 100_000
    if as_text:
        ids = np.array([f"K{number}" for number in ids])
    return repeat_rows(features, row_indices, 0.5, rng).assign(
        ref=ids[row_indices], **{LABEL: y[row_indices]}
    )


PLANTERS: dict[str, Planter] = {
    "nothing": plant_nothing,
    "4 replicates, noise 0.02 SD": partial(plant_replicates, noise=0.02),
    "4 replicates, noise 0.1 SD": partial(plant_replicates, noise=0.1),
    "4 replicates, noise 0.3 SD": partial(plant_replicates, noise=0.3),
    "jittered copies, noise 0.05 SD": plant_jittered_copies,
    "5 stacked imputations": plant_imputations,
    "SMOTE": plant_synthetic_rows,
    "SMOTE, 3 decimals": partial(plant_synthetic_rows, decimals=3),
    "SMOTE, integer columns truncated": partial(plant_synthetic_rows, decimals=0),
    "ADASYN": partial(plant_synthetic_rows, sampler=ADASYN),
    "Borderline-SMOTE2": partial(
        plant_synthetic_rows, sampler=partial(BorderlineSMOTE, kind="borderline-2")
    ),
    "numeric ID": partial(plant_subject_id, as_text=False),
    "text ID": partial(plant_subject_id, as_text=True),
}
