"""Rank the features of one dataset by their importance to each method."""

from typing import TypedDict

from skewbench.data.dataset import Dataset
from skewbench.data.split_records import load_split_records
from skewbench.inspection.feature_ranking import rank_features
from skewbench.inspection.results import InspectionResult
from skewbench.inspection.storage import save_inspection_results
from skewbench.jobs import failures
from skewbench.jobs.job import Job, run_job
from skewbench.loading.dataset_profile import DatasetProfile


class RankTask(TypedDict):
    runs: dict[str, list[str]]
    """Maps each method to the artifacts that scripts/variables.py wrote."""


def main(job: Job[RankTask]) -> None:
    data = Dataset.load(job.get_argument("data"))
    schema = DatasetProfile.load(job.get_argument("profile")).schema
    results_by_method = {}
    for method, paths in job.task["runs"].items():
        if failure := failures.find_first_failure(paths):
            note = f"Measuring failed: {failure['why']} See {failure['log']}"
            results_by_method[method] = InspectionResult(
                variables=[],
                columns=len(schema.columns),
                stability=None,
                odds_ratios=[],
                notes=[note],
            )
            continue
        artifacts = [load_split_records(path) for path in paths]
        records = [record for _, block_records in artifacts for record in block_records]
        results_by_method[method] = rank_features(data, schema, records)
        results_by_method[method]["seconds"] = sum(header["seconds"] for header, _ in artifacts)
    save_inspection_results(job.output, results_by_method)


if __name__ == "__main__":
    run_job(main)
