"""Write summary.csv, scores.csv and tests.csv."""

from skewbench.evaluation.score_files.writer import write_score_files
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.study_outputs import load_study_scores, publish_outputs


def main(job: Job[None]) -> None:
    description, scores = load_study_scores(job)
    with publish_outputs(job, description) as output_directory:
        write_score_files(description, scores, output_directory)


if __name__ == "__main__":
    run_job(main)
