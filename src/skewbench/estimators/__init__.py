"""The built-in steps as scikit-learn and imbalanced-learn estimators."""
