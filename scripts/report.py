"""Write a study's tables, summary text, feature importances, provenance and report.html."""

import json

from skewbench.inspection.export import write_importance_csv
from skewbench.jobs.job import Job, run_job
from skewbench.jobs.study_outputs import (
    get_study_directory,
    load_final_provenance,
    load_study_importances,
    load_study_scores,
    publish_outputs,
)
from skewbench.report.study_report import write_report
from skewbench.utils.files import write_text_atomically


def main(job: Job[None]) -> None:
    description, scores = load_study_scores(job)
    importances = load_study_importances(job, description)
    figure_directory = get_study_directory(job, description) / "figures"
    with publish_outputs(job, description) as output_directory:
        provenance_json = json.dumps(load_final_provenance(job), indent=1, ensure_ascii=False)
        write_text_atomically(output_directory / "provenance.json", provenance_json)
        if importances:
            write_importance_csv(importances, output_directory)
        write_report(description, scores, output_directory, figure_directory, importances)


if __name__ == "__main__":
    run_job(main)
