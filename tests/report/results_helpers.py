"""Build report inputs and outputs from synthetic studies."""

from skewbench.evaluation.score_files.writer import write_score_files
from skewbench.report import manifest
from skewbench.report.figures.writer import write_figures
from skewbench.report.study_report import write_report
from skewbench.report.study_results import StudyResults


def build_results(study, importances=None):
    return StudyResults(study.description, study.compute_scores(), importances)


def write_all_outputs(description, scores, output_directory, importances=None):
    write_score_files(description, scores, output_directory)
    for batch in manifest.build_figure_batches(description):
        write_figures(description, scores, output_directory, batch, importances)
    write_report(description, scores, output_directory, output_directory / "figures", importances)
