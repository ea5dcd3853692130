"""Draw one batch of a study's figures."""

from skewbench.jobs.job import Job, run_job
from skewbench.jobs.study_outputs import load_study_importances, load_study_scores, publish_outputs
from skewbench.report.figures.writer import write_figures


def main(job: Job[None]) -> None:
    description, scores = load_study_scores(job)
    importances = load_study_importances(job, description)
    with publish_outputs(job, description) as output_directory:
        write_figures(description, scores, output_directory, job.get_argument("batch"), importances)


if __name__ == "__main__":
    run_job(main)
