"""Study configs whose results must be identical under every executor."""

from project import make_study_config

SMALL_STUDY_METHODS = ["original", "smote-pls", "bam"]
SMALL_STUDY_CONFIG = make_study_config(
    ["haberman", "glass"], SMALL_STUDY_METHODS, rmsep=True, census="bam", intervals=True
)
LARGE_GRID_CONFIG = make_study_config(
    repeats=100,
    folds=10,
    intervals=True,
    grid={
        "resample": ["none", "ros", "rus", "smote", "borderline-smote1", "rbus", "rbos", "bam"],
        "reduce": ["none", "pca", "pls"],
        "classify": [{"name": "svm", "C": value} for value in (0.1, 0.3, 1, 3)],
    },
)
"""96 methods on Haberman."""
del LARGE_GRID_CONFIG["studies"]["main"]["methods"]


def read_confusion_counts(project):
    columns = ("dataset", "method", "repeat", "fold", "tp", "fn", "fp", "tn")
    return [[row[column] for column in columns] for row in project.read_table("scores.csv")]
