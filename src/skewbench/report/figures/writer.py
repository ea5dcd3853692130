"""Write one batch of a study's figures."""

from pathlib import Path

from skewbench.evaluation.dataset_scores import DatasetScores
from skewbench.evaluation.study_description import StudyDescription
from skewbench.report.figures.layout import save_figure, use_figure_style
from skewbench.report.study_results import StudyImportances, StudyResults


def write_figures(
    description: StudyDescription,
    dataset_scores: dict[str, DatasetScores],
    output_directory: Path,
    batch: str,
    importances: StudyImportances | None = None,
) -> None:
    """Write the figures of `batch` as figures/STEM.pdf and .png.

    Parameters
    ----------
    description : StudyDescription
        The datasets, methods and settings of the study.
    dataset_scores : dict of str to DatasetScores
        Scores by dataset name.
    output_directory : Path
        Parent of the figures directory.
    batch : {"scores", "curves", "overview"}
        A key of `manifest.build_figure_batches`.
    importances : StudyImportances, optional
        Feature importances by dataset and method.
    """
    # Each batch runs in its own process, so import only the libraries that it needs.
    if batch == "scores":
        from skewbench.report.figures.scores import iter_figures
    elif batch == "curves":
        from skewbench.report.figures.curves import iter_figures
    else:
        from skewbench.report.figures.overview import iter_figures

    with use_figure_style(str(description)):
        for stem, figure in iter_figures(StudyResults(description, dataset_scores, importances)):
            save_figure(figure, Path(output_directory, "figures"), stem)
