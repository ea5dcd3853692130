"""Steps that take a DataFrame with the columns x0 to x3, for use as file.py:Name targets."""

from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def make_named_transformer():
    return make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), ["x0", "x1", "x2"]),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["x3"]),
    )


def make_named_pipeline(C=1.0):
    return make_pipeline(make_named_transformer(), LogisticRegression(C=C))


def make_scaled_pipeline():
    return make_pipeline(StandardScaler(), LogisticRegression())


def make_weighted_pipeline():
    return make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced"))


def return_sample_weights(X, y, sample_weight):
    """Return a classifier whose score for every row is the weighted fraction of positive rows."""
    return lambda rows: [sample_weight @ y / sample_weight.sum()] * len(rows)
